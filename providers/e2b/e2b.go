// Package e2b runs each job in a fresh E2B microVM with no network.
//
// The API key comes from E2B_API_KEY. A room's Template defaults to "base", and
// its Endpoint to E2B's own. E2B publishes no Go SDK, so this package makes the
// six calls it needs by itself.
package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

const (
	keyVariable = "E2B_API_KEY"
	// nameLabel holds a sandbox's name, for which E2B has no field.
	nameLabel = "fanseal-name"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "e2b", Open: Open, Concurrency: 4, Priced: true,
		Languages: append(guest.Names(), record.Command),
		Settings:  []string{"command", "engine", "template", "endpoint", "creates_per_second"},
	}
}

// Open implements [providers.Opener]. It pays for one sandbox.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	key, err := remote.Credential(keyVariable, "an E2B API key")
	if err != nil {
		return nil, err
	}
	if config.CPUs != 0 || config.MemoryBytes != 0 {
		return nil, errors.New("an E2B sandbox has its template's size: remove cpus and memory")
	}
	api, err := remote.Address(cmp.Or(config.Endpoint, "https://api.e2b.app"))
	if err != nil {
		return nil, err
	}
	s := &service{Client: remote.NewClient(explain), api: api, key: key, template: cmp.Or(config.Template, "base")}
	return remote.Open(ctx, config, remote.Profile{
		Provider: Provider(), Image: s.template, Secrets: remote.Secrets{key},
		CreatesPerSecond: 1, // the smallest plan's limit
		StartTime:        20 * time.Second, DeleteTime: 10 * time.Second,
	}, s)
}

// A service is E2B's control plane.
type service struct {
	*remote.Client
	api           *url.URL
	key, template string
	// old is set once the server has turned out to lack POST /v2/sandboxes.
	old atomic.Bool
}

func (s *service) request(doing, method, path string) remote.Request {
	return remote.Request{
		Doing: doing, Method: method, URL: s.api.String() + path,
		Header: map[string]string{"X-API-Key": s.key}, Secrets: remote.Secrets{s.key}, Variables: keyVariable,
	}
}

func explain(failure *remote.CallError, header http.Header, body []byte) string {
	var reply struct {
		Message string `json:"message"`
		Code    string `json:"error_code"`
	}
	// A proxy's error page is not JSON. Then only the status is reported.
	_ = json.Unmarshal(body, &reply)
	switch failure.Code = reply.Code; reply.Code {
	case "sandbox_capacity_unavailable":
		failure.Kind, failure.NoEffect = providers.Busy, true
	case "sandbox_no_compatible_node":
		failure.NoEffect = true
	}
	// The server reports a method that it lacks as an invalid request, with no code.
	if failure.Status == http.StatusBadRequest && strings.HasSuffix(reply.Message, "method not allowed") {
		failure.Status = http.StatusMethodNotAllowed
	}
	if advice := header.Get("Should-Retry"); advice != "" {
		failure.Transient = advice == "true"
	}
	return reply.Message
}

func (s *service) Create(ctx context.Context, order remote.Order) (remote.Sandbox, error) {
	labels := maps.Clone(order.Labels)
	labels[nameLabel] = order.Name
	path, old, body := "/v2/sandboxes", s.old.Load(), remote.Object{
		"templateID": s.template, "metadata": labels,
		"timeout": int64(order.Lifetime.Seconds()), "autoPause": false,
		"allow_internet_access": false, "network": remote.Object{"allowPublicTraffic": false},
	}
	if old {
		// That call gives a sandbox an access token only when asked to.
		path, body["secure"] = "/sandboxes", true
	}
	request := s.request("creating a sandbox", http.MethodPost, path)
	request.Header["Idempotency-Key"], request.Body = order.Name, remote.JSON(body)
	made, err := remote.Decode[struct{ SandboxID, EnvdAccessToken, Domain string }](s.Call(ctx, request))
	if !old && remote.AsCallError(err).Status == http.StatusMethodNotAllowed {
		s.old.Store(true)
		return s.Create(ctx, order)
	}
	if err := remote.CheckCreate(made.SandboxID, err, "template"); err != nil {
		return nil, err
	}
	return &sandbox{service: s, order: order, id: made.SandboxID, token: made.EnvdAccessToken, domain: made.Domain}, nil
}

func (s *service) List(ctx context.Context, token string) (page []remote.Listed, next string, err error) {
	query := remote.Query("metadata", owner.Label+"="+owner.LabelValue, "state", "running,paused", "limit", "100", "nextToken", token)
	reply, err := s.Call(ctx, s.request("listing sandboxes", http.MethodGet, "/v2/sandboxes"+query))
	details, err := remote.Decode[[]detail](reply, err)
	for _, d := range details {
		page = append(page, remote.Listed{ID: d.SandboxID, Name: d.Metadata[nameLabel], Labels: d.Metadata})
	}
	return page, reply.Header.Get("X-Next-Token"), err
}

func (s *service) Delete(ctx context.Context, target remote.Listed) error {
	_, err := s.Call(ctx, s.request("deleting the sandbox", http.MethodDelete, "/sandboxes/"+target.ID))
	if remote.NotFound(err) {
		return nil
	}
	return err
}
