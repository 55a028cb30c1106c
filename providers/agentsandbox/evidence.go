package agentsandbox

import (
	"context"
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

// A runtime is what a pod's RuntimeClass claims.
type runtime struct {
	handler string
	tier    record.Tier
}

// probe claims the room's first pod, which runs nothing but the checks.
func (r *room) probe(ctx context.Context) error {
	_, err := r.lease(ctx, 0, func(ctx context.Context, l *lease) (err error) {
		if r.runtime, err = r.runtimeOf(ctx, l.pod); err != nil {
			return err
		}
		if r.facts, err = r.lookInside(ctx, l.pod); err == nil {
			r.model = l.pod
		}
		return err
	})
	return err
}

func (r *room) runtimeOf(ctx context.Context, p *pod) (runtime, error) {
	if p.Spec.RuntimeClassName == "" {
		return runtime{handler: "default", tier: record.Container}, nil
	}
	class, err := get[runtimeClass](ctx, r.cluster, runtimeClasses, p.Spec.RuntimeClassName)
	if err != nil {
		return runtime{}, err
	}
	claimed := runtime{handler: class.Handler, tier: record.Container}
	switch family, _, _ := strings.Cut(class.Handler, "-"); family {
	case "runsc", "gvisor":
		claimed.tier = record.Kernel
	case "kata":
		claimed.tier = record.VM
	}
	return claimed, nil
}

// vouch looks inside the first pod on each node, since a handler's meaning and
// the enforcement of policies are both up to the node.
func (r *room) vouch(ctx context.Context, p *pod) error {
	if _, known := r.vouched.Load(p.Spec.NodeName); known || r.model == nil {
		return nil
	}
	_, err := r.lookInside(ctx, p)
	return err
}

func (r *room) lookInside(ctx context.Context, p *pod) (boot.Facts, error) {
	facts, err := boot.Probe(ctx, func(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
		return r.execute(ctx, p, options, job)
	})
	if err == nil {
		err = r.checkKernel(ctx, p, facts)
	}
	if err == nil {
		err = r.checkNetwork(ctx, p, facts)
	}
	if err == nil {
		r.vouched.Store(p.Spec.NodeName, true)
	}
	return facts, err
}

func (r *room) checkKernel(ctx context.Context, p *pod, facts boot.Facts) error {
	var seen string
	switch tier := r.runtime.tier; {
	case tier == record.Kernel && !facts.GVisor():
		seen = "the kernel is not gVisor"
	case tier == record.VM && facts.GVisor():
		seen = "the kernel is gVisor"
	case tier == record.VM:
		node, err := get[node](ctx, r.cluster, nodes, p.Spec.NodeName)
		if err != nil {
			return err
		}
		if host := node.Status.NodeInfo.BootID; host == "" || facts.BootID == "" || strings.EqualFold(host, facts.BootID) {
			seen = "no boot ID sets its kernel apart from the node's"
		}
	}
	if seen == "" {
		return nil
	}
	return remote.Unusable("the RuntimeClass %s names the handler %s, but inside the pod %s %s: check the runtimes of the node %s",
		p.Spec.RuntimeClassName, r.runtime.handler, p.Metadata.Name, seen, p.Spec.NodeName)
}

// checkNetwork catches a cluster that stores policies and ignores them. The pod
// tries the one address that every cluster gives it: the cluster's own API service.
func (r *room) checkNetwork(ctx context.Context, p *pod, facts boot.Facts) error {
	language := facts.FirstLanguage()
	if language == nil {
		return nil
	}
	job := boot.ScriptJob(language.Name, providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 4 << 10}, language.Script("reach"))
	answer, err := r.execute(ctx, p, boot.Options{Language: language.Name}, job)
	switch output := answer.Result.Last(); {
	case err != nil:
		return err
	case output.Stdout == "open\n":
		return remote.Unusable("the pod %s reaches the API server although its policies deny it: use a network plugin that enforces NetworkPolicy on the node %s",
			p.Metadata.Name, p.Spec.NodeName)
	case output.Stdout != "closed\n":
		return fmt.Errorf("the network check in the pod %s ended with %s: %.300q", p.Metadata.Name, answer.Ending, output.Stderr)
	}
	return nil
}

func (r *room) policy() string {
	network := "denied"
	if r.facts.FirstLanguage() == nil {
		network = "denied-by-policy-only"
	}
	return fmt.Sprintf("handler=%s network=%s %s", r.runtime.handler, network, r.model.confinement())
}
