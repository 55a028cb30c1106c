package docker

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/posix"
	"github.com/fanseal/fanseal/record"
)

// Files go through the sandbox's own shell, since the engine does not see what gVisor holds in memory.

const (
	// filesTime is how long a container may take to start, and to write a file or read a call's files.
	filesTime    = 2 * time.Minute
	maxEntries   = 20_000
	maxPathBytes = 4096
	toolsPath    = "/usr/bin:/bin"
)

var (
	//go:embed write.sh
	writeSh string
	//go:embed read.sh
	readSh string
)

// An entryKind is a word of write.sh and read.sh.
type entryKind string

const (
	kindFile    entryKind = "file"
	kindProgram entryKind = "program"
	kindFolder  entryKind = "folder"
	// kindEmptied is a folder that loses what it held.
	kindEmptied entryKind = "emptied"
	// kindOther cannot be read or written.
	kindOther entryKind = "other"
)

// An entry is something at an absolute path in a sandbox.
type entry struct {
	kind    entryKind
	path    string
	content record.Bytes
}

// A scanning passes what is written to a scanner.
type scanning struct{ *mark.Scanner }

func (s scanning) Write(data []byte) (int, error) {
	s.Scan(data)
	return len(data), nil
}

// locate returns the absolute form of a request's path.
func (m *machine) locate(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(m.workdir, name)
}

func (m *machine) locateAll(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, m.locate(name))
	}
	return paths
}

// script starts one of the two scripts as root, with the system's own tools.
func (m *machine) script(ctx context.Context, text string, data func([]byte), marked func(string) bool, args ...string) (*process, error) {
	token := rand.Text()
	return m.exec(ctx, container.ExecOptions{
		Cmd: append([]string{"/bin/sh", "-c", text, "files", mark.Prefix(token)}, args...), User: "0:0", AttachStdin: true,
		Env: []string{"PATH=" + toolsPath, "LC_ALL=C"},
	}, scanning{mark.NewScanner(token, data, marked)}, io.Discard)
}

// write makes the entries, in order. With none, it shows that the sandbox works.
func (m *machine) write(ctx context.Context, entries []entry) error {
	said, failed, written := mark.Buffer{Limit: noteBytes}, false, make(chan struct{}, 1)
	p, err := m.script(ctx, writeSh, said.Add, func(words string) bool {
		if failed = failed || words != "ok"; !failed {
			signal(written)
		}
		return true
	})
	if err != nil {
		return err
	}
	defer p.streams.Close()
	for _, e := range append([]entry{{kind: kindFolder, path: "/"}}, entries...) {
		line := fmt.Sprintf("%s %s %d\n", e.kind, strings.ReplaceAll(posix.Quote(e.path), "\n", `'"$nl"'`), len(e.content))
		// A failed write shows as a missing mark, and Close ends one that is stuck.
		go func() {
			_, _ = io.Copy(p.streams.Conn, io.MultiReader(strings.NewReader(line), strings.NewReader(string(e.content))))
		}()
		switch err := p.await(ctx, written, filesTime); {
		case errors.Is(err, errEnded) && failed && !bytes.Contains(said.Bytes, []byte("No space left")): // that may be the host's disk
			return refuse("%.200q: it cannot be written: %q", e.path, bytes.TrimSpace(said.Bytes))
		case errors.Is(err, errEnded):
			return fmt.Errorf("%w: %q", err, said.Bytes)
		case err != nil:
			return err
		}
	}
	return nil
}

// A reading gathers what read.sh prints. The sandbox can make it print anything.
type reading struct {
	entries []entry
	// free is how many more bytes of content it takes. Past that, or past maxEntries, it is cut.
	free      int64
	cut, done bool
	over      chan struct{}
	// name and content belong to the last entry, and named is set once name is whole.
	name, content []byte
	named         bool
}

func (r *reading) keep(data []byte) {
	if r.done || len(r.entries) == 0 {
		return
	}
	if !r.named {
		var part []byte
		part, data, r.named = bytes.Cut(data, []byte{0})
		r.name = append(r.name, part[:min(len(part), maxPathBytes-len(r.name))]...)
	}
	kept := min(int64(len(data)), r.free)
	r.content, r.free = append(r.content, data[:kept]...), r.free-kept
	if r.cut = kept < int64(len(data)); r.cut {
		r.mark("ok")
	}
}

func (r *reading) mark(words string) bool {
	if r.done {
		return true
	}
	if last := len(r.entries) - 1; last >= 0 {
		r.entries[last].path, r.entries[last].content = string(r.name), record.Bytes(r.content)
		if words == "failed" {
			r.entries[last].kind = kindOther
			return true
		}
	}
	switch kind := entryKind(words); {
	case words == "ok" || len(r.entries) == maxEntries:
		r.done, r.cut = true, r.cut || words != "ok"
		signal(r.over)
	case kind == kindFile || kind == kindProgram || kind == kindFolder || kind == kindOther:
		r.entries, r.name, r.content, r.named = append(r.entries, entry{kind: kind}), nil, nil, false
	default:
		return false
	}
	return true
}

// read returns what is at the absolute paths, and if deep what is under them. cut is set if there was more than limit.
func (m *machine) read(ctx context.Context, paths []string, deep bool, limit int64) (_ []entry, cut bool, _ error) {
	depth := "flat"
	if deep {
		depth = "deep"
	}
	r := &reading{free: limit, over: make(chan struct{}, 1)}
	p, err := m.script(ctx, readSh, r.keep, r.mark, append([]string{depth}, paths...)...)
	if err != nil {
		return nil, false, err
	}
	defer p.streams.Close()
	if err := p.await(ctx, r.over, filesTime); err != nil {
		return nil, false, err
	}
	return r.entries, r.cut, nil
}
