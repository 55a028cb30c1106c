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
	"path"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

const extensions = "extensions.agents.x-k8s.io/v1beta1"

// The paths of the kinds of object.
const (
	sandboxClaims   = "apis/" + extensions + "/namespaces/{namespace}/sandboxclaims"
	warmPools       = "apis/" + extensions + "/namespaces/{namespace}/sandboxwarmpools"
	templates       = "apis/" + extensions + "/namespaces/{namespace}/sandboxtemplates"
	networkPolicies = "apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"
	runtimeClasses  = "apis/node.k8s.io/v1/runtimeclasses"
	nodes           = "api/v1/nodes"
	pods            = "api/v1/namespaces/{namespace}/pods"
)

const (
	maxReplyBytes = 32 << 20
	// fullPause is how long a full cluster that names no wait is left alone.
	fullPause = 2 * time.Second
)

// address completes a path, which may have a query.
func (c *cluster) address(l *login, target string) string {
	return l.server.String() + "/" + strings.Replace(target, "{namespace}", url.PathEscape(c.namespace), 1)
}

// do makes a call once, and hands a successful reply to read. The call's URL is a path. Its error is a [*remote.CallError].
func (c *cluster) do(ctx context.Context, call remote.Request, read func(*json.Decoder) error) error {
	return c.signedIn(call.Doing, func(l *login) error {
		request := remote.Request{Method: call.Method, URL: c.address(l, call.URL), Header: map[string]string{"Accept": "application/json"}, Body: call.Body}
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
	failure := refused(status)
	failure.RetryAfter = cmp.Or(remote.RetryAfter(response.Header), failure.RetryAfter)
	return failure
}

// refused classifies an error reply.
func refused(status metav1.Status) *remote.CallError {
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

// fetch makes a call that is harmless to repeat, and decodes its reply.
func fetch[T any](ctx context.Context, c *cluster, call remote.Request) (value *T, err error) {
	err = remote.Repeat(ctx, func() error {
		value = new(T)
		return c.do(ctx, call, func(reply *json.Decoder) error { return reply.Decode(value) })
	})
	return value, err
}

func get[T any](ctx context.Context, c *cluster, kind, name string) (*T, error) {
	return fetch[T](ctx, c, remote.Request{Doing: "reading " + path.Base(kind) + "/" + name, URL: kind + "/" + url.PathEscape(name)})
}

// list reads every page. Only an empty token ends a listing: a page may be empty.
func list[T any](ctx context.Context, c *cluster, kind, labels string) (all []T, _ error) {
	type page struct {
		Metadata metav1.ListMeta
		Items    []T
	}
	query := url.Values{"limit": {"500"}, "labelSelector": {labels}}
	for {
		page, err := fetch[page](ctx, c, remote.Request{Doing: "listing " + path.Base(kind), URL: kind + "?" + query.Encode()})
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
