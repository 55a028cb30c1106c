package bubblewrap

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/record"
)

//go:embed forkserver/*.py forkserver/fanseal_fork/*.py
var serverSource embed.FS

const (
	// serverFolder holds the server's own files. A run has another /tmp, and so does not see it.
	serverFolder = "/tmp/.fanseal-fork"
	workFolder   = "/tmp/work"
	// startRunner runs the runner that the server has compiled, and tells ending.py how it ended.
	startRunner = `with __import__("sys").fanseal_fork: exec(vars(__import__("sys")).pop("fanseal_fork").code)`
	// mostReportBytes is ample for the names that a server has looked for.
	mostReportBytes = 1 << 20
	// serverPollTime is how often a server is weighed while it imports.
	serverPollTime = 20 * time.Millisecond
)

// A server is a Python in a sandbox that has imported some installed libraries, and copies itself
// for each run. It is sent only descriptors, and reads from none of them. See the folder forkserver.
//
// Its sandbox differs from a run's in that it may make user namespaces.
type server struct {
	guard       *guard
	sandbox     *hosted.Sandbox
	requests    *net.UnixConn
	memoryBytes int64
	// reported is closed once the next two are set.
	reported chan struct{}
	// lookedFor holds the [guest.Preload.Names] that would have changed its imports.
	lookedFor map[string]bool
	err       error

	// The rest belongs to [servers].
	key    record.Digest
	users  int
	expiry *time.Timer
	// spent is set on one that takes no more runs.
	spent bool
}

// An unfitError says why a run could tell a server's imports from its own.
type unfitError string

func (e unfitError) Error() string { return string(e) }

func (h *host) startServer(fork *boot.Fork, spec hosted.Spec) (*server, error) {
	requests, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	own, err := serverSetup(fork, theirs)
	defer closeAll(own.files...)
	s := &server{guard: h.guard, requests: requests, memoryBytes: spec.MemoryBytes, reported: make(chan struct{})}
	output, writer := io.Pipe()
	if err == nil {
		spec.Argv, spec.Stdout, spec.Stderr = []string{fork.Interpreter, fork.Main}, writer, io.Discard
		if fork.Main == "" {
			spec.Argv = []string{fork.Interpreter, "-c", startRunner}
		}
		s.sandbox, err = h.start(spec, own)
	}
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	_ = s.sandbox.Stdin.(io.Closer).Close() // a library may read it
	go func() {
		<-s.sandbox.Gone
		_ = writer.Close() // a pipe always closes
	}()
	go func() {
		defer close(s.reported)
		line, _ := bufio.NewReader(io.LimitReader(output, mostReportBytes)).ReadString('\n')
		_ = output.Close()
		s.lookedFor, s.err = parseReport(line)
	}()
	return s, nil
}

func serverSetup(fork *boot.Fork, requests *os.File) (setup, error) {
	// Its limit on processes covers all its runs, each of which has the usual one too.
	processes, err := ownProcessLimit()
	// It starts where a fresh interpreter would, which shows in PWD.
	folder := workFolder
	if fork.Script == "" {
		folder = "/"
	}
	own := setup{
		args: []string{"--dir", workFolder, "--chdir", folder}, env: slices.Concat(boot.Env(), fork.Env, []string{"PYTHONPATH=" + serverFolder}),
		files: []*os.File{requests}, processes: processes,
	}
	add := func(path, content string) { err = errors.Join(err, own.addFile(serverFolder+"/"+path, content)) }
	add("imports", strings.Join(fork.Imports, "\n"))
	add("fixed.py", string(fork.Fixed))
	add("run.py", string(guest.Lookup(record.Python).Script("run").Content))
	for _, file := range guest.PythonRuntime() {
		add("runtime/"+file.Path, string(file.Content))
	}
	errWalk := fs.WalkDir(serverSource, "forkserver", func(path string, _ fs.DirEntry, err error) error {
		if content, notAFile := serverSource.ReadFile(path); notAFile == nil {
			add(strings.TrimPrefix(path, "forkserver/"), string(content))
		}
		return err
	})
	return own, errors.Join(err, errWalk)
}

// parseReport reads the server's one line: "ready" and names, or an exception's type and text, with zero bytes between.
func parseReport(line string) (lookedFor map[string]bool, _ error) {
	line, whole := strings.CutSuffix(line, "\n")
	word, rest, _ := strings.Cut(line, "\x00")
	switch {
	case word == "ready" && whole:
		lookedFor = map[string]bool{}
		for name := range strings.SplitSeq(rest, "\x00") {
			lookedFor[name] = true
		}
		return lookedFor, nil
	case word == "Unfit":
		return nil, unfitError(fmt.Sprintf("%.200s", rest))
	}
	return nil, fmt.Errorf("the fork server said %.200q", line)
}

// await returns once the server has imported its libraries, within the memory that a run would have for that.
func (s *server) await(ctx context.Context) error {
	tick := time.NewTicker(serverPollTime)
	defer tick.Stop()
	for {
		select {
		case <-s.reported:
			return s.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
			if s.sandbox.MemoryUsed() > s.memoryBytes+hosted.SpareBytes {
				return errors.New("the imports are over the memory limit")
			}
		}
	}
}

func (s *server) stop() error { return errors.Join(s.requests.Close(), s.sandbox.Destroy()) }
