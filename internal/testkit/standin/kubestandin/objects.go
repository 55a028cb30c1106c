package kubestandin

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

//go:embed template.json
var templateJSON string

const (
	className = "class"
	denyAll   = `[{"metadata": {"name": "deny-all"}, "spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}}]`
)

// A pod is fixed when its SandboxClaim is made, but for its object's status.
type pod struct {
	cluster Cluster
	object  standin.Object
}

// patched returns a copy of an object, merged with a JSON patch. Lists merge item by item.
func (s *Server) patched(object json.RawMessage, patch string) standin.Object {
	var base, change standin.Object
	if err := errors.Join(json.Unmarshal(object, &base), json.Unmarshal([]byte(cmp.Or(patch, "{}")), &change)); err != nil {
		s.tb.Errorf("the patch %s: %v", patch, err)
	}
	merge(base, change)
	return base
}

func merge(base, patch any) any {
	switch patch := patch.(type) {
	case standin.Object:
		if base, ok := base.(standin.Object); ok {
			for key, value := range patch {
				base[key] = merge(base[key], value)
			}
			return base
		}
	case []any:
		if base, ok := base.([]any); ok {
			base = append(base, make([]any, max(0, len(patch)-len(base)))...)
			for i, value := range patch {
				base[i] = merge(base[i], value)
			}
			return base
		}
	}
	return patch
}

func (s *Server) template(cluster Cluster) standin.Object {
	return s.patched(json.RawMessage(templateJSON), cluster.Template)
}

func (s *Server) newPod(id string) *pod {
	cluster := s.state()
	placement := standin.Object{"nodeName": cmp.Or(cluster.Node, "node")}
	if cluster.Handler != "" {
		placement["runtimeClassName"] = className
	}
	object := merge(s.template(cluster)["podTemplate"], standin.Object{
		"spec":     placement,
		"metadata": standin.Object{"name": id, "uid": id, "labels": standin.Object{"agents.x-k8s.io/claim-uid": "claim-" + id}},
		"status": standin.Object{"phase": "Running", "containerStatuses": []standin.Object{
			{"name": "room", "imageID": "standin.test/room@" + Digest, "state": standin.Object{"running": standin.Object{}}},
		}},
	})
	return &pod{cluster: cluster, object: s.patched(standin.Encode(object), cluster.Pod)}
}

// podOf returns a copy of a SandboxClaim's pod. A SandboxClaim that a test planted gets its pod here.
func (s *Server) podOf(box *standin.Box) pod {
	fresh := s.newPod(box.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods[box.ID] = cmp.Or(s.pods[box.ID], fresh)
	return *s.pods[box.ID]
}

func (s *Server) readPod(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	box := s.Find(r.PathValue("name"))
	if box == nil {
		return standin.Refuse(http.StatusNotFound, "pods %q not found", r.PathValue("name"))
	}
	return standin.Reply(w, http.StatusOK, s.podOf(box).object)
}

func listPools(w http.ResponseWriter, _ *http.Request) *standin.Refusal {
	pool := standin.Object{"metadata": standin.Object{"name": Pool}, "spec": standin.Object{"sandboxTemplateRef": standin.Object{"name": Template}}}
	return standin.Reply(w, http.StatusOK, standin.Object{"items": []standin.Object{pool}})
}

func (s *Server) readTemplate(w http.ResponseWriter, _ *http.Request) *standin.Refusal {
	return standin.Reply(w, http.StatusOK, standin.Object{"spec": s.template(s.state())})
}

func (s *Server) listPolicies(w http.ResponseWriter, _ *http.Request) *standin.Refusal {
	return standin.Reply(w, http.StatusOK, standin.Object{"items": json.RawMessage(cmp.Or(s.state().Policies, denyAll))})
}

func (s *Server) readClass(w http.ResponseWriter, _ *http.Request) *standin.Refusal {
	return standin.Reply(w, http.StatusOK, standin.Object{"handler": s.state().Handler})
}

func (s *Server) readNode(w http.ResponseWriter, _ *http.Request) *standin.Refusal {
	bootID := "11111111-1111-4111-8111-111111111111"
	if s.state().HonestNodes {
		own, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
		if err != nil {
			s.tb.Error(err)
		}
		bootID = strings.TrimSpace(string(own))
	}
	return standin.Reply(w, http.StatusOK, standin.Object{"status": standin.Object{"nodeInfo": standin.Object{"bootID": bootID}}})
}
