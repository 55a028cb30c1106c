package agentsandbox

import (
	"cmp"
	"encoding/json"
	"math"
	"path"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Exec links the core API in any case. The other kinds are declared here, with only the
// fields that the room reads, since each API would add to every command's start-up time.

type warmPool struct {
	Metadata metav1.ObjectMeta
	Spec     struct{ SandboxTemplateRef struct{ Name string } }
}

type template struct {
	Spec struct {
		NetworkPolicyManagement string
		NetworkPolicy           *networkRules
		VolumeClaimTemplates    []struct{}
		PodTemplate             struct{ Spec podSpec }
	}
}

// networkRules are what a policy allows. With none, it denies everything.
type networkRules struct{ Ingress, Egress []struct{} }

type networkPolicy struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		networkRules
		PodSelector metav1.LabelSelector
		PolicyTypes []string
	}
}

type sandboxClaim struct {
	Metadata metav1.ObjectMeta
	Status   struct {
		Conditions []metav1.Condition
		Sandbox    struct{ Name string }
	}
}

func (c *sandboxClaim) ready() metav1.Condition {
	return orZero(meta.FindStatusCondition(c.Status.Conditions, "Ready"))
}

type pod struct {
	Metadata metav1.ObjectMeta
	Spec     podSpec
	Status   corev1.PodStatus
}

type podSpec struct {
	corev1.PodSpec
	// Volumes have a name, and one more key for their kind, which may be newer than corev1.
	Volumes []map[string]json.RawMessage `json:"volumes"`
}

// orZero reads an optional field.
func orZero[T any](field *T) T { return *cmp.Or(field, new(T)) }

// container is for a pod that has been checked, and so has exactly one.
func (p *pod) container() *corev1.Container { return &p.Spec.Containers[0] }

func (p *pod) class() string { return orZero(p.Spec.RuntimeClassName) }

func (p *pod) writableRoot() bool {
	return !orZero(orZero(p.container().SecurityContext).ReadOnlyRootFilesystem)
}

// tmpSpace returns how much the pod's /tmp holds, and whether that counts as its memory.
func (p *pod) tmpSpace() (bytes int64, inMemory bool) {
	var folder corev1.EmptyDirVolumeSource
	for _, mount := range p.container().VolumeMounts {
		for _, volume := range p.Spec.Volumes {
			if path.Clean(mount.MountPath) == "/tmp" && string(volume["name"]) == strconv.Quote(mount.Name) {
				_ = json.Unmarshal(volume["emptyDir"], &folder) // another kind states no limit
			}
		}
	}
	return cmp.Or(new(orZero(folder.SizeLimit)).Value(), math.MaxInt64), folder.Medium == corev1.StorageMediumMemory
}

func (p *pod) status() corev1.ContainerStatus {
	if len(p.Status.ContainerStatuses) == 0 {
		return corev1.ContainerStatus{}
	}
	return p.Status.ContainerStatuses[0]
}

// removedSince reports whether the pod that was read earlier has been replaced, deleted or evicted.
func (p *pod) removedSince(earlier *pod) bool {
	return p.Metadata.UID != earlier.Metadata.UID || p.Metadata.DeletionTimestamp != nil || p.Status.Reason != ""
}

// ending is why the container stopped, such as OOMKilled, or empty if it never has.
func (p *pod) ending() string {
	if end := cmp.Or(p.status().State.Terminated, p.status().LastTerminationState.Terminated); end != nil {
		return cmp.Or(end.Reason, "Error")
	}
	return ""
}

var digestAtEnd = regexp.MustCompile(`sha(256|512):[0-9a-f]{64,128}$`)

// imageDigest leaves out the repository, which differs between mirrors of one image.
func (p *pod) imageDigest() string { return digestAtEnd.FindString(p.status().ImageID) }

func (p *pod) gracePeriod() time.Duration {
	return time.Duration(orZero(p.Spec.TerminationGracePeriodSeconds)) * time.Second
}
