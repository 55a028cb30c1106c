package boot

import (
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
)

// maxEarlyBytes bounds what is kept of the output from before the program's start.
const maxEarlyBytes = 2048

// A capture splits the command's two streams into marks and the program's output.
type capture struct {
	ready, started, done chan struct{}

	mu             sync.Mutex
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
	scanner *mark.Scanner
	// early is the output from before the start mark, and kept is the program's.
	early, kept  mark.Buffer
	began, ended bool
}

func (c *capture) init(token string) {
	c.ready, c.started, c.done = make(chan struct{}), make(chan struct{}), make(chan struct{})
	for _, s := range []*stream{&c.stdout, &c.stderr} {
		s.capture, s.scanner, s.early.Limit = c, mark.NewScanner(token, s.keep, s.mark), maxEarlyBytes
	}
}

func (c *capture) assign(job providers.Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.job = job
	c.stdout.kept.Limit, c.stderr.kept.Limit = job.OutputBytes, job.OutputBytes
}

// Stdout takes the command's standard output. It never blocks or fails, and keeps no more than the job's limit.
func (c *capture) Stdout() io.Writer { return &c.stdout }

// Stderr is like Stdout.
func (c *capture) Stderr() io.Writer { return &c.stderr }

// Ready is closed once the interpreter waits for its payload. With a custom command and a shell parent it never is.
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

// fire closes an event, once. It is called with the capture's lock held.
func fire(event chan struct{}) {
	if !closed(event) {
		close(event)
	}
}

func (s *stream) Write(data []byte) (int, error) {
	s.capture.mu.Lock()
	defer s.capture.mu.Unlock()
	s.scanner.Scan(data)
	return len(data), nil
}

func (s *stream) keep(data []byte) {
	switch {
	case s.ended:
	case !s.began:
		s.early.Add(data)
	default:
		if s.kept.Add(data); s.kept.Truncated {
			fire(s.capture.done)
		}
	}
}

func (s *stream) mark(text string) bool {
	c := s.capture
	switch words := strings.Fields(text); {
	case s.ended:
	case text == "ready":
		fire(c.ready)
	case text == "start":
		s.began = true
		fire(c.started)
	case len(words) == 3 && words[0] == "end":
		code, err := strconv.ParseUint(words[1], 10, 8)
		if err != nil {
			return false
		}
		s.ended, c.code, c.why = true, int(code), words[2]
		if c.reported() {
			fire(c.done)
		}
	default:
		return false
	}
	return true
}

// reported says whether the parent's report has come, and with it all the output.
func (c *capture) reported() bool { return c.stdout.ended && c.stderr.ended }
