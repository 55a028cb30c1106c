package boot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

const (
	// ExitKilled is the exit code recorded for a program that was stopped, unless that was for its time.
	ExitKilled   = 137
	exitTimedOut = 124
	// exitTerminated is the code of a program whose sandbox was asked to stop.
	exitTerminated = 143
)

// InDoubt reports whether [Evidence] could change the answer: the program was
// killed, or the sandbox went down under it. Otherwise it need not be gathered.
func (l *Launch) InDoubt() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.options.ShellParent && l.usage.Stopped || l.flooded() {
		return false
	}
	return !l.reported() || l.killed()
}

func (l *Launch) flooded() bool {
	return l.stdout.kept.Truncated || l.stderr.kept.Truncated || l.stdout.files.Truncated
}

// killed reports whether the program died of a signal that anyone may have sent.
func (l *Launch) killed() bool {
	return l.why == "signal" && (l.code == ExitKilled || l.code == exitTerminated)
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
	cpu := max(l.usage.CPU, l.reaped)
	stoppedFor, fault := l.judge(ctx, evidence, doubt)
	if fault != nil {
		fault.CPU = cpu
		return providers.Answer{}, fault
	}
	output, memory := Conclude(mark.Output(l.code, l.stdout.kept, l.stderr.kept), stoppedFor)
	result := record.Result{Kind: l.request.Kind, Output: output}
	if l.request.Kind == record.KindProject {
		result = record.Result{
			Kind: l.request.Kind, Outcome: record.OutcomeCompleted,
			Steps: []record.Step{{Command: l.request.Steps[0], Output: output}},
		}
	}
	if len(l.request.Outputs) > 0 && result.Ending() == record.EndOK {
		var err error
		if result.ArtifactsTruncated = l.stdout.files.Truncated; !result.ArtifactsTruncated {
			result.Artifacts, result.ArtifactsTruncated, err = parseOutputs(l.stdout.files.Bytes, l.request, l.stdout.kept.Limit)
		}
		if err != nil {
			return providers.Answer{}, &providers.FaultError{Kind: providers.Crashed, Ran: true, CPU: cpu, Err: err}
		}
	}
	answer := providers.Answer{Result: result, Ending: result.Ending(), CPU: cpu}
	if memory {
		answer.Ending = record.EndMemory
	}
	return answer, nil
}

// judge returns the limit that the program hit, if it hit one, or why there is no answer.
func (l *Launch) judge(ctx context.Context, evidence Evidence, doubt bool) (record.Ending, *providers.FaultError) {
	started := l.stdout.began || l.stderr.began
	fault := func(kind providers.FaultKind, err error) (record.Ending, *providers.FaultError) {
		// A start mark may have been lost on its way, so only the parent's report proves that nothing ran.
		return "", &providers.FaultError{Kind: kind, Ran: started || !l.reported(), Err: err}
	}
	usage := l.usage
	usage.Stopped = usage.Stopped || l.why == "time"
	timedOut, starved := usage.Verdict(l.request.Timeout())
	switch doubt = doubt || !started; {
	case doubt && ctx.Err() != nil:
		return fault(providers.Cancelled, context.Cause(ctx))
	case l.why == "memory" || (doubt || l.server != nil) && evidence.OutOfMemory:
		return record.EndMemory, nil
	case doubt && evidence.Err != nil:
		return fault(providers.Broken, evidence.Err)
	case !started:
		said := bytes.TrimSpace(append(bytes.Clone(l.stderr.early.Bytes), l.stdout.early.Bytes...))
		return fault(providers.Broken, fmt.Errorf("the program did not start: %.400q", cmp.Or(string(said), "the sandbox said nothing")))
	case l.flooded():
		return record.EndOutputLimit, nil
	case starved != nil:
		return "", starved
	case doubt && !l.reported():
		return fault(providers.Crashed, errors.New("the sandbox went down under the program, or stopped answering"))
	case timedOut:
		return record.EndTimeout, nil
	case doubt:
		return fault(providers.Crashed, fmt.Errorf("the program was killed by signal %d, from outside or by itself", l.code-128))
	}
	return "", nil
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
		output.ExitCode, output.TimedOut = exitTimedOut, true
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
