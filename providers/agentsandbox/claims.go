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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// A SandboxClaim that is not ready for one of these reasons never will be.
var (
	unusableReasons = []string{
		"TemplateNotFound", "WarmPoolNotFound", "InvalidMetadata", "InvalidConfiguration",
		"EnvVarsInjectionRejected", "VolumeClaimTemplatesError",
	}
	brokenReasons = []string{"ClaimExpired", "SandboxExpired", "PodFailed", "PodSucceeded"}
)

// createClaim sends a SandboxClaim that the controller will delete by itself after lifetime.
// Its name is fixed, so sending it again cannot make a second.
func (s *sandbox) createClaim(ctx context.Context, lifetime time.Duration) (mayExist bool, err error) {
	create := remote.Request{Doing: "claiming a sandbox", Method: http.MethodPost, URL: sandboxClaims, Body: remote.JSON(remote.Object{
		"apiVersion": extensions, "kind": "SandboxClaim",
		"metadata": remote.Object{"name": s.Name, "labels": owner.Labels(time.Now().Add(lifetime))},
		"spec": remote.Object{
			"warmPoolRef": remote.Object{"name": s.pool},
			// The default policy would leave an expired SandboxClaim behind.
			"lifecycle": remote.Object{"shutdownTime": s.cluster.now().Add(lifetime).UTC().Format(time.RFC3339), "shutdownPolicy": "Delete"},
		},
	})}
	err = remote.Repeat(ctx, func() error {
		err := s.cluster.do(ctx, create, func(reply *json.Decoder) error { return reply.Decode(&struct{}{}) })
		failure := remote.AsCallError(err)
		if err == nil || failure.Code == string(metav1.StatusReasonAlreadyExists) {
			return nil
		}
		mayExist = mayExist || !failure.NoEffect
		// The caller has other rooms to try while this one is full.
		failure.Transient = failure.Transient && failure.Kind != providers.Busy
		return failure
	})
	s.Unconfirmed = err != nil
	return mayExist || err == nil, err
}

// awaitClaim returns the SandboxClaim once it is ready. With an error, it returns it as it was last seen.
func (c *cluster) awaitClaim(ctx context.Context, name string) (*sandboxClaim, error) {
	last := &sandboxClaim{}
	// A watch with no version starts with the present state, so one that is cut loses nothing.
	watch := remote.Request{Doing: "waiting for a sandbox", URL: sandboxClaims + remote.Query("watch", "true", "fieldSelector", "metadata.name="+name)}
	follow := func(events *json.Decoder) error {
		for last.ready().Status != "True" {
			var event metav1.WatchEvent
			if err := events.Decode(&event); errors.Is(err, io.EOF) || event.Type == "ERROR" {
				return nil
			} else if err != nil {
				return err
			}
			last = &sandboxClaim{}
			if err := json.Unmarshal(event.Object.Raw, last); err != nil {
				return err
			}
			if err := last.failure(event.Type == "DELETED"); err != nil {
				return err
			}
		}
		return nil
	}
	err := remote.Poll(ctx, func() (bool, error) {
		err := remote.Repeat(ctx, func() error { return c.do(ctx, watch, follow) })
		return last.ready().Status == "True", err
	})
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return last, err
}

// failure returns why a SandboxClaim will never be ready, or nil if it may be.
func (c *sandboxClaim) failure(deleted bool) error {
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

// deleteClaim succeeds if there is no such SandboxClaim. With wait it returns only once the pod is gone too.
func (c *cluster) deleteClaim(ctx context.Context, name string, wait bool) error {
	policy := metav1.DeletePropagationBackground
	if wait {
		policy = metav1.DeletePropagationForeground
	}
	remove := remote.Request{
		Doing: "deleting the claim " + name, Method: http.MethodDelete, URL: sandboxClaims + "/" + url.PathEscape(name),
		Body: remote.JSON(remote.Object{"propagationPolicy": policy}),
	}
	return remote.Poll(ctx, func() (bool, error) {
		_, err := fetch[struct{}](ctx, c, remove)
		if remote.NotFound(err) {
			return true, nil
		}
		return !wait, err
	})
}

// List implements [lifecycle.Lister].
func (c *cluster) List(ctx context.Context) (listed []lifecycle.Listed, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	ours, err := list[sandboxClaim](ctx, c, sandboxClaims, owner.Label+"="+owner.LabelValue)
	for _, claim := range ours {
		listed = append(listed, lifecycle.Listed{Name: claim.Metadata.Name, Labels: claim.Metadata.Labels})
	}
	return listed, err
}

// Delete implements [lifecycle.Lister].
func (c *cluster) Delete(ctx context.Context, claim lifecycle.Listed) error {
	return c.deleteClaim(ctx, claim.Name, false)
}
