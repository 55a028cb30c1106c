package agentsandbox

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

// handlerTiers says what a handler promises, by the part of its name before any hyphen.
var handlerTiers = map[string]record.Tier{"runsc": record.Kernel, "gvisor": record.Kernel, "kata": record.VM}

// probe looks into the room's first pod, which runs nothing but the checks.
func (b *backend) probe(ctx context.Context, made lifecycle.Sandbox) (facts boot.Facts, err error) {
	s := made.(*sandbox)
	b.handler, b.tier = "default", record.Container
	if name := s.pod.class(); name != "" {
		class, err := get[struct{ Handler string }](ctx, b.cluster, runtimeClasses, name)
		if err != nil {
			return facts, err
		}
		family, _, _ := strings.Cut(class.Handler, "-")
		b.handler, b.tier = class.Handler, cmp.Or(handlerTiers[family], record.Container)
	}
	if facts, err = s.lookInside(ctx); err == nil {
		b.first, b.room.DestroyTime = s.pod, deleteTime+s.pod.gracePeriod()
	}
	return facts, err
}

// lookInside probes the pod, and checks that its kernel and network are as the cluster says.
func (s *sandbox) lookInside(ctx context.Context) (boot.Facts, error) {
	facts, err := boot.Probe(ctx, s.execute)
	if err == nil {
		err = s.checkKernel(ctx, s.pod, facts)
	}
	if err == nil {
		err = s.checkNetwork(ctx, facts)
	}
	if err == nil {
		s.probed.Store(s.pod.Spec.NodeName, true)
	}
	return facts, err
}

func (b *backend) checkKernel(ctx context.Context, p *pod, facts boot.Facts) error {
	var seen string
	switch tier := b.tier; {
	case tier == record.Kernel && !facts.GVisor():
		seen = "the kernel is not gVisor"
	case tier == record.VM && facts.GVisor():
		seen = "the kernel is gVisor"
	case tier == record.VM:
		node, err := get[corev1.Node](ctx, b.cluster, nodes, p.Spec.NodeName)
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
		p.class(), b.handler, p.Metadata.Name, seen, p.Spec.NodeName)
}

// checkNetwork catches a cluster that stores policies and ignores them. The pod
// tries the one address that every cluster gives it: the cluster's own API service.
func (s *sandbox) checkNetwork(ctx context.Context, facts boot.Facts) error {
	p, language := s.pod, facts.FirstLanguage()
	if language == nil {
		return nil
	}
	job := boot.ScriptJob(language.Name, providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 4 << 10}, language.Script("reach"))
	answer, err := s.execute(ctx, boot.Options{Language: language.Name}, job)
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

func (b *backend) policy() string {
	network := "denied"
	if b.room.Facts.FirstLanguage() == nil {
		network = "denied-by-policy-only"
	}
	return fmt.Sprintf("handler=%s network=%s %s", b.handler, network, b.first.confinement())
}
