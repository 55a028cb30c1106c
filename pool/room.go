package pool

import (
	"cmp"
	"time"

	"github.com/fanseal/fanseal/record"
)

const (
	maxSlots = 10_000
	// maxQueuedBytes bounds what a room's queued tasks and their answers put in the queue.
	maxQueuedBytes = 2 << 20
	// maxQueuedPerSlot bounds how far ahead of a fast room the harness works.
	maxQueuedPerSlot = 64
	// strikesToRest is how many faults in a row put a room on probation.
	strikesToRest = 3
	firstRest     = 250 * time.Millisecond
	longestRest   = 8 * time.Second
	// longestWait bounds what a full provider may ask for.
	longestWait = 5 * time.Minute
)

// A room is the harness's view of one room.
type room struct {
	about record.Room
	// index is the room's place in the tally, or -1 if it was never let in.
	index   int
	slots   int
	workers []WorkerID
	// A live room is admitted and has slots.
	admitted, live bool

	// load counts its assignments that are out, and placed all that it has had.
	load, placed int
	// meanTime and meanBytes follow its recent tasks.
	meanTime  time.Duration
	meanBytes int

	strikes   int
	restUntil time.Time
	trouble   string
}

// failing reports whether the room is on probation: rested, then tried with one task at a time.
func (r *room) failing() bool { return r.strikes >= strikesToRest }

// idlerThan compares loads per slot. A tie goes to the room that has had less, or
// the first of several that wait on a slower room would take most of their work.
func (r *room) idlerThan(other *room) bool {
	return cmp.Or(cmp.Compare(r.load*other.slots, other.load*r.slots), cmp.Compare(r.placed*other.slots, other.placed*r.slots)) < 0
}

// window is how many assignments the room should hold: one a slot, and enough
// more to cover the queue's lead at the room's own pace. Equal rooms so get equal
// shares, and a slow room never sits on work that a fast one could do.
func (r *room) window(lead time.Duration) int {
	switch {
	case r.failing():
		return 1
	case r.about.Paid():
		return r.slots
	case r.meanTime == 0:
		return r.slots + 1
	}
	ahead := min(int(time.Duration(r.slots)*lead/r.meanTime), maxQueuedPerSlot*r.slots, maxQueuedBytes/r.meanBytes)
	return r.slots + ahead + 1
}

func (r *room) answered(took time.Duration, bytes int) {
	// Records count whole milliseconds, and a task is never without overhead.
	took, bytes = took+100*time.Microsecond, bytes+1024
	if r.meanTime == 0 {
		r.meanTime, r.meanBytes = took, bytes
	}
	r.meanTime += (took - r.meanTime) / 16
	r.meanBytes += (bytes - r.meanBytes) / 16
	r.strikes = 0
}

// strike counts a fault. Those that arrive during a rest are the same trouble, and do not lengthen it.
func (r *room) strike(now time.Time, trouble string) {
	r.trouble = trouble
	if r.failing() && now.Before(r.restUntil) {
		return
	}
	if r.strikes++; r.failing() {
		r.restUntil = now.Add(min(firstRest<<min(r.strikes-strikesToRest, 10), longestRest))
	}
}

// wait leaves a full provider alone for as long as it asked.
func (r *room) wait(now time.Time, askedMS int64, trouble string) {
	asked := time.Duration(min(askedMS, longestWait.Milliseconds())) * time.Millisecond
	if asked <= 0 {
		asked = time.Second
	}
	r.restUntil, r.trouble, r.strikes = now.Add(asked), trouble, 0
}
