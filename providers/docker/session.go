package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// maxWordBytes is Linux's limit on one argument or variable.
const maxWordBytes = 128<<10 - 1

var errLifetime = errors.New("the session's time limit was reached")

// A session runs calls in a task's own sandboxes, one after another.
type session struct {
	room *room
	spec providers.SessionSpec
	// machine is the latest sandbox. It is nil before the first.
	machine *machine
	// left is what remained of the lifetime at since. The clock stands still while a sandbox is made.
	left  time.Duration
	since time.Time
	// stopped answers every call once the sandbox has ended at a limit, and failed is the fault that ended the session.
	stopped, failed error
}

// A refusalError is a call that could not be carried out as asked. The session goes on.
type refusalError struct{ error }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// Call implements [providers.Session].
func (s *session) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	if s.failed != nil {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Broken, Err: s.failed}
	}
	answer := providers.Answer{Result: record.Result{Kind: record.KindProject, Outcome: record.OutcomeCompleted}}
	err := s.carryOut(ctx, request, &answer)
	if s.machine != nil {
		answer.Instance, answer.Environment = s.machine.ID, s.machine.image.digest
	}
	switch {
	case is[refusalError](err) || is[limitError](err):
		answer.Result.Outcome, answer.Result.OutcomeDetail = providers.OutcomeRefused, strings.ToValidUTF8(err.Error(), "?")
	case err != nil:
		fault := providers.AsFault(err)
		s.failed = err
		_ = s.Close() // the caller's own Close reports it
		return providers.Answer{}, &providers.FaultError{Kind: fault.Kind, Ran: s.machine != nil, Instance: answer.Instance, Err: fault.Err}
	}
	if shown := answer.Result.Ending(); shown != record.EndExit || answer.Ending != record.EndMemory {
		answer.Ending = shown
	}
	return answer, nil
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// checkCall returns why no sandbox could carry out a request.
func checkCall(request *record.Request) error {
	words := slices.Concat(request.Steps, request.Env, request.Artifacts, request.Folders, []string{request.User})
	if sandbox := request.Sandbox; sandbox != nil {
		words = slices.Concat(words, sandbox.Env, sandbox.Carry, []string{sandbox.Workdir})
	}
	for _, file := range request.Files {
		if words = append(words, file.Path); file.Apart() {
			return decline("the file %.200q has %d MiB, which is more than a session can take; put it in an image, and name that image in the task", file.Path, file.Size>>20)
		}
	}
	switch {
	case request.Kind != record.KindProject:
		return &providers.FaultError{Kind: providers.Refused, Err: errors.New("a call is a project request")}
	case slices.ContainsFunc(words, func(word string) bool { return len(word) > maxWordBytes || strings.ContainsRune(word, 0) }):
		return refuse("a command, a variable or a path holds a zero byte, or is 128 KiB or longer")
	}
	return nil
}

func (s *session) carryOut(ctx context.Context, request *record.Request, answer *providers.Answer) error {
	if err := cmp.Or(ctx.Err(), checkCall(request)); err != nil {
		if request.Sandbox != nil {
			s.stopped = err // the calls after it are not meant for the sandbox so far
		}
		return err
	}
	var carried []entry
	switch {
	case s.stopped != nil:
		return s.stopped
	case request.Sandbox != nil:
		var err error
		if carried, err = s.replace(ctx, request); err != nil {
			return err
		}
	case s.machine == nil:
		return decline("the session's first call names no sandbox")
	}
	return s.use(ctx, func(ctx context.Context) error {
		if entries := slices.Concat(carried, s.entriesOf(request)); len(entries) > 0 {
			if err := s.machine.write(ctx, entries); err != nil {
				return err
			}
		}
		if err := s.runSteps(ctx, request, answer); err != nil {
			return err
		}
		return s.readArtifacts(ctx, request.Artifacts, &answer.Result)
	}, answer)
}

// use does something with the sandbox within the session's lifetime, and finds out why if that fails.
func (s *session) use(ctx context.Context, do func(context.Context) error, answer *providers.Answer) error {
	ctx, cancel := context.WithDeadlineCause(ctx, s.since.Add(s.left), errLifetime)
	defer cancel()
	err := cmp.Or(context.Cause(ctx), context.Cause(s.machine.life))
	if err == nil {
		err = do(ctx)
	}
	if err == nil || is[refusalError](err) || is[*providers.FaultError](err) {
		return err
	}
	if err = s.machine.explain(ctx, s.since, err); is[limitError](err) {
		s.stopped = err
		_ = s.machine.destroy() // Close reports it
	}
	if errors.Is(err, errOutOfMemory) {
		answer.Ending = record.EndMemory
	}
	return err
}

// replace ends the sandbox so far and starts the request's. It returns what is to be carried over.
func (s *session) replace(ctx context.Context, request *record.Request) (carried []entry, err error) {
	sandbox := *request.Sandbox
	sandbox.MemoryBytes = cmp.Or(sandbox.MemoryBytes, s.spec.MemoryBytes)
	from, err := sourceOf(request)
	if err := cmp.Or(err, s.room.admitSandbox(&sandbox)); err != nil {
		return nil, err
	}
	if s.machine != nil {
		err := s.use(ctx, func(ctx context.Context) (err error) {
			carried, err = s.machine.carry(ctx, sandbox.Carry)
			return err
		}, &providers.Answer{})
		// Whatever happens, no later call may run in the old sandbox.
		s.stopped, s.left = err, s.left-time.Since(s.since)
		if err := cmp.Or(s.machine.destroy(), err); err != nil {
			return nil, err
		}
	}
	image, err := s.room.taskImage(ctx, from)
	if err != nil {
		return nil, err
	}
	started, err := s.room.startMachine(&sandbox, image, s.left)
	if errdefs.IsNotFound(err) {
		s.room.images.byName.Delete(from.name) // it was removed, so the next session gets it again
	}
	if err != nil {
		return nil, err
	}
	s.machine = started
	err = started.prepare(ctx)
	s.since = time.Now()
	return carried, err
}

func (s *session) entriesOf(request *record.Request) (entries []entry) {
	for _, folder := range request.Folders {
		entries = append(entries, entry{kind: kindFolder, path: s.machine.locate(folder)})
	}
	for _, file := range request.Files {
		e := entry{kind: kindFile, path: s.machine.locate(file.Path), content: file.Content}
		if file.Executable {
			e.kind = kindProgram
		}
		if request.Sandbox == nil || file.Path != request.Sandbox.Context {
			entries = append(entries, e)
		}
	}
	return entries
}

// runSteps runs the steps until one fails. They share the request's time limit.
func (s *session) runSteps(ctx context.Context, request *record.Request, answer *providers.Answer) error {
	m, left := s.machine, request.Timeout()
	for _, text := range request.Steps {
		began := time.Now()
		output, remaining, err := m.run(ctx, command{
			argv: []string{"/bin/sh", "-c", text}, env: request.Env, user: request.User, folder: m.workdir, outputBytes: s.spec.OutputBytes,
		}, left)
		if is[refusalError](err) {
			return err
		}
		if left = remaining; err != nil {
			output.ExitCode = cmp.Or(output.ExitCode, boot.ExitKilled)
		}
		answer.Result.Steps = append(answer.Result.Steps, record.Step{Command: text, Output: output})
		if err == nil && output.ExitCode == boot.ExitKilled && answer.Result.Ending() == record.EndExit && m.host.killedForMemory(m.ID, began) {
			answer.Ending = record.EndMemory
		}
		if err != nil || output.ExitCode != 0 {
			return err
		}
	}
	return nil
}

func (s *session) readArtifacts(ctx context.Context, names []string, result *record.Result) (refused error) {
	if len(names) == 0 {
		return nil
	}
	paths := s.machine.locateAll(names)
	entries, cut, err := s.machine.read(ctx, paths, false, s.spec.OutputBytes)
	if err != nil {
		return err
	}
	result.ArtifactsTruncated = cut
	for i, name := range names {
		if len(entries) == 0 || entries[0].path != paths[i] {
			continue
		}
		if e := entries[0]; e.kind == kindFile || e.kind == kindProgram {
			result.Artifacts = append(result.Artifacts, record.File{Path: name, Content: e.content})
		} else if refused == nil {
			refused = refuse("%.200q: it is not a regular file that can be read", name)
		}
		entries = entries[1:]
	}
	return refused
}

// Expired reports whether the session has ended at its lifetime.
func (s *session) Expired() bool { return errors.Is(s.failed, errLifetime) }

// Close implements [providers.Session].
func (s *session) Close() error {
	if s.failed == nil {
		s.failed = errors.New("the session is closed")
	}
	if s.machine == nil {
		return nil
	}
	return s.machine.destroy()
}
