package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

// linger is how long a create goes on after its caller has left: the reply is the surest way to the sandbox.
const linger = 5 * time.Second

func newName() string { return "fs-" + strings.ToLower(rand.Text()[:16]) }

// A bill says which sandbox was made, and how long it is paid for.
type bill struct {
	instance string
	billed   time.Duration
}

// A use is work in a sandbox that has passed inspection. ctx ends with the caller's, or at the work's deadline.
type use func(caller, ctx context.Context, sandbox Sandbox, evidence Inspection) error

// A tenancy is one create and whatever came of it.
type tenancy struct {
	order Order
	asked time.Time
	// sandbox is nil when the outcome of the create is unknown.
	sandbox Sandbox
}

// lease makes a sandbox, uses it and deletes it. Its error is a [*providers.FaultError].
func (r *room) lease(ctx context.Context, limit, startTime time.Duration, memoryBytes int64, work use) (bill, error) {
	t, err := r.create(ctx, limit, startTime, memoryBytes)
	if t == nil {
		return bill{}, r.fault(ctx, err)
	}
	if err == nil {
		err = r.occupy(ctx, t, limit, startTime, work)
	}
	// The fault is settled before the delete, so a cancellation during it changes nothing.
	var fault *providers.FaultError
	if err != nil {
		fault = r.fault(ctx, err)
	}
	longest := startTime + limit + runSlack + r.terms.DeleteTime
	id, gone := r.vacate(ctx, t, t.asked.Add(longest))
	b := bill{instance: id, billed: longest}
	if gone {
		b.billed = min(time.Since(t.asked), longest)
	}
	if fault == nil {
		return b, nil
	}
	if fault.Kind == providers.Busy {
		// A wait costs no attempt, so one that cost a sandbox could go on for ever.
		fault.Kind = providers.Broken
	}
	fault.Instance, fault.Billed = b.instance, b.billed
	return b, fault
}

// create returns no tenancy when it is certain that no sandbox was made.
func (r *room) create(ctx context.Context, limit, startTime time.Duration, memoryBytes int64) (*tenancy, error) {
	for deadline := r.pace.deadline(); ; {
		if err := r.pace.turn(ctx, deadline); err != nil {
			return nil, err
		}
		// Each try has a new name, since a service replays the refusal of an idempotency key.
		t := &tenancy{asked: time.Now()}
		t.order = Order{Name: newName(), Lifetime: r.terms.lifetime(limit), MemoryBytes: memoryBytes + headroomBytes}
		t.order.Labels = owner.Labels(t.asked.Add(startTime + t.order.Lifetime))
		sandbox, err := r.ask(ctx, t.order, t.asked.Add(startTime))
		switch failure := AsCallError(err); {
		case err == nil:
			t.sandbox = sandbox
			return t, nil
		case !failure.NoEffect:
			return t, err
		case failure.Kind != providers.Busy:
			return nil, err
		default:
			r.pace.holdBack(failure)
		}
	}
}

func (r *room) ask(caller context.Context, order Order, deadline time.Time) (Sandbox, error) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(caller), deadline)
	defer cancel()
	defer context.AfterFunc(caller, func() {
		sleep(ctx, linger)
		cancel()
	})()
	return r.service.Create(ctx, order)
}

func (r *room) occupy(caller context.Context, t *tenancy, limit, startTime time.Duration, work use) error {
	ctx, cancel := context.WithDeadlineCause(caller, t.asked.Add(startTime), fmt.Errorf("the sandbox was not up within %v", startTime))
	defer cancel()
	if err := awaitUp(ctx, t.sandbox); err != nil {
		return err
	}
	ctx, cancel = context.WithTimeoutCause(caller, limit+runSlack, fmt.Errorf("no answer within %v of the time limit", runSlack))
	defer cancel()
	var evidence Inspection
	if err := Repeat(ctx, func() (err error) {
		evidence, err = t.sandbox.Inspect(ctx)
		return err
	}); err != nil {
		return err
	}
	evidence.Environment, evidence.Policy = r.terms.Secrets.Clean(evidence.Environment), r.terms.Secrets.Clean(evidence.Policy)
	return work(caller, ctx, t.sandbox, evidence)
}

func awaitUp(ctx context.Context, sandbox Sandbox) error {
	return Poll(ctx, func() (up bool, err error) {
		err = Repeat(ctx, func() error {
			state, reason, err := sandbox.State(ctx)
			if err == nil && state == Down {
				return fmt.Errorf("the sandbox did not start: %s", reason)
			}
			up = err == nil && state == Up
			return err
		})
		return up, err
	})
}

// vacate deletes the tenancy's sandbox, and reports whether it is known to be gone.
// If not, the sweeps look for it until the given time.
func (r *room) vacate(caller context.Context, t *tenancy, until time.Time) (id string, gone bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), r.terms.DeleteTime)
	defer cancel()
	var err error
	target := Listed{Name: t.order.Name}
	if t.sandbox != nil {
		target.ID = t.sandbox.ID()
	} else {
		target, err = r.find(ctx, t.order.Name)
	}
	if err == nil {
		err = r.delete(ctx, target)
	}
	if err != nil {
		r.addStray(t.order.Name, until)
		r.notice("the sandbox %s may still exist; it counts for its longest life, and will be looked for again: %v", t.order.Name, err)
	}
	return target.ID, err == nil
}

// fault turns any error of a lease into what the caller is promised.
func (r *room) fault(ctx context.Context, err error) *providers.FaultError {
	fault, ok := errors.AsType[*providers.FaultError](err)
	if !ok {
		failure := AsCallError(err)
		fault = &providers.FaultError{Kind: failure.Kind, RetryAfter: failure.RetryAfter, Err: err}
		if ctx.Err() != nil {
			fault.Kind, fault.Err = providers.Cancelled, context.Cause(ctx)
		}
	}
	fault.Err = r.cleaned(fault.Err)
	return fault
}
