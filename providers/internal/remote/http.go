package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/providers"
)

// An Explainer refines a failure from the service's error reply, and returns the service's message.
type Explainer func(failure *CallError, header http.Header, body []byte) string

// A Client makes HTTP calls, once each.
type Client struct {
	transport *http.Transport
	explain   Explainer
}

// NewClient returns a client with its own connections.
func NewClient(explain Explainer) *Client {
	return &Client{explain: explain, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 32, MaxIdleConns: 128, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}}
}

// Close drops the connections.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// A Request is one HTTP call.
type Request struct {
	// Doing starts the call's errors, as in "creating a sandbox".
	Doing string
	// Method is GET if it is empty.
	Method, URL string
	Header      map[string]string
	// Body is JSON unless Header has a Content-Type.
	Body []byte
	// Secrets are the credentials in the call.
	Secrets Secrets
	// Variables names where the operator put them. It is empty for a credential
	// that the service issued: a refusal of that does not make the room unusable.
	Variables string
	// ReplyBytes bounds what [Client.Call] reads. The default is 8 MiB.
	ReplyBytes int64
}

// A Reply is the whole answer to a call that succeeded.
type Reply struct {
	Header http.Header
	Body   []byte
}

// Call makes a call and reads its reply.
func (c *Client) Call(ctx context.Context, request Request) (reply Reply, err error) {
	limit := cmp.Or(request.ReplyBytes, 8<<20)
	err = c.Stream(ctx, request, func(header http.Header, body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, limit+1))
		if err != nil {
			return &CallError{Kind: providers.Broken, Transient: true, Err: fmt.Errorf("the reply was cut short: %w", err)}
		}
		if int64(len(data)) > limit {
			return fmt.Errorf("the reply is over %d bytes", limit)
		}
		reply = Reply{Header: header, Body: data}
		return nil
	})
	return reply, err
}

// Decode reads the JSON reply of a call, or passes its error on.
func Decode[T any](reply Reply, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(reply.Body, &value); err != nil {
		return value, fmt.Errorf("the service's reply is not what its specification describes: %w", err)
	}
	return value, nil
}

// Stream makes a call and, if its status is a success, hands the reply to read.
func (c *Client) Stream(ctx context.Context, request Request, read func(http.Header, io.Reader) error) error {
	return request.Secrets.Wrap(request.Doing, Send(ctx, c.transport, request, func(response *http.Response) error {
		if response.StatusCode/100 == 2 {
			return read(response.Header, response.Body)
		}
		return c.refusal(request, response)
	}))
}

// Send makes a call once, and hands the reply to read, whatever its status.
// It follows no redirect, since every call carries a credential.
func Send(ctx context.Context, transport http.RoundTripper, request Request, read func(*http.Response) error) error {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	sent, err := request.build(httptrace.WithClientTrace(ctx, trace))
	if err != nil {
		return &CallError{Kind: providers.Broken, NoEffect: true, Err: err}
	}
	response, err := transport.RoundTrip(sent)
	if err != nil {
		return &CallError{Kind: providers.Broken, Transient: true, NoEffect: !connected.Load(), Err: fmt.Errorf("no reply from %s: %w", sent.URL.Host, err)}
	}
	defer func() { _ = response.Body.Close() }()
	return read(response)
}

func (c *Client) refusal(request Request, response *http.Response) error {
	// The status decides, even when the rest is cut short.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	failure := classify(response.StatusCode)
	failure.RetryAfter = RetryAfter(response.Header)
	said := cmp.Or(c.explain(failure, response.Header, body), http.StatusText(response.StatusCode))
	switch {
	case response.StatusCode/100 == 3:
		said = "a redirect, which credentials do not follow: check the endpoint"
	case failure.Kind == providers.Unusable && request.Variables == "":
		failure.Kind = providers.Broken
	case failure.Kind == providers.Unusable:
		said = fmt.Sprintf("%.300s; check %s", request.Secrets.Clean(said), request.Variables)
	}
	failure.Err = fmt.Errorf("HTTP %d: %s", response.StatusCode, said)
	return failure
}

func (r *Request) build(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if r.Header["Idempotency-Key"] != "" {
		// net/http would itself repeat such a call, and a service may ignore the key.
		request.GetBody = nil
	}
	request.Header.Set("User-Agent", "fanseal")
	if len(r.Body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range r.Header {
		request.Header.Set(name, value)
	}
	return request, nil
}

func classify(status int) *CallError {
	failure := &CallError{Kind: providers.Broken, Status: status, NoEffect: status < http.StatusInternalServerError}
	switch status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden:
		failure.Kind = providers.Unusable
	case http.StatusTooManyRequests:
		failure.Kind, failure.Transient = providers.Busy, true
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusUnprocessableEntity:
		// A service also answers so while an earlier call with the same idempotency key is under way.
		failure.NoEffect = false
	default:
		failure.Transient = !failure.NoEffect && status != http.StatusNotImplemented
	}
	return failure
}

// RetryAfter reads the header in either of its forms. A date is compared with the reply's Date, since clocks differ.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, until.Sub(now))
}
