package shell

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/meter"
)

var (
	//go:embed shield.sh
	shieldSh string
	//go:embed driver.sh
	driverSh string
)

// driverTimeout is how long the driver may take over anything but a step.
const driverTimeout = 30 * time.Second

var (
	errClosed   = errors.New("the session is closed")
	errLifetime = errors.New("the session has reached its time limit")
	errGone     = errors.New("the sandbox went down")
	errSilent   = errors.New("the sandbox stopped answering")
)

// A Session is a [providers.Session] that keeps its own time.
type Session interface {
	providers.Session
	Expired() bool
}

type session struct {
	spec    providers.SessionSpec
	sandbox Sandbox
	token   string
	// deadline is when even a starved session ends.
	deadline time.Time
	// life ends with the session, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	// fault is why a call has failed, once one has.
	fault *providers.FaultError

	input   chan string
	changed chan struct{}
	copiers sync.WaitGroup
	destroy func() error

	ageMu sync.Mutex
	age   *meter.Meter

	mu      sync.Mutex
	current *exchange
	// reported is the driver's last word on the sandbox's processes.
	reported meter.Reading
	// lookAsked is set until it next reports.
	lookAsked atomic.Bool
}

// Open starts the driver. The session owns the sandbox from here on, and
// destroys it if Open fails. Its error is a [*providers.FaultError].
func Open(ctx context.Context, spec providers.SessionSpec, sandbox Sandbox) (Session, error) {
	s := &session{
		spec: spec, sandbox: sandbox, token: rand.Text(), deadline: time.Now().Add(sandbox.Longest),
		input: make(chan string, 16), changed: make(chan struct{}, 1), destroy: sync.OnceValue(sandbox.Destroy),
		current: newExchange(0, maxStartErrorBytes),
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	s.age = meter.Start(spec.Lifetime, sandbox.Longest, s.look)
	s.copiers.Go(s.expire)
	s.copiers.Go(s.feed)
	s.copiers.Go(func() { s.drain(stdout, sandbox.Stdout) })
	s.copiers.Go(func() { s.drain(stderr, sandbox.Stderr) })
	if err := s.start(ctx); err != nil {
		fault := s.fail(ctx, err)
		if fault.Ran = false; fault.Kind == providers.Crashed {
			fault.Kind = providers.Broken
		}
		return nil, fault
	}
	return s, nil
}

// maxStartErrorBytes bounds what is kept of a sandbox's reasons for not starting.
const maxStartErrorBytes = 1024

func (s *session) start(ctx context.Context) error {
	// The driver's own stderr is descriptor 4.
	line := posix.Format(mark.Prefix(s.token)) + `'%s\n' "$1"`
	say := "say() { printf " + line + "; printf " + line + " >&4; }\n"
	first := s.current
	if err := s.perform(ctx, first, say+shieldSh); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return fmt.Errorf("the shell did not start: %w: %q", err, strings.TrimSpace(string(first.outside[stderr].Bytes)))
	}
	environment := "export " + posix.Quote(boot.Env()...) + "\n"
	opening := newExchange(0, 0)
	// This is sent apart from open, since loading the driver clears the variable that holds the secret.
	s.send(say + environment + boot.CountKillsSh + driverSh)
	if err := s.perform(ctx, opening, "open "+posix.Quote(s.spec.Workdir, s.secondsLeft(), strconv.FormatBool(s.sandbox.Look == nil))); err != nil {
		return err
	}
	switch status, detail, _ := strings.Cut(opening.status, " "); status {
	case "ok":
		return nil
	case "lacks":
		return refusal(fmt.Errorf("the sandbox has no %s: sessions need sh, cat, chmod, head, mkdir, readlink, rm and sleep", detail))
	case "workdir":
		return refusal(fmt.Errorf("the work folder %q cannot be written in the sandbox: choose another", s.spec.Workdir))
	case "exposed":
		return refusal(errors.New("a step could open the driver's memory: let /tmp hold programs, or set kernel.yama.ptrace_scope=1"))
	}
	return refusal(errors.New("the sandbox has no /proc, or runs more than one process of its own"))
}

func (s *session) secondsLeft() string {
	return strconv.Itoa(int((time.Until(s.deadline) + Grace) / time.Second))
}

// feed writes to the driver in the background, so that a full pipe blocks no caller.
func (s *session) feed() {
	for {
		select {
		case text := <-s.input:
			if _, err := io.WriteString(s.sandbox.Stdin, text); err != nil {
				return // the output is about to end too, and may say why
			}
		case <-s.life.Done():
			return
		}
	}
}

// send drops the text if the driver has stopped reading. The silence that follows ends the session.
func (s *session) send(text string) {
	select {
	case s.input <- text:
	default:
	}
}

func (s *session) drain(stream int, from io.Reader) {
	scanner := mark.NewScanner(s.token,
		func(data []byte) { s.current.data(stream, data) },
		func(words string) bool { return s.noteReport(words) || s.current.mark(stream, words) })
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		s.mu.Lock()
		scanner.Scan(buffer[:n])
		s.mu.Unlock()
		select {
		case s.changed <- struct{}{}:
		default:
		}
		if err != nil {
			// Wait for the end of stderr, which says why a sandbox did not start.
			if stream == stderr {
				s.end(errGone)
			}
			return
		}
	}
}

// begin sends a command, which ends by printing the exchange's secret.
func (s *session) begin(x *exchange, command string) {
	s.mu.Lock()
	s.current = x
	s.mu.Unlock()
	s.send("secret=" + x.secret + "\n" + strings.TrimSuffix(command, "\n") + "\n")
}

func (s *session) perform(ctx context.Context, x *exchange, command string) error {
	s.begin(x, command)
	return s.await(ctx, time.Now().Add(driverTimeout), x.finished)
}

// await returns once the condition holds, or [errSilent] at the deadline.
func (s *session) await(ctx context.Context, deadline time.Time, condition func() bool) error {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for err := error(nil); ; {
		s.mu.Lock()
		met := condition()
		s.mu.Unlock()
		if met {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-s.changed:
		case <-timer.C:
			err = errSilent
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-s.life.Done():
			err = context.Cause(s.life)
		}
	}
}

// fail ends the session, and returns err as a fault.
func (s *session) fail(ctx context.Context, err error) *providers.FaultError {
	fault, ok := errors.AsType[*providers.FaultError](err)
	switch {
	case s.fault != nil:
		fault = new(*s.fault)
		fault.CPU = 0
	case ok:
	case ctx.Err() != nil || errors.Is(err, errClosed):
		fault = &providers.FaultError{Kind: providers.Cancelled, Ran: true, Err: err}
	default:
		fault = &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: err}
		if s.sandbox.HostFailure != nil && !errors.Is(err, errLifetime) {
			if failure := s.sandbox.HostFailure(); failure != nil {
				fault.Kind, fault.Err = providers.Broken, failure
			}
		}
	}
	fault.Instance = s.sandbox.Instance
	s.fault = fault
	s.end(fault.Err)
	_ = s.Close() // a later Close reports it
	return fault
}

// Close implements [providers.Session].
func (s *session) Close() error {
	s.end(errClosed)
	err := s.destroy()
	s.copiers.Wait()
	return err
}
