package shell

import (
	"context"
	"errors"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

const (
	// pollTime is how often a running step's memory is measured. Every checkPolls
	// polls, the driver checks that the process that reports the step's end is alive.
	pollTime   = 25 * time.Millisecond
	checkPolls = 8
	// spareBytes is the memory of the driver and the interpreters, which is not the step's.
	spareBytes = 32 << 20
)

// runSteps adds the steps to the result, and reports whether the last ran out of memory.
func (s *session) runSteps(ctx context.Context, request *record.Request, result *record.Result) (memory bool, err error) {
	if len(request.Steps) == 0 {
		return false, nil
	}
	x := newExchange(len(request.Steps), s.spec.OutputBytes)
	s.begin(x, "run "+s.secondsLeft()+" "+posix.Quote(request.Steps...))
	var clock *meter.Meter
	sent := time.Now()
	last := 0
	for ; ; last++ {
		if err := s.await(ctx, time.Now().Add(driverTimeout), x.steps[last].begun); err != nil {
			return false, err
		}
		if last == 0 {
			clock = meter.Start(request.Timeout(), guest.LongestWall(request.Timeout()), s.look)
			if took := time.Since(sent); took > meter.PauseTime {
				clock.Missed(took)
			}
		}
		if err := s.watch(ctx, x, &x.steps[last], clock); err != nil {
			return false, err
		}
		if x.steps[last].ending != record.EndOK || last == len(x.steps)-1 {
			break
		}
		s.send("next\n")
	}
	if err := s.judgeTime(clock, request.Timeout(), &x.steps[last]); err != nil {
		return false, err
	}
	s.send("stop\n")
	if err := s.await(ctx, time.Now().Add(driverTimeout), x.finished); err != nil {
		return false, err
	}
	s.send("\n" + x.secret + "\n")

	if x.status == "memory" {
		x.steps[last].ending = record.EndMemory
	}
	for i, step := range x.steps[:last+1] {
		recorded := record.Step{Command: request.Steps[i]}
		recorded.Output, memory = boot.Conclude(mark.Output(step.code, step.output[stdout], step.output[stderr]), step.ending)
		result.Steps = append(result.Steps, recorded)
	}
	return memory, nil
}

// judgeTime applies the rule for time to a call that has reached its last step.
func (s *session) judgeTime(clock *meter.Meter, limit time.Duration, step *stepState) error {
	if step.ending == record.EndMemory || step.ending == record.EndOutputLimit {
		return nil
	}
	if !clock.Stopped {
		clock.End()
	}
	timedOut, starved := clock.Verdict(limit)
	if starved != nil {
		return starved
	}
	if !timedOut {
		return nil
	}
	// Where the two limits are the same, the lifetime began first.
	if s.outlived() {
		return context.Cause(s.life)
	}
	step.ending = record.EndTimeout
	// It may be the host that hung, and not the step.
	if s.sandbox.HostFailure != nil {
		if err := s.sandbox.HostFailure(); err != nil {
			return &providers.FaultError{Kind: providers.Broken, Ran: true, Err: err}
		}
	}
	return nil
}

// watch waits until the step ends or must be stopped, and sets its ending.
func (s *session) watch(ctx context.Context, x *exchange, step *stepState, clock *meter.Meter) error {
	ceiling := s.spec.MemoryBytes + spareBytes
	over := func() bool {
		switch {
		case step.flooded():
			step.ending = record.EndOutputLimit
		case step.exited() && step.code == 0:
			step.ending = record.EndOK
		case step.exited():
			step.ending = record.EndExit
		case x.usedBytes > ceiling:
			step.ending = record.EndMemory
		}
		return step.ending != ""
	}
	for polls := 1; step.ending == ""; polls++ {
		err := s.await(ctx, time.Now().Add(pollTime), over)
		due := polls%max(int(clock.Interval()/pollTime), 1) == 0
		switch {
		case !errors.Is(err, errSilent):
			return err
		case due && clock.Look():
			step.ending = record.EndTimeout
		case s.sandbox.MemoryUsed != nil && s.sandbox.MemoryUsed() > ceiling:
			step.ending = record.EndMemory
		case len(s.input) > 0: // the driver is behind
		case polls%checkPolls == 0:
			s.send("check\n")
		case s.sandbox.PollMeminfo && !x.memoryAsked.Swap(true):
			s.send("measure\n")
		}
		if due && s.sandbox.Look == nil && !s.lookAsked.Swap(true) {
			s.send("look\n")
		}
	}
	return nil
}
