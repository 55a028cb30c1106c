package agentsandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// claimLabel holds, on a pod, the UID of the SandboxClaim that took it from the pool.
const claimLabel = "agents.x-k8s.io/claim-uid"

// A sandbox is one SandboxClaim and its pod. Name is the SandboxClaim's, and ID the pod's.
type sandbox struct {
	lifecycle.Details
	*backend
	options boot.Options
	pod     *pod
	// driver is the shell of a session, or the init of a lasting one.
	driver *process
	// keeper is set in a kept pod once it has had a job.
	keeper *boot.Keeper
	kept   bool
}

func (b *backend) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	s := &sandbox{backend: b, options: order.Options, kept: order.Kept > 0}
	s.Name = "fanseal-" + strings.ToLower(rand.Text())
	mayExist, err := s.createClaim(ctx, order.StartTime+order.Kept+order.Limit+b.room.Slack)
	if err == nil {
		err = s.awaitPod(ctx)
	}
	if fault, ok := errors.AsType[*providers.FaultError](err); ok {
		// What ran was a check, and not the job.
		err = &remote.CallError{Kind: providers.Broken, Err: errors.New(fault.Error())}
	} else if failure := remote.AsCallError(err); failure.Kind == providers.Busy {
		failure.RetryAfter = cmp.Or(failure.RetryAfter, fullPause)
	}
	if !mayExist {
		return nil, err
	}
	if err == nil && order.Lasting {
		s.startLasting(context.WithoutCancel(ctx), order)
	} else if err == nil && order.Workdir != "" {
		s.startShell(context.WithoutCancel(ctx), order)
	}
	return s, err
}

// awaitPod returns once the SandboxClaim has a pod that has passed every check.
func (s *sandbox) awaitPod(ctx context.Context) error {
	// The controller is at work meanwhile, so this costs no time.
	policies, err := list[networkPolicy](ctx, s.cluster, networkPolicies, "")
	if err != nil {
		return err
	}
	claim, err := s.cluster.awaitClaim(ctx, s.Name)
	if errors.Is(err, context.DeadlineExceeded) {
		return s.whyNotReady(ctx, claim)
	} else if err != nil {
		return err
	}
	// Policies select the pod by its SandboxClaim's labels, which it gets a moment later.
	if err := remote.Poll(ctx, func() (bool, error) {
		p, err := get[pod](ctx, s.cluster, pods, claim.Status.Sandbox.Name)
		if err != nil {
			return false, err
		}
		s.pod, s.ID = p, string(p.Metadata.UID)
		owner := p.Metadata.Labels[claimLabel]
		if owner != "" && owner != string(claim.Metadata.UID) {
			return false, fmt.Errorf("the pod %s belongs to another claim", p.Metadata.Name)
		}
		return owner != "", nil
	}); err != nil {
		return err
	}
	if err := s.checkPod(s.pod, policies); err != nil {
		return err
	}
	// What a handler means, and whether policies are enforced, is up to each node. Open probes the first pod.
	if _, probed := s.probed.Load(s.pod.Spec.NodeName); !probed && s.first != nil {
		_, err = s.lookInside(ctx)
	}
	return err
}

// whyNotReady tells a cluster with no room for the pod from one that cannot start it.
func (s *sandbox) whyNotReady(ctx context.Context, last *sandboxClaim) error {
	if last.ready().Status == "" {
		return fmt.Errorf("nothing took up the claim within %v: check that the agent-sandbox controller runs, with --extensions", startTime)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnoseTime)
	defer cancel()
	kind, said := providers.Broken, last.ready().Message
	if name := last.Status.Sandbox.Name; name != "" {
		switch p, err := get[pod](ctx, s.cluster, pods, name); {
		case err != nil: // the SandboxClaim's message will have to do
		case p.Spec.NodeName == "":
			kind, said = providers.Busy, "no node has room for it"
		default:
			s.pod, s.ID = p, string(p.Metadata.UID)
			if waiting := p.status().State.Waiting; waiting != nil {
				said = waiting.Reason + ": " + waiting.Message
			}
		}
	}
	return &remote.CallError{Kind: kind, Err: fmt.Errorf("no pod of the pool %s was ready within %v: %s", s.pool, startTime, s.cluster.login.Load().secrets().Clean(said))}
}

func (s *sandbox) Destroy(ctx context.Context) error {
	if s.driver != nil {
		s.driver.Stop()
	}
	// A bill runs until the pod is gone, so a priced room waits for that.
	return s.cluster.deleteClaim(ctx, s.Name, s.room.Config.USDPerSecond > 0)
}
