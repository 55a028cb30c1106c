package boot

import (
	"context"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers/internal/meter"
)

// longest is the most that the job may take by the clock.
func (l *Launch) longest() time.Duration {
	if l.options.Patient {
		return guest.LongestWall(l.request.Timeout())
	}
	return l.request.Timeout() + meter.Overtime
}

// Wait returns when the program has ended, gone over its time or output limit or
// failed to start, when gone is closed, or when ctx ends. Call it as the payload
// is sent. A provider that gets all the output at once skips it.
// look, which may be nil, shows the sandbox from outside. A supervisor needs none.
func (l *Launch) Wait(ctx context.Context, gone <-chan struct{}, look func() meter.Reading) {
	tick := time.NewTicker(meter.PauseTime / 2)
	defer tick.Stop()
	// next waits for a tick, and returns false if anything else happens first.
	next := func(started <-chan struct{}) bool {
		select {
		case <-tick.C:
			return true
		case <-started:
		case <-l.done:
		case <-gone:
		case <-ctx.Done():
		}
		return false
	}
	// The program may start, and even end, while this process is paused.
	var missed time.Duration
	for waited, ticked := time.Duration(0), true; ticked; {
		before := time.Now()
		ticked = next(l.started)
		if took := time.Since(before); took > meter.PauseTime {
			missed = took
		} else if waited += took; waited > StartTime {
			return
		} else if ticked {
			missed = 0
		}
	}

	if l.server != nil {
		defer l.settle(ctx, gone)
		if took, over := l.runUnwatched(ctx, gone); took > meter.PauseTime {
			missed += took
		} else if over && missed == 0 {
			return
		}
	}

	limit, longest := l.request.Timeout(), l.longest()
	if !l.options.ShellParent {
		// This only bounds the wait for a supervisor that has gone silent.
		limit, longest, look = longest+Grace, longest+2*Grace, nil
	}
	clock := meter.Start(limit, longest, look)
	clock.Missed(missed)
	tick.Reset(clock.Interval())
	for !clock.Stopped && next(nil) {
		clock.Look()
	}
	if !clock.Stopped {
		clock.End()
	} else if look != nil && look().Deserted {
		// The program is over, and whatever should have said so was killed.
		clock.Stopped, clock.Asleep = false, 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.options.ShellParent {
		l.usage = clock.Usage
	}
}
