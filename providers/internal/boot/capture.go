package boot

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/providers"
)

const (
	// maxMarkWords bounds what stands between a mark's prefix and its newline.
	maxMarkWords = 32
	// maxNoise bounds what is kept of the output from before the program's start.
	maxNoise = 2048
)

func markPrefix(token string) string { return "\x1e" + token + ":" }

// A capture splits the command's two streams into marks and the program's output.
type capture struct {
	ready, started, done chan struct{}

	mu             sync.Mutex
	prefix         []byte
	job            providers.Job
	stdout, stderr stream
	// code and why are the words of the end mark.
	code int
	why  string
	// late is set when the program was still running at its time limit.
	late bool
}

type stream struct {
	capture *capture
	// held is the tail that may yet turn out to be a mark.
	held         []byte
	noise, kept  []byte
	began, ended bool
	truncated    bool
}

func (c *capture) init(token string) {
	c.ready, c.started, c.done = make(chan struct{}), make(chan struct{}), make(chan struct{})
	c.prefix = []byte(markPrefix(token))
	c.stdout.capture, c.stderr.capture = c, c
}

func (c *capture) assign(job providers.Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.job = job
}

// Stdout takes the command's standard output. It never blocks or fails, and keeps no more than the job's limit.
func (c *capture) Stdout() io.Writer { return &c.stdout }

// Stderr is like Stdout.
func (c *capture) Stderr() io.Writer { return &c.stderr }

// Ready is closed once the interpreter waits for its payload. A custom command under Light never says so.
func (c *capture) Ready() <-chan struct{} { return c.ready }

// Started is closed once the program has started.
func (c *capture) Started() <-chan struct{} { return c.started }

// Done is closed once the program has ended or gone over its output limit. The sandbox can then be destroyed.
func (c *capture) Done() <-chan struct{} { return c.done }

func closed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// fire is called with the capture's lock held.
func fire(event chan struct{}) {
	if !closed(event) {
		close(event)
	}
}

func (s *stream) Write(data []byte) (int, error) {
	c := s.capture
	c.mu.Lock()
	defer c.mu.Unlock()
	rest := data
	if len(s.held) > 0 {
		rest = append(s.held, data...)
	}
	for len(rest) > 0 && !s.ended {
		at := markStart(rest, c.prefix)
		s.keep(rest[:at])
		rest = rest[at:]
		if len(rest) <= len(c.prefix) {
			break
		}
		tail := rest[len(c.prefix):]
		words, _, whole := bytes.Cut(tail[:min(len(tail), maxMarkWords)], []byte("\n"))
		if whole {
			s.mark(string(words))
			rest = tail[len(words)+1:]
		} else if len(tail) < maxMarkWords {
			break
		} else {
			s.keep(c.prefix)
			rest = tail
		}
	}
	s.held = nil
	if !s.ended {
		s.held = bytes.Clone(rest)
	}
	return len(data), nil
}

// markStart returns where the first mark begins, even one cut off by the end of data.
func markStart(data, prefix []byte) int {
	if at := bytes.Index(data, prefix); at >= 0 {
		return at
	}
	tail := max(0, len(data)-len(prefix))
	if at := bytes.LastIndexByte(data[tail:], prefix[0]); at >= 0 && bytes.HasPrefix(prefix, data[tail+at:]) {
		return tail + at
	}
	return len(data)
}

func (s *stream) keep(data []byte) {
	if !s.began {
		s.noise = append(s.noise, data[:min(len(data), maxNoise-len(s.noise))]...)
		return
	}
	if room := s.capture.job.OutputBytes - int64(len(s.kept)); int64(len(data)) > room {
		data, s.truncated = data[:room], true
		fire(s.capture.done)
	}
	s.kept = append(s.kept, data...)
}

func (s *stream) mark(text string) {
	c := s.capture
	switch words := strings.Fields(text); {
	case text == "ready":
		fire(c.ready)
	case text == "start":
		s.began = true
		fire(c.started)
	case len(words) == 3 && words[0] == "end":
		code, err := strconv.ParseUint(words[1], 10, 8)
		if err != nil {
			return
		}
		s.ended, c.code, c.why = true, int(code), words[2]
		if c.reported() {
			fire(c.done)
		}
	}
}

// reported says whether the parent's report has come, and with it all the output.
func (c *capture) reported() bool { return c.stdout.ended && c.stderr.ended }
