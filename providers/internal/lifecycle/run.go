package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
)

// Run implements [providers.Room].
func (r *Room) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	order := Order{Limit: job.Request.Timeout(), MemoryBytes: job.MemoryBytes}
	if order.LargeBytes = boot.LargeBytes(job); order.LargeBytes > 0 {
		order.LargeFiles = job.LargeFiles
	}
	if r.Keeps != nil && r.Keeps(job) {
		order.Kept, order.code = guest.KeptTime, job.Code
	}
	if err := cmp.Or(providers.Admit(r.traits, job.Needs()), r.admit(order), r.Facts.Check(job)); err != nil {
		return providers.Answer{}, err
	}
	order.Options = r.Facts.Options(r.Config, job)
	if r.patient() {
		order.Limit, order.Options.Patient = guest.LongestWall(order.Limit), true
	}
	run := func(ctx context.Context, sandbox Sandbox) (providers.Answer, error) { return sandbox.Run(ctx, job) }
	if order.Kept > 0 {
		return r.runKept(ctx, order, run)
	}
	if r.Forks != nil {
		if order.Fork = r.Forks(job, order); order.Fork != nil {
			return r.Use(ctx, order, run)
		}
	}
	if in := r.takeWarm(order); in != nil {
		if in.ready(ctx) == nil && !Closed(in.sandbox.details().Gone) {
			return r.use(ctx, in, run)
		}
		// The host may have recovered since this one failed, so try a new one.
		r.discard(in)
	}
	return r.Use(ctx, order, run)
}

// patient reports whether a sandbox's life costs nothing, so that it can wait for a busy machine.
func (r *Room) patient() bool { return r.Local && r.Config.USDPerSecond <= 0 }

func (r *Room) admit(order Order) error {
	if r.Refuses != nil {
		if reason := r.Refuses(order); reason != "" {
			return &providers.FaultError{Kind: providers.Refused, Err: errors.New("the room refuses the job: " + reason)}
		}
	}
	return nil
}

// Work is what is done in a sandbox.
type Work func(context.Context, Sandbox) (providers.Answer, error)

// Use creates a sandbox, does the work in it and destroys it. Its error is a [*providers.FaultError].
func (r *Room) Use(ctx context.Context, order Order, work Work) (providers.Answer, error) {
	in, err := r.acquire(ctx, order)
	if err != nil {
		return providers.Answer{}, err
	}
	return r.use(ctx, in, work)
}

func (r *Room) use(ctx context.Context, in *instance, work Work) (providers.Answer, error) {
	bounded, cancel := context.WithTimeoutCause(ctx, in.order.Limit+r.Slack, fmt.Errorf("no answer within %v of the time limit", r.Slack))
	defer cancel()
	in.sandbox.details().Reusable = false
	in.runs++
	answer, err := work(bounded, in.sandbox)
	if err != nil {
		// The fault is decided first, so that a cancellation while destroying does not change it.
		fault := r.fault(ctx, err)
		r.finish(in, fault)
		return providers.Answer{}, fault
	}
	answer.Instance = in.name()
	var kept bool
	if answer.Billed, kept = r.keep(in, answer.Ending); !kept {
		answer.Billed = r.finish(in, nil)
	}
	return answer, nil
}

// Closed reports whether a channel that is never sent on has been closed.
func Closed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
