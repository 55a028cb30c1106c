package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// paidIdleTime is how long a kept sandbox that costs money waits for its next job.
const paidIdleTime = 2 * time.Second

// runKept runs a job in a sandbox that has run only the same code, or else in a new one.
func (r *Room) runKept(ctx context.Context, order Order, work Work) (providers.Answer, error) {
	if in := r.takeKept(order); in != nil {
		answer, err := r.use(ctx, in, work)
		if err == nil {
			return answer, nil
		}
		fault := providers.AsFault(err)
		if fault.Ran || fault.Kind == providers.Cancelled {
			return answer, err
		}
		// A sandbox that died while it waited says nothing about the job or the room.
		r.owe(fault.Billed)
	}
	return r.Use(ctx, order, work)
}

// takeKept returns the waiting sandbox that last served an order like this one, or nil.
func (r *Room) takeKept(order Order) *instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropKept(func(in *instance) bool { return Closed(in.sandbox.details().Gone) || !time.Now().Before(in.keptUntil) })
	for i, in := range slices.Backward(r.kept) {
		if was := &in.order; was.code == order.code && was.kind() == order.kind() && was.Limit == order.Limit && was.MemoryBytes == order.MemoryBytes {
			r.kept = slices.Delete(r.kept, i, i+1)
			in.expiry.Stop()
			return in
		}
	}
	return nil
}

// keep leaves a sandbox waiting for its next job, if it may take one, and returns the time to bill.
//
// No record could account for its last wait or its removal, so each bill runs that far ahead,
// and the next starts from there. A sandbox's bills thus add up to its life.
func (r *Room) keep(in *instance, ending record.Ending) (billed time.Duration, kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wait := min(time.Until(in.keptUntil), idleTime)
	if r.Config.USDPerSecond > 0 {
		wait = min(wait, paidIdleTime)
	}
	clean := in.sandbox.details().Reusable && (ending == record.EndOK || ending == record.EndExit)
	if !clean || in.order.code.IsZero() || wait <= 0 || r.life.Err() != nil {
		return 0, false
	}
	billed = r.bill(in, time.Since(in.asked)+wait+r.slowestDestroy)
	runs := in.runs
	in.expiry = time.AfterFunc(wait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dropKept(func(other *instance) bool { return other == in && in.runs == runs })
	})
	// One more than the slots, so that a lone slot keeps both a program's and its checker's.
	if r.kept = append(r.kept, in); len(r.kept) > max(r.Config.Concurrency, 1)+1 {
		oldest := r.kept[0]
		r.dropKept(func(other *instance) bool { return other == oldest })
	}
	return billed, true
}

// dropKept destroys the unwanted waiting sandboxes in the background. The caller holds the lock.
func (r *Room) dropKept(unwanted func(*instance) bool) {
	r.kept = slices.DeleteFunc(r.kept, func(in *instance) bool {
		if !unwanted(in) {
			return false
		}
		in.expiry.Stop()
		r.work.Go(func() {
			lived, _ := r.destroy(in) // a failure is reported by Close, or to the operator
			r.owe(lived - in.billed)
		})
		return true
	})
}

// owe adds time that no bill has covered to the room's next bill for a kept sandbox.
func (r *Room) owe(unbilled time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owed += max(unbilled, 0)
}

// bill returns what is due for a sandbox that lives this long. The caller holds the lock.
func (r *Room) bill(in *instance, life time.Duration) time.Duration {
	if r.patient() {
		return 0
	} else if in.order.Kept == 0 {
		return life
	}
	// A bill of nothing would be taken for a room that cannot tell.
	due := max(life-in.billed, time.Millisecond)
	in.billed += due
	// No bill may pass what was reserved for its run.
	r.owed += due
	due = min(r.owed, r.longest(in.order))
	r.owed -= due
	return due
}
