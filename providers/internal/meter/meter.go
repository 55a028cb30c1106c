// Package meter is the rule for time, which holds in every room. A run is charged the
// larger of its processor time, and its time by the clock less what the machine kept
// it waiting. It times out when the charge passes its limit.
//
// The waiting is found by looking at the run about a hundred times in each limit's worth
// of time. A run is asleep when none of its threads wants a processor or the disk.
// Whatever it spends neither asleep nor on a processor, it was kept waiting.
//
// The supervisors in internal/guest/sandbox apply the same rule from inside a sandbox.
package meter

import (
	"fmt"
	"time"

	"github.com/fanseal/fanseal/providers"
)

const (
	// PauseTime is how late a look must be to count as a pause of the machine.
	PauseTime = 500 * time.Millisecond
	// Overtime is how far past its limit a run may go in a sandbox whose life is budgeted.
	Overtime = 15 * time.Second
)

// A State is what a run is doing at one moment.
type State int

// The states. A run that cannot be seen counts as asleep, and so is charged by the clock.
const (
	Asleep State = iota
	Awake
	// Paused is a sandbox that was stopped from outside.
	Paused
)

// A Reading is one look at a run.
type Reading struct {
	// CPU is the processor time so far, from any fixed start.
	CPU   time.Duration
	State State
}

// A Meter measures one run. It is for one goroutine at a time.
type Meter struct {
	limit, longest time.Duration
	read           func() Reading

	start, last time.Time
	state       State
	base, cpu   time.Duration
	// unseen is the time in pauses, through which the run may or may not have slept.
	asleep, unseen time.Duration
	stopped        bool
}

// Start begins to measure a run that may take up to longest by the clock. read may be nil.
func Start(limit, longest time.Duration, read func() Reading) *Meter {
	if read == nil {
		read = func() Reading { return Reading{} }
	}
	now, first := time.Now(), read()
	return &Meter{limit: limit, longest: longest, read: read, start: now, last: now, state: first.State, base: first.CPU}
}

// Missed says that the run may have begun this long before Start, during a pause.
func (m *Meter) Missed(pause time.Duration) {
	m.start, m.unseen = m.start.Add(-pause), m.unseen+pause
}

// Interval is how often [Meter.Look] should be called.
func (m *Meter) Interval() time.Duration {
	return min(max(m.limit/100, 10*time.Millisecond), 200*time.Millisecond)
}

// Look takes a reading, and reports whether the run must be stopped.
func (m *Meter) Look() (stop bool) {
	// A sandbox's pause is accounted for when it ends, as this process's own is.
	if reading := m.read(); reading.State != Paused {
		m.advance(reading)
	}
	m.stopped = m.charge() > m.limit || time.Since(m.start) > m.longest
	return m.stopped
}

// End takes the last reading of a run that has ended by itself, and so no longer shows what it was doing.
func (m *Meter) End() {
	reading := Reading{CPU: m.read().CPU, State: m.state}
	if time.Since(m.last) > m.Interval()+PauseTime {
		reading.State = Asleep
	}
	m.advance(reading)
}

func (m *Meter) advance(reading Reading) {
	now := time.Now()
	passed, used := now.Sub(m.last), max(reading.CPU-m.base-m.cpu, 0)
	if passed > m.Interval()+PauseTime {
		if reading.State != Awake || m.state != Awake {
			m.unseen += max(passed-m.Interval()-used, 0)
		}
		passed = m.Interval()
	}
	if reading.State == Asleep {
		m.asleep += passed
	}
	m.last, m.state, m.cpu = now, reading.State, m.cpu+used
}

func (m *Meter) wall() time.Duration   { return m.last.Sub(m.start) }
func (m *Meter) charge() time.Duration { return max(m.cpu, min(m.cpu+m.asleep, m.wall()-m.unseen)) }

// CPU is the run's processor time up to the last reading.
func (m *Meter) CPU() time.Duration { return m.cpu }

// Waited is how long the machine has held the run up.
func (m *Meter) Waited() time.Duration { return max(m.wall()-m.charge(), 0) }

// Verdict reports whether the run timed out. The fault is for one that the machine left undecided.
func (m *Meter) Verdict() (timedOut bool, fault *providers.FaultError) {
	wall := time.Since(m.start)
	switch {
	case m.charge() > m.limit:
		return true, nil
	// Overtime is too short for a long run to make up for the small delays of any machine.
	case m.stopped && m.charge() > wall/5*4:
		return true, nil
	case m.stopped || m.charge()+m.unseen > m.limit:
		return false, Starved(m.cpu, wall)
	}
	return false, nil
}

// Starved is the fault of a run that the machine held up.
func Starved(cpu, wall time.Duration) *providers.FaultError {
	return &providers.FaultError{Kind: providers.Broken, Ran: true, CPU: cpu, Err: fmt.Errorf(
		"the run was starved or paused, and had %v of processor time in %v: lower the room's concurrency, or free its machine",
		cpu.Round(time.Millisecond), wall.Round(time.Millisecond))}
}
