package agentsandbox

import (
	"cmp"
	"encoding/json"
	"regexp"
	"time"

	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types hold only the fields that the room reads. The typed clients would
// add every Kubernetes API to each command's size and start-up time.

type metadata struct {
	Name, UID         string
	Labels            map[string]string
	DeletionTimestamp string
}

type warmPool struct {
	Metadata metadata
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
	Metadata metadata
	Spec     struct {
		networkRules
		PodSelector metav1.LabelSelector
		PolicyTypes []string
	}
}

type runtimeClass struct{ Handler string }

type node struct {
	Status struct{ NodeInfo struct{ BootID string } }
}

type sandboxClaim struct {
	Metadata metadata
	Status   struct {
		Conditions []condition
		Sandbox    struct{ Name string }
	}
}

type condition struct{ Type, Status, Reason, Message string }

func (c *sandboxClaim) ready() condition {
	for _, condition := range c.Status.Conditions {
		if condition.Type == "Ready" {
			return condition
		}
	}
	return condition{}
}

type pod struct {
	Metadata metadata
	Spec     podSpec
	Status   struct {
		Reason, Message   string
		ContainerStatuses []containerStatus
	}
}

type podSpec struct {
	NodeName, RuntimeClassName    string
	HostNetwork, HostPID, HostIPC bool
	AutomountServiceAccountToken  bool
	TerminationGracePeriodSeconds int64
	SecurityContext               securityContext
	Containers                    []container
	InitContainers                []container
	EphemeralContainers           []struct{}
	// Volumes have a name, and one more key for their kind.
	Volumes []map[string]json.RawMessage
}

type container struct {
	Name, Image string
	Env         []struct {
		ValueFrom struct{ SecretKeyRef *struct{} }
	}
	EnvFrom   []struct{ SecretRef *struct{} }
	Resources struct {
		Limits struct{ CPU, Memory apiresource.Quantity }
	}
	SecurityContext securityContext
	VolumeMounts    []struct {
		MountPath string
		ReadOnly  bool
	}
}

type securityContext struct {
	Privileged, ReadOnlyRootFilesystem bool
	RunAsUser                          *int64
	ProcMount                          string
	Capabilities                       struct{ Add, Drop []string }
	SeccompProfile                     struct{ Type string }
}

type containerStatus struct {
	ImageID          string
	State, LastState struct {
		Running             *struct{}
		Waiting, Terminated *struct{ Reason, Message string }
	}
}

// container is for a pod that has been checked, and so has exactly one.
func (p *pod) container() *container { return &p.Spec.Containers[0] }

func (p *pod) status() containerStatus {
	if len(p.Status.ContainerStatuses) == 0 {
		return containerStatus{}
	}
	return p.Status.ContainerStatuses[0]
}

// ending is why the container stopped, such as OOMKilled, or empty if it never has.
func (p *pod) ending() string {
	status := p.status()
	if end := cmp.Or(status.State.Terminated, status.LastState.Terminated); end != nil {
		return cmp.Or(end.Reason, "Error")
	}
	return ""
}

var digestAtEnd = regexp.MustCompile(`sha(256|512):[0-9a-f]{64,128}$`)

// imageDigest leaves out the repository, which differs between mirrors of one image.
func (p *pod) imageDigest() string { return digestAtEnd.FindString(p.status().ImageID) }

func (p *pod) gracePeriod() time.Duration {
	return time.Duration(p.Spec.TerminationGracePeriodSeconds) * time.Second
}
