package agentsandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// These are a claim's reasons for not being ready that waiting will not mend.
var (
	unusableReasons = []string{
		"TemplateNotFound", "WarmPoolNotFound", "InvalidMetadata", "InvalidConfiguration",
		"EnvVarsInjectionRejected", "VolumeClaimTemplatesError",
	}
	brokenReasons = []string{"ClaimExpired", "SandboxExpired", "PodFailed", "PodSucceeded"}
)

func skip(reply *json.Decoder) error { return reply.Decode(&struct{}{}) }

func (r *room) createClaim(ctx context.Context, l *lease) error {
	create := call{doing: "claiming a sandbox", method: http.MethodPost, resource: claims, body: remote.JSON(remote.Object{
		"apiVersion": extensions, "kind": "SandboxClaim",
		"metadata": remote.Object{"name": l.name, "labels": owner.Labels(l.began.Add(l.term))},
		"spec": remote.Object{
			"warmPoolRef": remote.Object{"name": r.pool},
			// The default policy would leave an expired claim behind.
			"lifecycle": remote.Object{"shutdownTime": r.cluster.now().Add(l.term).UTC().Format(time.RFC3339), "shutdownPolicy": "Delete"},
		},
	})}
	return remote.Repeat(ctx, func() error {
		err := r.cluster.do(ctx, create, skip)
		failure := remote.AsCallError(err)
		if err == nil || failure.Code == string(metav1.StatusReasonAlreadyExists) {
			l.sent, l.confirmed = true, true
			return nil
		}
		l.sent = l.sent || !failure.NoEffect
		// The caller has other rooms to try while this one is full.
		failure.Transient = failure.Transient && failure.Kind != providers.Busy
		return failure
	})
}

// awaitClaim returns the claim once it is ready. With an error, it returns the claim as it last was.
func (r *room) awaitClaim(ctx context.Context, name string) (*claim, error) {
	last := &claim{}
	// A watch with no version starts with the present state, so one that is cut loses nothing.
	watch := call{doing: "waiting for a sandbox", resource: claims, query: url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=" + name}}}
	follow := func(events *json.Decoder) error {
		for last.ready().Status != "True" {
			var event struct {
				Type   string
				Object json.RawMessage
			}
			if err := events.Decode(&event); errors.Is(err, io.EOF) || event.Type == "ERROR" {
				return nil
			} else if err != nil {
				return err
			}
			last = &claim{}
			if err := json.Unmarshal(event.Object, last); err != nil {
				return err
			}
			if err := last.hopeless(event.Type == "DELETED"); err != nil {
				return err
			}
		}
		return nil
	}
	err := remote.Poll(ctx, func() (bool, error) {
		err := remote.Repeat(ctx, func() error { return r.cluster.do(ctx, watch, follow) })
		return last.ready().Status == "True", err
	})
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return last, err
}

// hopeless returns why a claim is not worth waiting for, or nil if it is.
func (c *claim) hopeless(deleted bool) error {
	ready := c.ready()
	failure := &remote.CallError{Kind: providers.Broken, Err: fmt.Errorf("%s: %s", ready.Reason, ready.Message)}
	switch {
	case deleted:
		failure.Err = errors.New("something else deleted the claim")
	case overQuota(ready.Message):
		failure.Kind = providers.Busy
	case slices.Contains(unusableReasons, ready.Reason) || strings.Contains(ready.Message, "is forbidden"):
		// Admission forbids a pod that breaks the namespace's rules, or whose RuntimeClass is missing.
		failure.Kind = providers.Unusable
	case !slices.Contains(brokenReasons, ready.Reason):
		return nil
	}
	return failure
}

// deleteClaim succeeds if there is no such claim. With wait it returns only once the pod is gone too.
func (r *room) deleteClaim(ctx context.Context, name string, wait bool) error {
	policy := metav1.DeletePropagationBackground
	if wait {
		policy = metav1.DeletePropagationForeground
	}
	remove := call{
		doing: "deleting the claim " + name, method: http.MethodDelete, resource: claims, name: name,
		body: remote.JSON(remote.Object{"propagationPolicy": policy}),
	}
	return remote.Poll(ctx, func() (bool, error) {
		err := remote.Repeat(ctx, func() error { return r.cluster.do(ctx, remove, skip) })
		if isGone(err) {
			return true, nil
		}
		return !wait, err
	})
}

// reap deletes the claims of dead workers, which would otherwise hold their pods until they expire.
func (r *room) reap(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.times.start)
	defer cancel()
	ours, err := list[claim](ctx, r.cluster, claims, owner.Label+"="+owner.LabelValue)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for _, claim := range ours {
		if owner.Abandoned(claim.Metadata.Labels, time.Now()) {
			group.Go(func() error { return r.deleteClaim(ctx, claim.Metadata.Name, false) })
		}
	}
	return group.Wait()
}
