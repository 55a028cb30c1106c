package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/providers"
)

// An instance is one sandbox, from the moment it is wanted until it is destroyed.
type instance struct {
	order Order
	// expiry is set on one that waits for a job.
	expiry *time.Timer
	// A kept one counts its runs and what they were billed, and takes none from keptUntil.
	runs      int
	billed    time.Duration
	keptUntil time.Time

	// created is closed once the rest is set.
	created chan struct{}
	asked   time.Time
	sandbox Sandbox
	err     error
}

// name is the provider's ID, and for a kept sandbox also the number of its latest run.
func (in *instance) name() string {
	if in.order.Kept > 0 && in.runs > 0 {
		return fmt.Sprintf("%s/%d", in.sandbox.details().ID, in.runs)
	}
	return in.sandbox.details().ID
}

// start creates a sandbox in the background.
func (r *Room) start(ctx context.Context, order Order) *instance {
	order.StartTime = cmp.Or(order.StartTime, r.StartTime)
	in := &instance{order: order, created: make(chan struct{})}
	r.work.Go(func() {
		defer close(in.created)
		in.err = r.pace.do(ctx, r.HoldBack, func() (refused bool, err error) {
			in.asked = time.Now()
			ctx, cancel := context.WithTimeoutCause(ctx, order.StartTime, fmt.Errorf("the sandbox was not up within %v", order.StartTime))
			defer cancel()
			in.sandbox, err = r.Backend.Create(ctx, order)
			in.keptUntil = in.asked.Add(order.Kept)
			return in.sandbox == nil && err != nil, err
		})
	})
	return in
}

// ready waits until the sandbox has been created, or ctx ends.
func (in *instance) ready(ctx context.Context) error {
	select {
	case <-in.created:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return in.err
}

// acquire returns a new sandbox that is ready for use, or a fault in which nothing ran.
func (r *Room) acquire(ctx context.Context, order Order) (*instance, error) {
	in := r.start(ctx, order)
	err := in.ready(ctx)
	if err == nil {
		return in, nil
	}
	fault := r.fault(ctx, err)
	if r.Local {
		r.discard(in)
		return nil, fault
	}
	if <-in.created; in.sandbox != nil {
		r.finish(in, fault)
	}
	return nil, fault
}

// finish destroys a sandbox and returns the time to bill. It adds the bill to the fault, if there is one.
func (r *Room) finish(in *instance, fault *providers.FaultError) (billed time.Duration) {
	details := in.sandbox.details()
	// A busy fault costs no attempt, so one that costs a sandbox could recur for ever.
	if fault != nil && fault.Kind == providers.Busy && details.ID != "" {
		fault.Kind = providers.Broken
	}
	if r.patient() {
		r.discard(in)
	} else {
		lived, _ := r.destroy(in) // a failure is reported to the operator, and the answer stands
		r.mu.Lock()
		billed = r.bill(in, lived)
		r.mu.Unlock()
	}
	if fault != nil && fault.Kind != providers.Busy {
		fault.Instance, fault.Billed = in.name(), billed
	}
	return billed
}

// discard destroys a sandbox in the background, or at once if too many are being destroyed there.
func (r *Room) discard(in *instance) {
	select {
	case r.discards <- struct{}{}:
		r.work.Go(func() {
			_, _ = r.destroy(in) // Close reports a failure
			<-r.discards
		})
	default:
		_, _ = r.destroy(in)
	}
}

// destroy returns how long the sandbox lived. A stray counts for the longest that it can live.
func (r *Room) destroy(in *instance) (lived time.Duration, err error) {
	if <-in.created; in.sandbox == nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.DestroyTime)
	defer cancel()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lived += lived
	}()
	began := time.Now()
	err = in.sandbox.Destroy(ctx)
	r.mu.Lock()
	if err == nil {
		r.slowestDestroy = max(r.slowestDestroy, time.Since(began))
	} else if r.Local && in.order.Workdir == "" { // a session's own Close reports it
		r.lastFailure = err
	}
	r.mu.Unlock()
	if r.Local {
		return time.Since(in.asked), err
	}
	details, longest := in.sandbox.details(), r.longest(in.order)
	if err != nil || details.Unconfirmed {
		r.strays.Store(details.Name, in.asked.Add(longest))
	}
	if err != nil {
		r.Notice(r.StrayNotice, details.Name, err)
		return longest, err
	}
	return min(time.Since(in.asked), longest), nil
}

// longest bounds the life of a sandbox.
func (r *Room) longest(order Order) time.Duration {
	return order.StartTime + order.Kept + order.Limit + r.Slack + r.DestroyTime
}

// fault turns a backend's error into the fault that the caller gets. ctx is the caller's.
func (r *Room) fault(ctx context.Context, err error) *providers.FaultError {
	fault, ok := errors.AsType[*providers.FaultError](err)
	if !ok {
		fault = &providers.FaultError{Err: err}
		fault.Kind, fault.RetryAfter = classify(err)
	}
	if ctx.Err() != nil {
		fault.Kind, fault.Err = providers.Cancelled, context.Cause(ctx)
	} else if fault.Kind == providers.Cancelled {
		fault.Kind = providers.Broken // one of the room's own deadlines has passed
	}
	fault.Err = r.Cleaned(fault.Err)
	return fault
}

func classify(err error) (kind providers.FaultKind, retryAfter time.Duration) {
	if failure, ok := errors.AsType[Failure](err); ok {
		return failure.Fault()
	}
	return providers.Broken, 0
}
