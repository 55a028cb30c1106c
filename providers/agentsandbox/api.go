package agentsandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// A resource is a kind of object, as the API's paths name it.
type resource struct {
	group, plural string
	clusterWide   bool
}

const extensions = "extensions.agents.x-k8s.io/v1beta1"

var (
	sandboxClaims   = resource{group: "apis/" + extensions, plural: "sandboxclaims"}
	warmPools       = resource{group: "apis/" + extensions, plural: "sandboxwarmpools"}
	templates       = resource{group: "apis/" + extensions, plural: "sandboxtemplates"}
	networkPolicies = resource{group: "apis/networking.k8s.io/v1", plural: "networkpolicies"}
	runtimeClasses  = resource{group: "apis/node.k8s.io/v1", plural: "runtimeclasses", clusterWide: true}
	nodes           = resource{group: "api/v1", plural: "nodes", clusterWide: true}
	pods            = resource{group: "api/v1", plural: "pods"}
)

const (
	maxReplyBytes = 32 << 20
	// fullPause is how long a full cluster that names no wait is left alone.
	fullPause = 2 * time.Second
)

// A call is one request to the API server.
type call struct {
	// doing starts the call's errors, as in "reading the pod".
	doing    string
	method   string
	resource resource
	name     string
	query    url.Values
	body     []byte
}

func (c *cluster) address(l *login, of resource, name ...string) *url.URL {
	if of.clusterWide {
		return l.server.JoinPath(of.group, of.plural).JoinPath(name...)
	}
	return l.server.JoinPath(of.group, "namespaces", url.PathEscape(c.namespace), of.plural).JoinPath(name...)
}

// do makes a call once, and hands a successful reply to read. Its error is a [*remote.CallError].
func (c *cluster) do(ctx context.Context, call call, read func(*json.Decoder) error) error {
	return c.signedIn(call.doing, func(l *login) error {
		address := c.address(l, call.resource, url.PathEscape(call.name))
		address.RawQuery = call.query.Encode()
		request := remote.Request{Method: call.method, URL: address.String(), Header: map[string]string{"Accept": "application/json"}, Body: call.body}
		return remote.Send(ctx, l.transport, request, func(response *http.Response) (err error) {
			c.setClock(response.Header)
			body := io.LimitReader(response.Body, maxReplyBytes)
			if response.StatusCode/100 == 2 {
				err = read(json.NewDecoder(body))
			} else {
				err = readRefusal(response, body)
			}
			if _, known := errors.AsType[*remote.CallError](err); err != nil && !known {
				return &remote.CallError{Kind: providers.Broken, Transient: true, Err: fmt.Errorf("the reply is cut short or malformed: %w", err)}
			}
			return err
		})
	})
}

// readRefusal reads an error reply. A rate limiter's or a proxy's is plain text.
func readRefusal(response *http.Response, body io.Reader) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	var status metav1.Status
	if json.Unmarshal(text, &status) != nil {
		status.Message = string(text)
	}
	status.Code = int32(response.StatusCode)
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
	}
	return refused(status)
}

// refused classifies an error reply.
func refused(status metav1.Status) error {
	code := int(status.Code)
	failure := &remote.CallError{Kind: providers.Broken, Status: code, Code: string(status.Reason), NoEffect: code < http.StatusInternalServerError}
	if status.Details != nil {
		failure.RetryAfter = time.Duration(status.Details.RetryAfterSeconds) * time.Second
	}
	var advice string
	switch {
	case code == http.StatusTooManyRequests:
		failure.Kind, failure.Transient = providers.Busy, true
	case code == http.StatusForbidden && overQuota(status.Message):
		failure.Kind = providers.Busy
	case code == http.StatusUnauthorized:
		failure.Kind, advice = providers.Unusable, "; the credential is wrong or has expired: check the kubeconfig"
	case code == http.StatusForbidden:
		failure.Kind, advice = providers.Unusable, "; grant the account what deploy/agentsandbox/rbac.yaml lists"
	case code == http.StatusNotFound && status.Details == nil:
		advice = "; check that agent-sandbox is installed, with its extensions"
	default:
		// SandboxClaims that are made at once can collide in a quota's count.
		failure.Transient = !failure.NoEffect || status.Reason == metav1.StatusReasonConflict
	}
	failure.Err = fmt.Errorf("HTTP %d: %.600s%s", code, cmp.Or(strings.TrimSpace(status.Message), http.StatusText(code)), advice)
	return failure
}

// overQuota is the only way to tell a full ResourceQuota from a missing permission.
func overQuota(message string) bool { return strings.Contains(message, "exceeded quota") }

func isGone(err error) bool { return remote.AsCallError(err).Status == http.StatusNotFound }

// fetch makes a call that is harmless to repeat, and decodes its reply.
func fetch[T any](ctx context.Context, c *cluster, call call) (*T, error) {
	var value *T
	err := remote.Repeat(ctx, func() error {
		value = new(T)
		return c.do(ctx, call, func(reply *json.Decoder) error { return reply.Decode(value) })
	})
	return value, err
}

func get[T any](ctx context.Context, c *cluster, of resource, name string) (*T, error) {
	return fetch[T](ctx, c, call{doing: "reading " + of.plural + "/" + name, resource: of, name: name})
}

// list reads every page. Only an empty token ends a listing: a page may be empty.
func list[T any](ctx context.Context, c *cluster, of resource, labels string) ([]T, error) {
	type page struct {
		Metadata struct{ Continue string }
		Items    []T
	}
	var all []T
	query := url.Values{"limit": {"500"}, "labelSelector": {labels}}
	for {
		page, err := fetch[page](ctx, c, call{doing: "listing " + of.plural, resource: of, query: query})
		switch {
		case remote.AsCallError(err).Status == http.StatusGone && query.Has("continue"):
			// The snapshot behind the token has been compacted away.
			query.Del("continue")
			all = nil
		case err != nil:
			return nil, err
		case page.Metadata.Continue == "":
			return append(all, page.Items...), nil
		default:
			query.Set("continue", page.Metadata.Continue)
			all = append(all, page.Items...)
		}
	}
}
