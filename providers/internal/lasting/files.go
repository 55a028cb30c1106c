package lasting

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// Files go through the sandbox's own shell, since a host does not see what gVisor holds in memory.

const (
	maxEntries   = 20_000
	maxPathBytes = 4096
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
	// kindEmptied is a folder that loses what it held, and kindShared one that any user may write to if it is new.
	kindEmptied entryKind = "emptied"
	kindShared  entryKind = "shared"
	// The rest cannot be read.
	kindDenied  entryKind = "denied"
	kindBlocked entryKind = "blocked"
	kindOther   entryKind = "other"
)

// unreadable says why an entry is not an artifact.
var unreadable = map[entryKind]providers.Refusal{
	kindFolder: providers.IsFolder, kindDenied: providers.NoPermission, kindBlocked: providers.NotFolder,
	kindOther: "it is not a regular file that can be read",
}

// unwritable has the refusal for the last words of a tool that could not write.
var unwritable = map[string]providers.Refusal{
	"permission denied": providers.NoPermission, "not permitted": providers.NoPermission, "read-only file system": providers.NoPermission,
	"is a directory":  providers.IsFolder,
	"not a directory": providers.NotFolder, "file exists": providers.NotFolder,
	"no space left on device": providers.NoSpace, "quota exceeded": providers.NoSpace, "file too large": providers.NoSpace,
	"standard output: i/o error": providers.NoSpace, // all that busybox says of a full disk
}

// An entry is something at an absolute path in a sandbox.
type entry struct {
	kind    entryKind
	path    string
	content record.Bytes
}

func (e *entry) isFile() bool { return e.kind == kindFile || e.kind == kindProgram }

// An access says how files are touched.
type access struct {
	user string
	// direct follows a link at a file's path, and reports what a program would meet. Otherwise such a link is replaced.
	direct bool
}

// write makes the entries, in order. With none, it shows that the sandbox works.
func (m *machine) write(ctx context.Context, as access, entries []entry) error {
	token, links := rand.Text(), "replace"
	if as.direct {
		links = "follow"
	}
	said, failed, written := mark.Buffer{Limit: 8 * maxPathBytes}, false, make(chan struct{}, 1)
	script := m.script(writeSh, token, as.user, mark.NewScanner(token, said.Add, func(words string) bool {
		if failed = failed || words != "ok"; !failed {
			signal(written)
		}
		return true
	}), nil, links)
	defer script.hangUp()
	defer script.input.end()
	if len(entries) == 0 {
		entries = []entry{{kind: kindFolder, path: "/"}}
	}
	for i, e := range entries {
		size, last := strconv.Itoa(len(e.content)), i == len(entries)-1
		if last {
			size = "rest" // cat is several times quicker than head
		}
		line := fmt.Sprintf("%s %s %s\n", e.kind, strings.ReplaceAll(posix.Quote(e.path), "\n", `'"$nl"'`), size)
		go func() {
			// A failed send shows as a missing mark.
			if script.input.send(ctx, line) && script.input.send(ctx, string(e.content)) && last {
				script.input.end()
			}
		}()
		if err := script.await(ctx, written, StartTime); errors.Is(err, errEnded) && failed {
			return whyUnwritten(e.path, string(bytes.TrimSpace(said.Bytes)), as)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func whyUnwritten(path, said string, as access) error {
	for words, why := range unwritable {
		switch {
		case !strings.HasSuffix(strings.ToLower(said), words):
		case why == providers.NoSpace && !as.direct:
			return fmt.Errorf("%.200q: %s", path, why) // that may be the host's disk
		default:
			return refuse("%.200q cannot be written: %s", path, why)
		}
	}
	return refuse("%.200q cannot be written: %.*q", path, noteBytes, said)
}

// A reading gathers what read.sh prints. The sandbox can make it print anything.
type reading struct {
	entries []entry
	// free is how many more bytes of content it takes. Past that, or past maxEntries, it is cut.
	free      int64
	cut, done bool
	over      chan struct{}
	// name and content belong to the last entry, and named is set once name is whole.
	name    []byte
	content strings.Builder
	named   bool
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
	r.content.Grow(int(kept)) // it doubles, where Write would copy a long file many times
	r.content.Write(data[:kept])
	r.free -= kept
	if r.cut = kept < int64(len(data)); r.cut {
		r.mark("ok")
	}
}

func (r *reading) mark(words string) bool {
	if r.done {
		return true
	}
	if last := len(r.entries) - 1; last >= 0 {
		r.entries[last].path, r.entries[last].content = string(r.name), record.Bytes(r.content.String())
		if words == "failed" {
			r.entries[last].kind = kindOther
			return true
		}
	}
	switch kind := entryKind(words); {
	case words == "ok" || len(r.entries) == maxEntries:
		r.done, r.cut = true, r.cut || words != "ok"
		signal(r.over)
	case kind == kindFile || kind == kindProgram || unreadable[kind] != "":
		r.entries, r.name, r.content, r.named = append(r.entries, entry{kind: kind}), nil, strings.Builder{}, false
	default:
		return false
	}
	return true
}

// A manner is a word of read.sh.
type manner string

const (
	readFlat   manner = "flat"
	readStrict manner = "strict"
	readDeep   manner = "deep"
)

// read returns what is at the absolute paths. cut is set if there was more than limit.
func (m *machine) read(ctx context.Context, user string, paths []string, how manner, limit int64) (_ []entry, cut bool, _ error) {
	// head spares the rest of a long file, and cat is quicker where most of one is wanted.
	token, printer := rand.Text(), "cat"
	if limit < 64<<20 {
		printer = fmt.Sprint("head -c ", limit+1)
	}
	r := &reading{free: limit, over: make(chan struct{}, 1)}
	script := m.script(readSh, token, user, mark.NewScanner(token, r.keep, r.mark), nil, append([]string{string(how), printer}, paths...)...)
	defer script.hangUp()
	if err := script.await(ctx, r.over, StartTime); err != nil {
		return nil, false, err
	}
	return r.entries, r.cut, nil
}
