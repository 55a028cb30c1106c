package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Session is one attempt at the task, in one sandbox. Unless it is a lasting one, only the
// work folder lasts between calls, and they run one at a time.
type Session struct {
	recorder    *Recorder
	plan        *plan.Plan
	sandbox     *serving.Session
	reservation int
	lasting     bool
	// end destroys the sandbox, waits for the calls that were under way, and signs the close.
	end      func() error
	underWay sync.WaitGroup

	// turn is held through each call that joins the attempt.
	turn    sync.Mutex
	attempt []byte
	calls   int

	mu sync.Mutex
	// last is the receipt of the latest call. Before the first call only its Session is set.
	last           record.Receipt
	ended, expired bool
}

// Open starts a fresh sandbox, writes the task's files and runs its set-up.
func (r *Recorder) Open(ctx context.Context) (*Session, error) {
	p := r.writer.Plan
	first, err := r.request(p.Task.FirstCall())
	if err != nil {
		return nil, err
	}
	return r.begin(ctx, p.Needs(record.StageProgram), p.Task.Lifetime(), first)
}

func (r *Recorder) request(template plan.Template) (*record.Request, error) {
	p := r.writer.Plan
	recipe := plan.Recipe{Template: template, MinIsolation: p.MinIsolation, TimeoutMS: p.Limits.TimeMS}
	return recipe.Request(p.Sources)
}

func (r *Recorder) begin(ctx context.Context, needs record.Needs, lifetime time.Duration, first *record.Request) (*Session, error) {
	p := r.writer.Plan
	reservation, err := r.reserve(lifetime)
	if err != nil {
		return nil, err
	}
	s := &Session{recorder: r, plan: p, reservation: reservation, lasting: first.Sandbox != nil}
	s.last.Session, s.end = record.Sum([]byte(rand.Text())), sync.OnceValue(s.destroy)
	if err = r.awaitStore(ctx, reservation); err == nil {
		s.sandbox, err = r.room.OpenSession(ctx, providers.SessionSpec{
			Needs: needs, Workdir: p.Task.Workdir, Lifetime: lifetime,
			Limits: providers.Limits{MemoryBytes: p.Limits.MemoryBytes, OutputBytes: p.Limits.OutputBytes},
		})
	}
	if err != nil && reservation != 0 {
		billed := r.room.Bill(providers.AsFault(err).Billed)
		err = errors.Join(err, r.write(func(w *bundle.Writer) error { return w.Release(reservation, billed) }))
	}
	if err != nil {
		return nil, err
	}
	call, err := s.send(ctx, first, providers.Streams{})
	if err == nil && call.Ending != record.EndOK {
		err = fmt.Errorf("the task's set-up ended with %s: %s%.500s", call.Ending, call.Result.OutcomeDetail, call.Result.Last().Stderr)
	}
	if err != nil {
		return nil, errors.Join(err, s.end())
	}
	return s, nil
}

// Trial returns the session's number in the bundle, for report -show.
func (s *Session) Trial() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.Trial
}

// Output is what a command did.
type Output struct {
	record.Output
	Ending record.Ending
}

// Run runs a command with sh in the work folder, and ends whatever it leaves
// running. A command that fails or hits a limit is no error.
func (s *Session) Run(ctx context.Context, command string) (Output, error) {
	call, err := s.do(ctx, attempt.Call{Run: command})
	if err != nil {
		return Output{}, err
	}
	return Output{Output: call.Result.Last(), Ending: call.Ending}, nil
}

// Write writes a file in the work folder. A path that is refused is an error, and the session goes on.
func (s *Session) Write(ctx context.Context, path string, content []byte) error {
	_, err := s.do(ctx, attempt.Call{Write: path, Content: record.Bytes(content)})
	return err
}

// Read reads a file in the work folder. For a missing one the error is [fs.ErrNotExist], and the session goes on.
func (s *Session) Read(ctx context.Context, path string) ([]byte, error) {
	call, err := s.do(ctx, attempt.Call{Read: path})
	switch {
	case err != nil:
		return nil, err
	case call.Result.ArtifactsTruncated:
		return nil, fmt.Errorf("%s is over the output limit of %d bytes", path, s.plan.Limits.OutputBytes)
	case len(call.Result.Artifacts) == 0:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return []byte(call.Result.Artifacts[0].Content), nil
}

// do makes one of the agent's calls, and adds it to the attempt.
func (s *Session) do(ctx context.Context, c attempt.Call) (*serving.Call, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if err := c.Check(); err != nil {
		return nil, err
	}
	line, err := json.Marshal(c)
	switch {
	case err != nil:
		return nil, err
	case s.hasEnded():
		return nil, ErrClosed
	case s.calls == plan.MaxCalls || len(s.attempt)+len(line) >= plan.MaxSourceBytes:
		return nil, fmt.Errorf("an attempt holds at most %d calls and %d MiB", plan.MaxCalls, plan.MaxSourceBytes>>20)
	}
	if err := s.recorder.awaitStore(ctx, 0); err != nil {
		return nil, err
	}
	s.attempt, s.calls = append(append(s.attempt, line...), '\n'), s.calls+1
	call, err := s.sendTemplate(ctx, c.Template())
	if err == nil && call.Result.Outcome != record.OutcomeCompleted {
		err = fmt.Errorf("refused: %s", call.Result.OutcomeDetail)
	}
	return call, err
}

// sendTemplate is send for a call that nobody watches.
func (s *Session) sendTemplate(ctx context.Context, template plan.Template) (*serving.Call, error) {
	request, err := s.recorder.request(template)
	if err != nil {
		return nil, err
	}
	return s.send(ctx, request, providers.Streams{})
}

func (s *Session) hasEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// send makes a call and signs its record. A call with no answer ends the session.
func (s *Session) send(ctx context.Context, request *record.Request, streams providers.Streams) (*serving.Call, error) {
	s.mu.Lock()
	if s.ended {
		s.mu.Unlock()
		return nil, ErrClosed
	}
	s.underWay.Add(1)
	s.mu.Unlock()
	call, expired := s.sandbox.Call(ctx, request, streams)
	run, failure := s.runOf(ctx, request, call, expired)
	failure = errors.Join(failure, s.sign(run, expired))
	if s.underWay.Done(); failure != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrClosed, failure), s.end())
	}
	return call, nil
}

// runOf returns a call as a run with no place in the chain, and why it has no answer if it has none.
func (s *Session) runOf(ctx context.Context, request *record.Request, call *serving.Call, expired bool) (run *bundle.Run, failure error) {
	about := &s.recorder.room.About
	run = &bundle.Run{Receipt: record.Receipt{
		Stage: record.StageProgram, Attempt: 1, Purpose: record.Grading, Room: about.Name,
		Engine: about.Engines[s.plan.Needs(record.StageProgram).Language], Ending: call.Ending, CPUMicros: call.CPU.Microseconds(),
	}}
	if run.Asked, run.Answer, run.Record = forBundle(request, call); call.Fault != nil {
		run.Unanswered, failure = record.StatusRoomFault, call.Fault
		if expired {
			run.Unanswered, failure = record.StatusCancelled, errors.New("its time limit was reached")
		} else if ctx.Err() != nil {
			run.Unanswered = record.StatusCancelled
		}
	} else if failure = run.Answer.Check(run.Asked, call.Ending, s.plan.Limits.OutputBytes); failure != nil {
		run.Unanswered, run.Answer, run.Result, run.Ending = record.StatusRejected, nil, record.Digest{}, ""
	}
	if failure != nil {
		run.Note = failure.Error()
	}
	return run, failure
}

// sign adds a run to the session's chain.
func (s *Session) sign(run *bundle.Run, expired bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired = s.expired || expired
	run.Trial, run.Session, run.Sequence, run.Previous = s.last.Trial, s.last.Session, s.last.Sequence+1, s.last.RecordDigest
	return s.recorder.write(func(w *bundle.Writer) error {
		if run.Sequence == 1 {
			run.Trial, s.recorder.open[s] = w.Trials(), true
		}
		err := w.AddRun(run)
		if err == nil {
			s.last = run.Receipt
		}
		return err
	})
}

func (s *Session) destroy() error {
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	billed := s.sandbox.Close()
	s.underWay.Wait()
	return s.recorder.write(func(w *bundle.Writer) error {
		delete(s.recorder.open, s)
		return w.CloseSession(bundle.SessionEnd{Session: s.last.Session, Expired: s.expired, Billed: billed, Settles: s.reservation})
	})
}

// ErrOutputs is a session that closed, and whose output files cannot be returned whole.
var ErrOutputs = errors.New("the output files cannot be returned")

// Close returns those of the task's output files that exist, and destroys the sandbox. It returns no
// files if the session has already ended. If they are over the output limit or refused, the error is [ErrOutputs].
func (s *Session) Close(ctx context.Context) ([]record.File, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.hasEnded() || len(s.plan.Task.Outputs) == 0 || ctx.Err() != nil {
		return nil, s.end()
	}
	call, err := s.sendTemplate(ctx, s.plan.Task.LastCall())
	switch {
	case err != nil:
	case call.Result.ArtifactsTruncated:
		err = fmt.Errorf("%w: together they are over the output limit of %d bytes; write less, or raise limits.output", ErrOutputs, s.plan.Limits.OutputBytes)
	case call.Result.Outcome != record.OutcomeCompleted:
		err = fmt.Errorf("%w: refused: %s", ErrOutputs, call.Result.OutcomeDetail)
	default:
		return slices.Clone(call.Result.Artifacts), s.end()
	}
	return nil, cmp.Or(s.end(), err)
}

// Attempt returns the calls of Run, Write and Read so far as JSON Lines: a candidate file for a sweep of the same task.
func (s *Session) Attempt() []byte {
	s.turn.Lock()
	defer s.turn.Unlock()
	return slices.Clone(s.attempt)
}
