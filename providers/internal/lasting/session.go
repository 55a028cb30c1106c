package lasting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

var (
	errLifetime = errors.New("the session's time limit was reached")
	errClosed   = errors.New("the session is closed")
)

// A session runs calls in its sandboxes, of which it has one at a time.
type session struct {
	spec  providers.SessionSpec
	start Maker

	// turn is held by a call that replaces the sandbox, and for reading by any other.
	turn sync.RWMutex
	// left is what remained of the lifetime at since. The clock stands still while a sandbox is made.
	left  time.Duration
	since time.Time

	mu sync.Mutex
	// machine is the latest sandbox. It is nil before the first, and changes only with turn held too.
	machine *machine
	// stopped answers every call once the sandbox has ended at a limit, and failed is the fault that ended the session.
	stopped, failed error
}

// A refusalError is a call that could not be carried out as asked. The session goes on.
type refusalError struct{ error }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Call implements [providers.Session].
func (s *session) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	return s.Stream(ctx, request, providers.Streams{})
}

// Stream implements [providers.LastingSession].
func (s *session) Stream(ctx context.Context, request *record.Request, streams providers.Streams) (providers.Answer, error) {
	turn := s.turn.RLocker()
	if request.Sandbox != nil {
		turn = &s.turn
	}
	turn.Lock()
	defer turn.Unlock()
	if _, failed := s.state(); failed != nil {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Broken, Err: failed}
	}
	answer := providers.Answer{Result: record.Result{Kind: record.KindProject, Outcome: record.OutcomeCompleted}}
	err := s.carryOut(ctx, &call{request: request, streams: streams, outputBytes: s.spec.OutputBytes, answer: &answer})
	if s.machine != nil {
		answer.Instance, answer.Environment = s.machine.Instance, s.machine.Environment
	}
	switch {
	case is[refusalError](err) || is[limitError](err):
		answer.Result.Outcome, answer.Result.OutcomeDetail = providers.OutcomeRefused, strings.ToValidUTF8(err.Error(), "?")
	case err != nil:
		fault := *providers.AsFault(s.fail(err))
		fault.Ran, fault.Instance = s.machine != nil, cmp.Or(answer.Instance, fault.Instance)
		_ = s.Close() // the caller's own Close reports it
		return providers.Answer{}, &fault
	}
	if shown := answer.Result.Ending(); shown != record.EndExit || answer.Ending != record.EndMemory {
		answer.Ending = shown
	}
	return answer, nil
}

func (s *session) state() (stopped, failed error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped, s.failed
}

// stop has every later call answered with err, if that is not nil.
func (s *session) stop(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = cmp.Or(s.stopped, err)
}

// fail ends the session, and returns the first reason that was given for that.
func (s *session) fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = cmp.Or(s.failed, err)
	return s.failed
}

// checkCall returns why no sandbox could carry out a request.
func checkCall(request *record.Request) error {
	env, words := request.Env, slices.Concat(request.Steps, request.Argv, request.Artifacts, request.Folders, []string{request.User, request.Folder})
	if sandbox := request.Sandbox; sandbox != nil {
		env, words = slices.Concat(env, sandbox.Env), slices.Concat(words, sandbox.Carry, []string{sandbox.Workdir})
	}
	for _, file := range request.Files {
		if words = append(words, file.Path); file.Apart() {
			return Decline("the file %.200q has %d MiB, which is more than a session can take; put it in an image, and name that image in the task", file.Path, file.Size>>20)
		}
	}
	switch {
	case request.Kind != record.KindProject:
		return &providers.FaultError{Kind: providers.Refused, Err: errors.New("a call is a project request")}
	case slices.ContainsFunc(append(words, env...), posix.Unfit):
		return refuse("a command, a variable or a path holds a zero byte, or is 128 KiB or longer")
	case slices.ContainsFunc(env, func(pair string) bool { return strings.IndexByte(pair, '=') < 1 }):
		return refuse("a variable is not of the form NAME=VALUE")
	}
	return nil
}

func (s *session) carryOut(ctx context.Context, c *call) error {
	request := c.request
	if err := cmp.Or(ctx.Err(), checkCall(request)); err != nil {
		if request.Sandbox != nil {
			s.stop(err) // the calls after it are not meant for the sandbox so far
		}
		return err
	}
	var carried []entry
	switch stopped, _ := s.state(); {
	case request.Label != "" && request.Sandbox == nil && len(request.Steps)+len(request.Files)+len(request.Folders)+len(request.Artifacts) == 0:
		return nil
	case stopped != nil:
		return stopped
	case request.Sandbox != nil:
		var err error
		if carried, err = s.replace(ctx, request); err != nil {
			return err
		}
	case s.machine == nil:
		return Decline("the session's first call names no sandbox")
	}
	c.machine = s.machine
	err := s.use(ctx, func(ctx context.Context) error { return c.carryOut(ctx, carried) })
	if errors.Is(err, errOutOfMemory) {
		c.answer.Ending = record.EndMemory
	}
	// An agent that fills the process table has not lost its sandbox. A task's own steps cannot be left out, so there it has.
	if inside, ok := errors.AsType[insideError](err); ok && !happened(s.machine.Gone) && request.Sandbox == nil && (request.Action() != "" || len(request.Steps) == 0) {
		return refuse("the sandbox could not carry out the call, as happens when it has too many processes or no sh: %v", inside)
	}
	return err
}

// use does something with the sandbox within the session's lifetime, and finds out why if that fails.
func (s *session) use(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithDeadlineCause(ctx, s.since.Add(s.left), errLifetime)
	defer cancel()
	began := time.Now()
	err := cmp.Or(context.Cause(ctx), context.Cause(s.machine.life))
	if err == nil {
		err = do(ctx)
	}
	if err == nil || is[refusalError](err) {
		return err
	}
	if _, failed := s.state(); failed != nil {
		return failed
	}
	err = s.machine.explain(ctx, began, err)
	if stopped, _ := s.state(); stopped != nil {
		return stopped // another call has met the limit, and destroyed the sandbox
	}
	if is[limitError](err) {
		s.stop(err)
		_ = s.machine.destroy() // Close reports it
	}
	return err
}

// replace ends the sandbox so far and starts the request's. It returns what is to be carried over.
func (s *session) replace(ctx context.Context, request *record.Request) (carried []entry, err error) {
	order := Order{Sandbox: *request.Sandbox}
	if order.MemoryBytes = cmp.Or(order.MemoryBytes, s.spec.MemoryBytes, defaultMemoryBytes); order.OwnImage() {
		order.Workdir = cmp.Or(order.Workdir, DefaultWorkdir)
	} else if order.Context != "" {
		order.Archive = contentOf(request, order.Context)
	}
	if s.machine != nil {
		err := s.use(ctx, func(ctx context.Context) (err error) {
			carried, err = s.machine.carry(ctx, order.Carry)
			return err
		})
		// Whatever happens, no later call may run in the old sandbox.
		s.stop(err)
		s.left -= time.Since(s.since)
		if err := cmp.Or(s.machine.destroy(), err); err != nil {
			return nil, err
		}
	}
	order.Lifetime = s.left
	started, err := s.start(ctx, order)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.machine, err = newMachine(started, order.Env), s.failed
	if s.mu.Unlock(); err == nil {
		err = s.machine.prepare(ctx, order.OwnImage())
	}
	s.since = time.Now()
	return carried, err
}

// Expired reports whether the session has ended at its lifetime.
func (s *session) Expired() bool {
	_, failed := s.state()
	return errors.Is(failed, errLifetime)
}

// Close implements [providers.Session]. The calls in progress end with a fault.
func (s *session) Close() error {
	s.mu.Lock()
	s.failed = cmp.Or(s.failed, errClosed)
	m := s.machine
	if s.mu.Unlock(); m == nil {
		return nil
	}
	return m.destroy()
}
