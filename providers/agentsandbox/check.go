package agentsandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fanseal/fanseal/providers/internal/remote"
)

func (b *backend) checkTemplate(ctx context.Context, name string) error {
	template, err := get[template](ctx, b.cluster, templates, name)
	if err != nil {
		return err
	}
	if flaw := template.flaw(); flaw != "" {
		return remote.Unusable("the template %s %s", name, flaw)
	}
	return nil
}

func (t *template) flaw() string {
	// Under Unmanaged the namespace's own policies decide, and each pod is checked against those.
	managed, rules := t.Spec.NetworkPolicyManagement != "Unmanaged", t.Spec.NetworkPolicy
	switch {
	case managed && (rules == nil || len(rules.Ingress)+len(rules.Egress) > 0):
		return "leaves the network open: give it networkPolicy: {ingress: [], egress: []}"
	case len(t.Spec.VolumeClaimTemplates) > 0:
		return "has volumeClaimTemplates: use an emptyDir, which ends with its pod"
	}
	return t.Spec.PodTemplate.Spec.flaw()
}

// harmlessVolumeKeys are a volume's name, and the kinds that hold no secret and that no other pod can write.
var harmlessVolumeKeys = []string{"name", "emptyDir", "configMap", "downwardAPI", "image"}

// flaw says why a stranger's program may not run in such a pod, or returns "".
func (s *podSpec) flaw() string {
	switch {
	case s.HostNetwork || s.HostPID || s.HostIPC:
		return "shares a namespace with its node: remove hostNetwork, hostPID and hostIPC"
	case orZero(s.AutomountServiceAccountToken):
		return "mounts a service-account token: set automountServiceAccountToken: false"
	case len(s.Containers) != 1 || len(s.EphemeralContainers) > 0:
		return fmt.Sprintf("has %d containers: keep one, and turn off sidecar injection", len(s.Containers)+len(s.EphemeralContainers))
	case s.Containers[0].Resources.Limits.Memory().IsZero():
		return "has no memory limit: set resources.limits.memory"
	}
	for _, volume := range s.Volumes {
		for _, kind := range slices.Sorted(maps.Keys(volume)) {
			if !slices.Contains(harmlessVolumeKeys, kind) {
				return fmt.Sprintf("mounts a %.40s volume: use only %s", kind, strings.Join(harmlessVolumeKeys[1:], ", "))
			}
		}
	}
	for _, container := range slices.Concat(s.Containers, s.InitContainers) {
		if flaw := containerFlaw(&container); flaw != "" {
			return flaw
		}
	}
	return ""
}

func containerFlaw(c *corev1.Container) string {
	secretVariable := func(variable corev1.EnvVar) bool { return orZero(variable.ValueFrom).SecretKeyRef != nil }
	secretSource := func(source corev1.EnvFromSource) bool { return source.SecretRef != nil }
	switch security := orZero(c.SecurityContext); {
	case orZero(security.Privileged) || len(orZero(security.Capabilities).Add) > 0 || orZero(security.ProcMount) == corev1.UnmaskedProcMount:
		return "is privileged: remove privileged, capabilities.add and procMount"
	case slices.ContainsFunc(c.Env, secretVariable) || slices.ContainsFunc(c.EnvFrom, secretSource):
		return "puts a Secret in the environment, where programs could read it: remove it"
	}
	return ""
}

// checkPod checks the pod as it really is: admission may have changed it, and so may a later template.
func (b *backend) checkPod(p *pod, policies []networkPolicy) error {
	flaw := cmp.Or(p.Spec.flaw(), networkFlaw(p.Metadata.Labels, policies))
	switch {
	case flaw != "":
		return remote.Unusable("the pod %s %s", p.Metadata.Name, flaw)
	case p.imageDigest() == "":
		return fmt.Errorf("the kubelet names no image digest for the pod %s", p.Metadata.Name)
	case b.first != nil && p.fingerprint() != b.first.fingerprint():
		return remote.Unusable("the room was opened on pods with %q and %s has %q: open it again", b.first.fingerprint(), p.Metadata.Name, p.fingerprint())
	}
	return nil
}

// networkFlaw applies the rule of NetworkPolicy: a direction is closed once some
// policy that selects the pod governs it, except for all that any of them allows.
func networkFlaw(podLabels labels.Set, policies []networkPolicy) string {
	governed := map[string]bool{}
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil {
			return fmt.Sprintf("may be under the NetworkPolicy %s, whose selector cannot be read: mend it", policy.Metadata.Name)
		}
		if !selector.Matches(podLabels) {
			continue
		}
		rules := map[string]int{"Ingress": len(policy.Spec.Ingress), "Egress": len(policy.Spec.Egress)}
		for _, direction := range policy.Spec.PolicyTypes {
			if rules[direction] > 0 {
				return fmt.Sprintf("has its network opened by the NetworkPolicy %s: make that select other pods", policy.Metadata.Name)
			}
			governed[direction] = true
		}
	}
	if !governed["Ingress"] || !governed["Egress"] {
		return "has its network open, since no NetworkPolicy denies both ingress and egress: add the one in deploy/agentsandbox/namespace.yaml"
	}
	return ""
}

// fingerprint is what all of a room's pods must share, since its traits are taken from the first.
func (p *pod) fingerprint() string {
	return fmt.Sprintf("image=%s class=%s grace=%v %s", p.container().Image, p.class(), p.gracePeriod(), p.confinement())
}

func (p *pod) confinement() string {
	shared, own, limits := orZero(p.Spec.SecurityContext), orZero(p.container().SecurityContext), p.container().Resources.Limits
	root, user, capabilities, cpu := "writable", "image", "default", "unlimited"
	if !p.writableRoot() {
		root = "read-only"
	}
	if id := cmp.Or(own.RunAsUser, shared.RunAsUser); id != nil {
		user = strconv.FormatInt(*id, 10)
	}
	if slices.Contains(orZero(own.Capabilities).Drop, "ALL") {
		capabilities = "none"
	}
	if !limits.Cpu().IsZero() {
		cpu = limits.Cpu().String()
	}
	return fmt.Sprintf("root=%s user=%s capabilities=%s seccomp=%s memory=%s cpu=%s",
		root, user, capabilities, cmp.Or(orZero(own.SeccompProfile).Type, orZero(shared.SeccompProfile).Type, "unset"), limits.Memory(), cpu)
}
