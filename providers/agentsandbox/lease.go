package agentsandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// claimLabel holds, on a pod, the UID of the claim that took it from the pool.
const claimLabel = "agents.x-k8s.io/claim-uid"

// A lease is one claim and the pod that came of it.
type lease struct {
	// name is chosen before the claim is sent, so sending it again cannot make a second.
	name  string
	began time.Time
	// term is how long after that the controller deletes the claim by itself.
	term time.Duration
	// sent is set when the claim may exist, and confirmed when it is known to have.
	sent, confirmed bool
	// pod is nil until the claim has one that is placed on a node.
	pod *pod
}

// slack is all that a run may take beside its program's time and its deletion.
func (r *room) slack() time.Duration {
	return r.times.start + boot.StartTime + boot.Grace + r.times.inquest
}

// removal is the longest from asking for a deletion until the pod is gone.
func (r *room) removal() time.Duration {
	if r.model == nil {
		return r.times.remove
	}
	return r.times.remove + r.model.gracePeriod()
}

func (r *room) overhead() time.Duration { return r.slack() + r.removal() }

// lease claims a pod, uses it and deletes it. It returns the time to bill, or a [*providers.FaultError].
func (r *room) lease(ctx context.Context, limit time.Duration, use func(context.Context, *lease) error) (time.Duration, error) {
	l, err := r.acquire(ctx, limit)
	if err != nil {
		return 0, err
	}
	term, cancel := context.WithDeadline(ctx, l.began.Add(l.term))
	defer cancel()
	if err := use(term, l); err != nil {
		return 0, r.abandon(ctx, l, err)
	}
	// A failed deletion takes nothing from the answer.
	billed, _ := r.release(ctx, l)
	return billed, nil
}

// acquire returns a lease on a pod that has passed every check, or a [*providers.FaultError].
func (r *room) acquire(ctx context.Context, limit time.Duration) (*lease, error) {
	l := &lease{name: "fanseal-" + strings.ToLower(rand.Text()), term: limit + r.slack()}
	if err := r.creates.Wait(ctx); err != nil {
		return nil, r.abandon(ctx, l, &remote.CallError{Kind: providers.Busy, Err: err})
	}
	l.began = time.Now()
	starting, cancel := context.WithTimeout(ctx, r.times.start)
	defer cancel()
	if err := r.furnish(starting, l); err != nil {
		if fault, ok := errors.AsType[*providers.FaultError](err); ok {
			// What ran was a check, and not the job.
			err = &remote.CallError{Kind: providers.Broken, Err: fault.Err}
		}
		return nil, r.abandon(ctx, l, err)
	}
	return l, nil
}

func (r *room) furnish(ctx context.Context, l *lease) error {
	if err := r.createClaim(ctx, l); err != nil {
		return err
	}
	// The controller is at work meanwhile, so this costs no time.
	policies, err := list[networkPolicy](ctx, r.cluster, networkPolicies, "")
	if err != nil {
		return err
	}
	claim, err := r.awaitClaim(ctx, l.name)
	if errors.Is(err, context.DeadlineExceeded) {
		return r.whyNotReady(ctx, l, claim)
	} else if err != nil {
		return err
	}
	// The pod takes on its claim's labels, by which policies select it, a moment later.
	if err := remote.Poll(ctx, func() (bool, error) {
		p, err := get[pod](ctx, r.cluster, pods, claim.Status.Sandbox.Name)
		if err != nil {
			return false, err
		}
		l.pod = p
		owner := p.Metadata.Labels[claimLabel]
		if owner != "" && owner != claim.Metadata.UID {
			return false, fmt.Errorf("the pod %s belongs to another claim", p.Metadata.Name)
		}
		return owner != "", nil
	}); err != nil {
		return err
	}
	if err := r.vetPod(l.pod, policies); err != nil {
		return err
	}
	return r.vouch(ctx, l.pod)
}

// whyNotReady tells a cluster with no room for the pod from one that cannot start it.
func (r *room) whyNotReady(ctx context.Context, l *lease, last *claim) error {
	if last.ready().Status == "" {
		return fmt.Errorf("nothing took up the claim within %v: check that the agent-sandbox controller runs, with --extensions", r.times.start)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.times.inquest)
	defer cancel()
	kind, said := providers.Broken, last.ready().Message
	if name := last.Status.Sandbox.Name; name != "" {
		switch p, err := get[pod](ctx, r.cluster, pods, name); {
		case err != nil: // the claim's own words will have to do
		case p.Spec.NodeName == "":
			kind, said = providers.Busy, "no node has room for it"
		default:
			l.pod = p
			if waiting := p.status().State.Waiting; waiting != nil {
				said = waiting.Reason + ": " + waiting.Message
			}
		}
	}
	return &remote.CallError{Kind: kind, Err: fmt.Errorf("no pod of the pool %s was ready within %v: %s", r.pool, r.times.start, r.cluster.clean(said))}
}

// release deletes the claim, even after ctx has ended, and returns the time to
// bill. If it fails it tells the operator, and leaves another try to Close.
func (r *room) release(ctx context.Context, l *lease) (time.Duration, error) {
	if !l.sent {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.removal())
	defer cancel()
	longest := l.term + r.removal()
	// Only a bill is worth waiting for the pod to go.
	err := r.deleteClaim(ctx, l.name, r.config.USDPerSecond > 0)
	if err != nil || !l.confirmed {
		// An unconfirmed claim may still be on its way in.
		r.strays.Store(l.name, true)
	}
	if err != nil {
		r.notice("the claim %s may still exist, and counts until the cluster ends it: %v", l.name, err)
		return longest, err
	}
	return min(time.Since(l.began), longest), nil
}

// abandon releases a lease that has failed, and returns the fault that err amounts to.
func (r *room) abandon(ctx context.Context, l *lease, err error) *providers.FaultError {
	fault, ok := errors.AsType[*providers.FaultError](err)
	if !ok {
		failure := remote.AsCallError(err)
		fault = &providers.FaultError{Kind: failure.Kind, RetryAfter: failure.RetryAfter, Err: err}
	}
	switch {
	case ctx.Err() != nil:
		fault.Kind, fault.Err = providers.Cancelled, context.Cause(ctx)
	case fault.Kind == providers.Cancelled:
		fault.Kind, fault.Err = providers.Broken, fmt.Errorf("the claim's time ran out: %w", fault.Err)
	case fault.Kind == providers.Busy && l.pod != nil:
		// A wait costs no attempt, so one that cost a pod could go on for ever.
		fault.Kind = providers.Broken
	}
	billed, _ := r.release(ctx, l) // the first failure is the one to report
	if fault.Kind == providers.Busy {
		fault.RetryAfter = cmp.Or(fault.RetryAfter, fullPause)
		return fault
	}
	fault.Billed = billed
	if l.pod != nil {
		fault.Instance = l.pod.Metadata.UID
	}
	return fault
}
