package lasting

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
)

// noteBytes is how much is shown of what the host or a tool says of a failure.
const noteBytes = 500

var (
	errEnded = errors.New("a command's output ended early")
	errLate  = errors.New("a command did not finish")
)

// An insideError is a script that ended early with no fault of the host's: it was killed, or could not fork.
type insideError struct{ error }

func (e insideError) Unwrap() error { return e.error }

// An execution is one of the scripts, running in a machine.
type execution struct {
	machine *machine
	user    string
	input   *feed
	hangUp  context.CancelFunc
	// gone is closed when its output has ended. err is set by then.
	gone chan struct{}
	err  error

	mu sync.Mutex
	// said is the start of both streams.
	said mark.Buffer
	// returned is set once the Exec has, whose copying may go on for a moment.
	returned bool
}

// script starts a script, whose first argument is the prefix of the token's marks.
func (m *machine) script(text, token, user string, stdout, stderr *mark.Scanner, args ...string) *execution {
	ctx, hangUp := context.WithCancel(m.life)
	e := &execution{machine: m, user: user, input: newFeed(), hangUp: hangUp, gone: make(chan struct{}), said: mark.Buffer{Limit: noteBytes}}
	go func() {
		defer close(e.gone)
		defer e.input.end()
		defer hangUp()
		e.err = m.Exec(ctx, Command{
			Argv: append([]string{"/bin/sh", "-c", text, "sh", mark.Prefix(token)}, args...), User: user,
			Stdin: e.input, Stdout: scanning{e, stdout}, Stderr: scanning{e, stderr},
		})
		e.mu.Lock()
		defer e.mu.Unlock()
		e.returned = true
	}()
	return e
}

// A scanning passes what is written to a scanner, if it has one.
type scanning struct {
	*execution
	scanner *mark.Scanner
}

func (s scanning) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.returned {
		return len(data), nil
	}
	if s.said.Add(data); s.scanner != nil {
		s.scanner.Scan(data)
	}
	return len(data), nil
}

// await waits for an event in the script's output.
func (e *execution) await(ctx context.Context, event <-chan struct{}, limit time.Duration) (err error) {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-e.gone:
		err = e.whyEnded()
	case <-time.After(limit):
		err = fmt.Errorf("%w in %v", errLate, limit)
	}
	if happened(event) {
		return nil
	}
	return err
}

func (e *execution) whyEnded() error {
	var err error = insideError{fmt.Errorf("%w: %q", errEnded, e.said.Bytes)}
	if e.err != nil {
		err = fmt.Errorf("%w: %w", errEnded, e.err)
	}
	if unknown := e.machine.UnknownUser; unknown != nil && unknown.MatchString(err.Error()) {
		if e.user == "" {
			return refuse("the image's user: %s", providers.NoUser)
		}
		return refuse("%.80q: %s", e.user, providers.NoUser)
	}
	return err
}

// signal reports an event on a channel with room for one. It never waits.
func signal(event chan<- struct{}) {
	select {
	case event <- struct{}{}:
	default:
	}
}

// happened reports whether a channel is closed, or takes the event that [signal] has put in it.
func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
