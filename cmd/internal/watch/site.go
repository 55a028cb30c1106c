package watch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/scoreboard"
)

// A site holds what is served.
type site struct {
	charts []byte
	notice func(string)

	mu     sync.Mutex
	status scoreboard.Status
	// stale says why the status may be out of date, and said is the last notice.
	stale, said string
	// versions has the newest first, and then those that open pages asked about most recently.
	versions []version
}

// A version is one rendering's files, by name.
type version struct {
	name  string
	files map[string][]byte
	// asked is when a page of this version last asked for the status.
	asked time.Time
}

const (
	// keptForReaders is how many versions are kept for open pages, beside the newest two.
	keptForReaders = 3
	// A tab in the background may ask only once a minute.
	readerTimeout = 5 * time.Minute
)

// publish makes the files the newest version. Without files, every version is withdrawn.
func (s *site) publish(files map[string][]byte, status scoreboard.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := slices.DeleteFunc(s.versions, func(v version) bool { return v.name == status.Version })
	s.versions, s.status, s.stale = nil, status, ""
	if files != nil {
		previous := min(len(old), 1)
		read := slices.DeleteFunc(old[previous:], func(v version) bool { return time.Since(v.asked) > readerTimeout })
		slices.SortFunc(read, func(a, b version) int { return b.asked.Compare(a.asked) })
		s.versions = slices.Concat([]version{{name: status.Version, files: files}}, old[:previous], read[:min(len(read), keptForReaders)])
	}
	s.tell()
}

// share returns content that can be kept. A file that has not changed since the last version is held once.
func (s *site) share(name string, content []byte) []byte {
	if kept := s.file(name); bytes.Equal(kept, content) {
		return kept
	}
	return bytes.Clone(content)
}

func (s *site) setStale(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if why != "" || s.stale != "" {
		s.stale = why
		s.tell()
	}
}

// current is the status as a reader should see it. The caller holds the lock.
func (s *site) current() scoreboard.Status {
	status := s.status
	if s.stale != "" && !status.Final {
		status.Title, status.Detail, status.Alarm = "This page is stale.", s.stale, true
	}
	return status
}

// tell gives notice of a new status. An outage is told once, though its errors vary. The caller holds the lock.
func (s *site) tell() {
	status := s.current()
	line := status.Title + " " + status.Detail
	news := line
	if s.stale != "" {
		news = status.Title
	}
	if news != s.said {
		s.said = news
		s.notice(line)
	}
}

// file returns a file from the newest version that has it, or nil.
func (s *site) file(name string) []byte {
	if name == scoreboard.ChartsFile {
		return s.charts
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.versions {
		if content, ok := v.files[name]; ok {
			return content
		}
	}
	return nil
}

// state returns the status and the newest page, which may be nil. It keeps the reader's version a while longer.
func (s *site) state(reading string) (status scoreboard.Status, page []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.versions, func(v version) bool { return v.name == reading }); at >= 0 {
		s.versions[at].asked = time.Now()
	}
	if len(s.versions) > 0 {
		page = s.versions[0].files[cli.PageName]
	}
	return s.current(), page
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	// Another site may neither frame the page nor load its details as a script or an image. Only the page runs scripts.
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	// A foreign name that resolves to this machine would give its site the page.
	if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
		http.Error(w, "This page is served only as localhost, or at a loopback address.", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "This page is read-only.", http.StatusMethodNotAllowed)
		return
	}
	var content []byte
	var err error
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), cli.PageName)
	switch status, page := s.state(r.URL.Query().Get("version")); name {
	case cli.PageName:
		header.Set("Content-Security-Policy", "frame-ancestors 'none'")
		content, err = status.Announce(page)
	case "status":
		header.Set("Content-Type", "application/json")
		content, err = json.Marshal(status)
	default:
		content = s.file(name)
	}
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case content == nil:
		http.NotFound(w, r)
	default:
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
