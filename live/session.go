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

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Session is one attempt at the task, in one sandbox. The work folder lasts
// between calls, and nothing else does. Calls run one at a time.
type Session struct {
	recorder    *Recorder
	plan        *plan.Plan
	reservation int

	mu sync.Mutex
	// sandbox is nil once the session has ended.
	sandbox *serving.Session
	// last is the receipt of the latest call. Before the first call only its Session is set.
	last    record.Receipt
	attempt []byte
	calls   int
}

// Open starts a fresh sandbox, writes the task's files and runs its set-up.
func (r *Recorder) Open(ctx context.Context) (*Session, error) {
	p := r.writer.Plan
	reservation, err := r.reserve()
	if err != nil {
		return nil, err
	}
	s := &Session{recorder: r, plan: p, reservation: reservation}
	s.last.Session = record.Sum([]byte(rand.Text()))
	if err := r.awaitStore(ctx, reservation); err != nil {
		return nil, err
	}
	s.sandbox, err = r.room.OpenSession(ctx, providers.SessionSpec{
		Needs: p.Needs(record.StageProgram), Workdir: p.Task.Workdir, Lifetime: p.Task.Lifetime(),
		Limits: providers.Limits{MemoryBytes: p.Limits.MemoryBytes, OutputBytes: p.Limits.OutputBytes},
	})
	if err != nil && reservation != 0 {
		billed := r.room.Bill(providers.AsFault(err).Billed)
		err = errors.Join(err, r.write(func(w *bundle.Writer) error { return w.Release(reservation, billed) }))
	}
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	call, err := s.send(ctx, p.Task.FirstCall())
	if err == nil && call.Ending != record.EndOK {
		err = fmt.Errorf("the task's set-up ended with %s: %s%.500s", call.Ending, call.Result.OutcomeDetail, call.Result.Last().Stderr)
	}
	if err != nil {
		return nil, errors.Join(err, s.end(false))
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := c.Check(); err != nil {
		return nil, err
	}
	line, err := json.Marshal(c)
	switch {
	case err != nil:
		return nil, err
	case s.sandbox == nil:
		return nil, ErrClosed
	case s.calls == plan.MaxCalls || len(s.attempt)+len(line) >= plan.MaxSourceBytes:
		return nil, fmt.Errorf("an attempt holds at most %d calls and %d MiB", plan.MaxCalls, plan.MaxSourceBytes>>20)
	}
	if err := s.recorder.awaitStore(ctx, 0); err != nil {
		return nil, err
	}
	s.attempt, s.calls = append(append(s.attempt, line...), '\n'), s.calls+1
	call, err := s.send(ctx, c.Template())
	if err == nil && call.Result.Outcome != record.OutcomeCompleted {
		err = fmt.Errorf("refused: %s", call.Result.OutcomeDetail)
	}
	return call, err
}

// send makes a call and signs its record. A call with no answer ends the session.
func (s *Session) send(ctx context.Context, template plan.Template) (*serving.Call, error) {
	recipe := plan.Recipe{Template: template, MinIsolation: s.plan.MinIsolation, TimeoutMS: s.plan.Limits.TimeMS}
	request, err := recipe.Request(s.plan.Sources)
	if err != nil {
		return nil, err
	}
	call, expired := s.sandbox.Call(ctx, request, providers.Streams{})
	about := &s.recorder.room.About
	run := &bundle.Run{Answer: call.Result, Asked: request, Receipt: record.Receipt{
		Record: call.Record, Trial: s.last.Trial, Stage: record.StageProgram, Attempt: 1, Purpose: record.Grading,
		Room: about.Name, Engine: about.Engines[record.Shell], Ending: call.Ending, CPUMicros: call.CPU.Microseconds(),
	}}
	run.Session, run.Sequence, run.Previous = s.last.Session, s.last.Sequence+1, s.last.RecordDigest

	var failure error
	if call.Fault != nil {
		run.Unanswered, failure = record.StatusRoomFault, call.Fault
		if expired {
			run.Unanswered, failure = record.StatusCancelled, errors.New("its time limit was reached")
		} else if ctx.Err() != nil {
			run.Unanswered = record.StatusCancelled
		}
	} else if failure = call.Result.Check(request, call.Ending, s.plan.Limits.OutputBytes); failure != nil {
		run.Unanswered, run.Answer, run.Result, run.Ending = record.StatusRejected, nil, record.Digest{}, ""
	}
	if failure != nil {
		run.Note = failure.Error()
	}
	err = s.recorder.write(func(w *bundle.Writer) error {
		if run.Sequence == 1 {
			run.Trial, s.recorder.open[s] = w.Trials(), true
		}
		return w.AddRun(run)
	})
	if err == nil {
		s.last = run.Receipt
	}
	if failure = errors.Join(failure, err); failure != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrClosed, failure), s.end(expired))
	}
	return call, nil
}

// end destroys the sandbox and signs the close.
func (s *Session) end(expired bool) error {
	if s.sandbox == nil {
		return nil
	}
	billed := s.sandbox.Close()
	s.sandbox = nil
	return s.recorder.write(func(w *bundle.Writer) error {
		delete(s.recorder.open, s)
		return w.CloseSession(bundle.SessionEnd{Session: s.last.Session, Expired: expired, Billed: billed, Settles: s.reservation})
	})
}

// ErrOutputs is a session that closed, and whose output files cannot be returned whole.
var ErrOutputs = errors.New("the output files cannot be returned")

// Close returns those of the task's output files that exist, and destroys the sandbox. It returns no
// files if the session has already ended. If they are over the output limit or refused, the error is [ErrOutputs].
func (s *Session) Close(ctx context.Context) ([]record.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sandbox == nil || len(s.plan.Task.Outputs) == 0 || ctx.Err() != nil {
		return nil, s.end(false)
	}
	call, err := s.send(ctx, s.plan.Task.LastCall())
	switch {
	case err != nil:
		return nil, err
	case call.Result.ArtifactsTruncated:
		err = fmt.Errorf("%w: together they are over the output limit of %d bytes; write less, or raise limits.output", ErrOutputs, s.plan.Limits.OutputBytes)
	case call.Result.Outcome != record.OutcomeCompleted:
		err = fmt.Errorf("%w: refused: %s", ErrOutputs, call.Result.OutcomeDetail)
	default:
		return slices.Clone(call.Result.Artifacts), s.end(false)
	}
	return nil, cmp.Or(s.end(false), err)
}

// Attempt returns the agent's calls so far as JSON Lines: a candidate file for a sweep of the same task.
func (s *Session) Attempt() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.attempt)
}
