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
	// faultsBeforeRest is how many faults in a row mark a room as failing.
	faultsBeforeRest = 3
	firstRest        = 250 * time.Millisecond
	longestRest      = 8 * time.Second
	suspectRest      = time.Minute
	// longestWait bounds the wait that a full provider may ask for.
	longestWait = 5 * time.Minute
)

// A room is the harness's view of one room.
type room struct {
	// about is the description under which it was admitted, and offered its workers' latest.
	about, offered record.Room
	// index is the room's place in the tally, or -1 if it was never admitted.
	index   int
	slots   int
	workers []WorkerID
	// A live room is admitted and has slots.
	admitted, live bool
	// After a paid room's first crash, its tasks reserve money for retests.
	retests bool

	// load counts its unfinished assignments, and placed all that it has had.
	load, placed int
	// meanTime and meanBytes are moving averages over its tasks.
	meanTime  time.Duration
	meanBytes int

	faultsInARow int
	// The room gets no new task before restUntil. restReason is its latest fault's message.
	restUntil  time.Time
	restReason string
	// Until suspectUntil it gets only the copies that no other room can give.
	suspectUntil time.Time
}

// failing reports whether the room keeps faulting. It is then rested, and tried with one task at a time.
func (r *room) failing() bool { return r.faultsInARow >= faultsBeforeRest }

// idlerThan compares loads per slot. A tie goes to the room that has had fewer tasks.
// Otherwise, of several rooms idling behind a slower one, the first would get most of the work.
func (r *room) idlerThan(other *room) bool {
	return cmp.Or(cmp.Compare(r.load*other.slots, other.load*r.slots), cmp.Compare(r.placed*other.slots, other.placed*r.slots)) < 0
}

// window is how many assignments the room should hold: one for each slot, plus as many
// as it finishes in the queue's lead time. Equal rooms therefore get equal shares,
// and a slow room never holds work that a fast one could do.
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

// answered updates the averages, and ends any series of faults.
func (r *room) answered(took time.Duration, bytes int) {
	// Records count whole milliseconds, and a task is never without overhead.
	took, bytes = took+100*time.Microsecond, bytes+1024
	if r.meanTime == 0 {
		r.meanTime, r.meanBytes = took, bytes
	}
	r.meanTime += (took - r.meanTime) / 16
	r.meanBytes += (bytes - r.meanBytes) / 16
	r.faultsInARow = 0
}

// addFault counts a fault. Those that arrive during a rest are from tasks sent earlier, and do not lengthen it.
func (r *room) addFault(now time.Time, reason string) {
	r.restReason = reason
	if r.failing() && now.Before(r.restUntil) {
		return
	}
	if r.faultsInARow++; r.failing() {
		r.restUntil = now.Add(min(firstRest<<min(r.faultsInARow-faultsBeforeRest, 10), longestRest))
	}
}

// restWhileFull rests the room for as long as its full provider asked.
func (r *room) restWhileFull(now time.Time, askedMS int64, reason string) {
	asked := time.Duration(min(askedMS, longestWait.Milliseconds())) * time.Millisecond
	if asked <= 0 {
		asked = time.Second
	}
	r.restUntil, r.restReason, r.faultsInARow = now.Add(asked), reason, 0
}
