package kubestandin

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

type claimRequest struct {
	APIVersion, Kind string
	Metadata         struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		WarmPoolRef struct{ Name string }
		Lifecycle   struct {
			ShutdownTime   time.Time
			ShutdownPolicy string
		}
	}
}

func (s *Server) createClaim(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	claim, refusal := standin.Decode[claimRequest](r)
	name, lifecycle := claim.Metadata.Name, claim.Spec.Lifecycle
	switch {
	case refusal != nil:
		return refusal
	case claim.APIVersion != "extensions.agents.x-k8s.io/v1beta1" || claim.Kind != "SandboxClaim":
		return standin.Refuse(http.StatusBadRequest, "the object is no SandboxClaim of this version")
	case len(validation.IsDNS1123Label(name)) > 0 || len(metavalidation.ValidateLabels(claim.Metadata.Labels, nil)) > 0:
		return standin.Refuse(http.StatusUnprocessableEntity, "the claim's name or labels are invalid")
	case claim.Spec.WarmPoolRef.Name != Pool || !slices.Contains([]string{"Delete", "DeleteForeground"}, lifecycle.ShutdownPolicy):
		return standin.Refuse(http.StatusUnprocessableEntity, "the claim names another pool, or would outlast its sandbox")
	case s.Find(name) != nil:
		return &standin.Refusal{Status: http.StatusConflict, Reason: "AlreadyExists", Message: "the claim already exists"}
	}
	lifetime := max(time.Nanosecond, time.Until(lifecycle.ShutdownTime)-s.state().ClockAhead)
	box, err := s.Create(standin.Spec{Name: name, Labels: claim.Metadata.Labels, Lifetime: lifetime})
	if errors.Is(err, standin.ErrFull) {
		return standin.Refuse(http.StatusForbidden, "sandboxclaims %q is forbidden: exceeded quota: claims", name)
	} else if err != nil {
		return standin.RefuseCreate(err)
	}
	s.podOf(box)
	return standin.Reply(w, http.StatusCreated, claimOf(box, nil))
}

func claimOf(box *standin.Box, ready standin.Object) standin.Object {
	claim := standin.Object{"metadata": standin.Object{"name": box.Name, "uid": "claim-" + box.ID, "labels": box.Labels}}
	if ready != nil {
		ready["type"] = "Ready"
		claim["status"] = standin.Object{"conditions": []standin.Object{ready}, "sandbox": standin.Object{"name": box.ID}}
	}
	return claim
}

func (s *Server) listClaims(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	query := r.URL.Query()
	if query.Get("watch") == "true" {
		return s.watchClaim(w, r)
	}
	compacted := false
	if query.Get("continue") != "" {
		s.Change(func(c *Cluster) { compacted, c.Compacted = c.Compacted, false })
	}
	if compacted {
		return &standin.Refusal{Status: http.StatusGone, Reason: "Expired", Message: "the provided continue parameter is too old"}
	}
	wanted, errSelector := labels.ConvertSelectorToLabelsMap(query.Get("labelSelector"))
	page, next, errToken := s.Page(query.Get("continue"), wanted)
	if err := errors.Join(errSelector, errToken); err != nil {
		return standin.Refuse(http.StatusBadRequest, "%v", err)
	}
	items := []standin.Object{}
	for _, box := range page {
		items = append(items, claimOf(box, nil))
	}
	return standin.Reply(w, http.StatusOK, standin.Object{"metadata": standin.Object{"continue": next}, "items": items})
}

// watchClaim plays a SandboxClaim's whole history, and then ends the watch, as a server may at any time.
func (s *Server) watchClaim(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	name, ok := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	if !ok {
		return standin.Refuse(http.StatusBadRequest, "only one claim may be watched")
	}
	box := s.Find(name)
	if box == nil {
		return nil
	}
	send := func(kind string, ready standin.Object) {
		standin.Send(w, append(standin.Encode(standin.Object{"type": kind, "object": claimOf(box, ready)}), '\n'))
	}
	switch cluster := s.podOf(box).cluster; {
	case cluster.NoController:
		send("ADDED", nil)
	case cluster.NotReady != "":
		reason, message, _ := strings.Cut(cluster.NotReady, ": ")
		send("ADDED", standin.Object{"status": "False", "reason": reason, "message": message})
	default:
		send("ADDED", nil)
		send("MODIFIED", standin.Object{"status": "False", "reason": "DependenciesNotReady", "message": "Pod is Running but not Ready"})
		send("MODIFIED", standin.Object{"status": "True", "reason": "DependenciesReady", "message": "Pod is Ready"})
	}
	return nil
}

func (s *Server) deleteClaim(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	options, refusal := standin.Decode[struct{ PropagationPolicy string }](r)
	box := s.Find(r.PathValue("name"))
	switch {
	case refusal != nil:
		return refusal
	case options.PropagationPolicy != "Background" && options.PropagationPolicy != "Foreground":
		return standin.Refuse(http.StatusUnprocessableEntity, "that policy would leave the pod behind")
	case box == nil:
		return standin.Refuse(http.StatusNotFound, "sandboxclaims %q not found", r.PathValue("name"))
	}
	box.Destroy()
	return standin.Reply(w, http.StatusOK, claimOf(box, nil))
}
