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
	// lateTime is the delay that any look may have.
	lateTime = 50 * time.Millisecond
	// sleepLooks is how many looks in a row show sleep. One can miss threads that hand work to each
	// other, as a tenth do under gVisor, and over a starved run's long life those would add up.
	sleepLooks = 3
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
	// Deserted is set for a sandbox in which no program is left.
	Deserted bool
	shells   int
}

// A Usage says where a run's time has gone.
type Usage struct {
	Wall, CPU, Asleep time.Duration
	// Unseen is the time in pauses and before late looks, through which the run may or may not have slept.
	Unseen time.Duration
	// Stopped is set if the run was stopped for its time.
	Stopped bool
}

func (u *Usage) charge() time.Duration { return max(u.CPU, min(u.CPU+u.Asleep, u.Wall-u.Unseen)) }

// Verdict reports whether the run timed out. The fault is for one that the machine left undecided.
func (u *Usage) Verdict(limit time.Duration) (timedOut bool, fault *providers.FaultError) {
	switch charge := u.charge(); {
	case charge > limit:
		return true, nil
	// Overtime is too short for a long run to make up for the small delays of any machine.
	case u.Stopped && charge >= u.Wall/5*4:
		return true, nil
	case u.Stopped || charge+u.Unseen > limit:
		return false, &providers.FaultError{Kind: providers.Broken, Ran: true, CPU: u.CPU, Err: fmt.Errorf(
			"the run was starved or paused, and had %v of processor time in %v; if this goes on, lower the room's concurrency, or free its machine",
			u.CPU.Round(time.Millisecond), u.Wall.Round(time.Millisecond))}
	}
	return false, nil
}

// A Meter measures one run. It is for one goroutine at a time.
type Meter struct {
	// Usage is as of the last reading.
	Usage
	limit, longest time.Duration
	read           func() Reading

	start time.Time
	base  time.Duration
	// state is that of the last reading that was not a pause, which was taken at seen.
	state State
	seen  time.Time
	// napLooks counts the latest readings that were all asleep, and nap is their time that is not yet charged.
	napLooks int
	nap      time.Duration
}

// Start begins to measure a run that may take up to longest by the clock. read may be nil.
func Start(limit, longest time.Duration, read func() Reading) *Meter {
	if read == nil {
		read = func() Reading { return Reading{} }
	}
	now, first := time.Now(), read()
	return &Meter{limit: limit, longest: longest, read: read, start: now, seen: now, state: first.State, base: first.CPU}
}

// Missed says that the run may have begun this long before Start, during a pause.
func (m *Meter) Missed(pause time.Duration) {
	m.start, m.Unseen = m.start.Add(-pause), m.Unseen+pause
}

// Interval is how often [Meter.Look] should be called.
func (m *Meter) Interval() time.Duration {
	return min(max(m.limit/100, 10*time.Millisecond), 200*time.Millisecond)
}

// Look takes a reading, and reports whether the run must be stopped.
func (m *Meter) Look() (stop bool) {
	// A sandbox's pause is accounted for when it ends, as this process's own is.
	if reading := m.read(); reading.State != Paused || time.Since(m.start) > m.longest {
		m.advance(reading)
	}
	m.Stopped = m.charge() > m.limit || m.Wall > m.longest
	return m.Stopped
}

// End takes the last reading of a run that has ended by itself, and so no longer shows what it was doing.
func (m *Meter) End() {
	reading := Reading{CPU: m.read().CPU, State: m.state}
	if time.Since(m.seen) > m.late() {
		reading.State = Paused
	}
	m.advance(reading)
	m.Unseen += m.nap // it ended before enough looks could tell
}

func (m *Meter) late() time.Duration { return 2*m.Interval() + lateTime }

func (m *Meter) advance(reading Reading) {
	now := time.Now()
	passed, used := now.Sub(m.seen), max(reading.CPU-m.base-m.CPU, 0)
	// A late look says little about the time before it, unless the run has plainly gone on as it was.
	slept := reading.State == Asleep && m.state == Asleep && passed < m.Interval()+PauseTime
	if passed > m.late() && !slept {
		if reading.State != Awake || m.state != Awake {
			m.Unseen += max(passed-m.Interval()-used, 0)
		}
		passed = m.Interval()
	}
	if m.napLooks, m.nap = m.napLooks+1, m.nap+passed; reading.State != Asleep {
		m.napLooks, m.nap = 0, 0
	} else if m.napLooks >= sleepLooks {
		m.Asleep, m.nap = m.Asleep+m.nap, 0
	}
	m.seen, m.state, m.Wall, m.CPU = now, reading.State, now.Sub(m.start), m.CPU+used
}
