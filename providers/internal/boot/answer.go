package boot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// The exit codes recorded for a program that was stopped.
const (
	ExitTimedOut = 124
	ExitKilled   = 137
)

// exitTerminated is the code of a program whose sandbox was asked to stop.
const exitTerminated = 143

// Wait returns when the program has ended, gone over its time or output limit or
// failed to start, when gone is closed, or when ctx ends. Call it as the payload
// is sent. A provider that gets all the output at once skips it.
func (l *Launch) Wait(ctx context.Context, gone <-chan struct{}) {
	limit := l.request.Timeout()
	if !l.options.ShellParent {
		limit += Grace
	}
	timer := time.NewTimer(StartTime)
	defer timer.Stop()
	for started := l.started; ; started = nil {
		select {
		case <-started:
			timer.Reset(limit)
			continue
		case <-timer.C:
			l.mu.Lock()
			l.late = started == nil && !l.reported()
			l.mu.Unlock()
		case <-l.done:
		case <-gone:
		case <-ctx.Done():
		}
		return
	}
}

// InDoubt reports whether [Evidence] could change the answer: the program was
// killed, or the sandbox went down under it. Otherwise it need not be gathered.
func (l *Launch) InDoubt() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.late || l.stdout.kept.Truncated || l.stderr.kept.Truncated {
		return false
	}
	// A shell parent cannot tell a signal from an exit with its code.
	signalled := l.why == "signal" || l.why == "exit" && l.options.ShellParent
	return !l.reported() || signalled && (l.code == ExitKilled || l.code == exitTerminated)
}

// Evidence is what the provider knows from outside the sandbox.
type Evidence struct {
	// OutOfMemory is set when the kernel killed something there for its memory.
	OutOfMemory bool
	// Err is a failure of the provider itself, such as a lost connection. If the
	// launch is [Launch.InDoubt], it makes the answer a broken room.
	Err error
}

// Answer returns what the program did. Its error is a [*providers.FaultError].
func (l *Launch) Answer(ctx context.Context, evidence Evidence) (providers.Answer, error) {
	doubt := l.InDoubt()
	l.mu.Lock()
	defer l.mu.Unlock()
	if fault := l.fault(ctx, evidence, doubt); fault != nil {
		return providers.Answer{}, fault
	}
	var stoppedFor record.Ending
	switch {
	case l.why == "memory" || doubt && evidence.OutOfMemory:
		stoppedFor = record.EndMemory
	case l.late || l.why == "time":
		stoppedFor = record.EndTimeout
	}
	output, memory := Conclude(mark.Output(l.code, l.stdout.kept, l.stderr.kept), stoppedFor)
	result := record.Result{Kind: l.request.Kind, Output: output}
	if l.request.Kind == record.KindProject {
		result = record.Result{
			Kind: l.request.Kind, Outcome: record.OutcomeCompleted,
			Steps: []record.Step{{Command: l.request.Steps[0], Output: output}},
		}
	}
	answer := providers.Answer{Result: result, Ending: result.Ending()}
	if memory {
		answer.Ending = record.EndMemory
	}
	return answer, nil
}

func (l *Launch) fault(ctx context.Context, evidence Evidence, doubt bool) *providers.FaultError {
	started := l.stdout.began || l.stderr.began
	// A start mark may have been lost on its way, so only the parent's report proves that nothing ran.
	ran := started || !l.reported()
	switch {
	case started && !doubt:
		return nil
	case ctx.Err() != nil:
		return &providers.FaultError{Kind: providers.Cancelled, Ran: ran, Err: context.Cause(ctx)}
	case evidence.OutOfMemory || l.why == "memory":
		return nil
	case evidence.Err != nil:
		return &providers.FaultError{Kind: providers.Broken, Ran: ran, Err: evidence.Err}
	case !started:
		said := bytes.TrimSpace(append(bytes.Clone(l.stderr.early.Bytes), l.stdout.early.Bytes...))
		return &providers.FaultError{Kind: providers.Broken, Ran: ran,
			Err: fmt.Errorf("the program did not start: %.400q", cmp.Or(string(said), "the sandbox said nothing"))}
	case !l.reported():
		return &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: errors.New("the sandbox went down under the program")}
	}
	return nil
}

// memoryAbort matches what native code, such as V8, says before it aborts for lack of memory.
var memoryAbort = regexp.MustCompile(`(?i)out of memory|fatal .*\bOOM\b|std::bad_alloc`)

// Conclude gives a program that was stopped the exit code of its limit, and reports whether
// it ran out of memory: by that limit, or because its engine was refused more and gave up.
func Conclude(output record.Output, stoppedFor record.Ending) (_ record.Output, outOfMemory bool) {
	switch {
	case output.StdoutTruncated || output.StderrTruncated:
		output.ExitCode = ExitKilled
	case stoppedFor == record.EndMemory:
		output.ExitCode, outOfMemory = ExitKilled, true
	case stoppedFor == record.EndTimeout:
		output.ExitCode, output.TimedOut = ExitTimedOut, true
	default:
		outOfMemory = wasRefusedMemory(output)
	}
	return output, outOfMemory
}

func wasRefusedMemory(output record.Output) bool {
	const tailBytes, firstSignal = 16 << 10, 129
	tail := string(output.Stderr[max(0, len(output.Stderr)-tailBytes):])
	if output.ExitCode >= firstSignal {
		return output.ExitCode != ExitKilled && memoryAbort.MatchString(tail)
	}
	return output.ExitCode == 1 && slices.ContainsFunc(guest.Languages, func(l *guest.Language) bool { return l.OutOfMemory.MatchString(tail) })
}
