// Package e2bstandin is a stand-in for E2B on loopback: the control plane of
// its OpenAPI specification, and the files and process calls of envd, the
// daemon inside a sandbox. Programs really run, confined by bubblewrap.
//
//	server := e2bstandin.Start(t)
//	server.Setenv(t) // or hand server.Env to a child process
//	room, err := e2b.Open(ctx, server.Config)
//	...
//	made, left := server.Created(), server.Alive()
package e2bstandin

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
)

const (
	templateID  = "standinbase0000000001"
	envdVersion = "0.6.0"
	// longestLife is the limit of E2B's smallest plan.
	longestLife = 3600
)

var idempotencyKey = regexp.MustCompile(`^[a-z0-9-]{0,255}$`)

// A Server is a running stand-in. It ignores idempotency keys, as E2B does
// for some teams, so a create that is repeated makes a second sandbox.
type Server struct {
	*standin.Service
	key string

	// tokens maps each sandbox's ID to its access token.
	tokens sync.Map
	// old is set once the second create has been dropped.
	old atomic.Bool
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{Service: standin.New(tb)}
	s.key = s.Secret()
	site := s.Serve((*httptest.Server).Start, writeError)
	site.Handle("POST /v2/sandboxes", standin.Create, s.withKey(s.create))
	site.Handle("POST /sandboxes", standin.Create, s.withKey(s.create))
	site.Handle("GET /v2/sandboxes", standin.List, s.withKey(s.list))
	site.Handle("GET /sandboxes/{id}", standin.Read, s.withKey(s.read))
	site.Handle("DELETE /sandboxes/{id}", standin.Delete, s.withKey(s.delete))
	site.Handle("POST /files", standin.Upload, s.proxied(upload))
	site.Handle("POST /process.Process/Start", standin.Exec, s.proxied(start))
	s.Env = map[string]string{"E2B_API_KEY": s.key}
	s.Config = providers.Config{
		Name: "e2b", Provider: "e2b", Concurrency: 4, Template: "base",
		Endpoint: site.URL, USDPerSecond: 0.000046, CreatesPerSecond: 1000,
	}
	return s
}

// DropSecondCreate makes it a self-hosted server of August 2026, which has no POST /v2/sandboxes.
func (s *Server) DropSecondCreate() { s.old.Store(true) }

func writeError(w http.ResponseWriter, r *standin.Refusal) {
	standin.Reply(w, r.Status, standin.Object{"code": r.Status, "message": r.Message})
}

func (s *Server) withKey(next standin.Handler) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		if key := r.Header.Get("X-API-Key"); key != s.key || s.Revoked() {
			return standin.Refuse(http.StatusUnauthorized, "invalid API key %s", key)
		}
		return next(w, r)
	}
}

type newSandbox struct {
	TemplateID string
	Timeout    *int32
	AutoPause  bool
	Secure     bool
	Internet   *bool `json:"allow_internet_access"`
	Metadata   map[string]string
	Network    struct {
		AllowPublicTraffic *bool
		AllowOut, DenyOut  []string
	}
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	order, refusal := standin.Decode[newSandbox](r)
	first := r.URL.Path == "/sandboxes"
	order.Timeout = cmp.Or(order.Timeout, new(map[bool]int32{true: 15, false: 300}[first]))
	switch public := order.Network.AllowPublicTraffic; {
	case !first && s.old.Load():
		// The path exists, for GET, so the server's validator answers 400 and not 404.
		return standin.Refuse(http.StatusBadRequest, "validation error: method not allowed")
	case refusal != nil:
		return refusal
	case first && !order.Secure && public != nil && !*public:
		return standin.Refuse(http.StatusBadRequest, "a sandbox without public access needs the secure flag")
	case !idempotencyKey.MatchString(r.Header.Get("Idempotency-Key")):
		return standin.Refuse(http.StatusBadRequest, "invalid Idempotency-Key")
	case *order.Timeout < 1 || *order.Timeout > longestLife:
		return standin.Refuse(http.StatusBadRequest, "timeout must be from 1 second to 1 hour")
	case order.TemplateID != "base" && order.TemplateID != templateID:
		return standin.Refuse(http.StatusNotFound, "template %q not found", order.TemplateID)
	}
	spec := standin.Spec{
		Image: order.TemplateID, Labels: order.Metadata,
		Networked: order.Internet == nil || *order.Internet || len(order.Network.AllowOut) > 0,
	}
	if !order.AutoPause {
		spec.Lifetime = time.Duration(*order.Timeout) * time.Second
	}
	box, err := s.Create(spec)
	if err != nil {
		return standin.RefuseCreate(err)
	}
	token := s.Secret()
	s.tokens.Store(box.ID, token)
	return standin.Reply(w, http.StatusCreated, standin.Object{
		"sandboxID": box.ID, "templateID": templateID, "alias": "base", "clientID": "standin",
		"envdVersion": envdVersion, "envdAccessToken": token, "trafficAccessToken": nil, "domain": nil,
	})
}

func listed(box *standin.Box) standin.Object {
	return standin.Object{
		"sandboxID": box.ID, "templateID": templateID, "alias": "base", "clientID": "standin",
		"startedAt": box.Born.UTC(), "endAt": box.Born.Add(box.Lifetime).UTC(), "state": "running",
		"cpuCount": 2, "memoryMB": 2048, "diskSizeMB": 1024, "envdVersion": envdVersion, "metadata": box.Labels,
	}
}

func (s *Server) read(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	box := s.Find(r.PathValue("id"))
	if box == nil {
		return standin.Refuse(http.StatusNotFound, "no such sandbox")
	}
	detail := listed(box)
	detail["allowInternetAccess"] = box.Networked
	detail["network"] = standin.Object{"allowPublicTraffic": false}
	return standin.Reply(w, http.StatusOK, s.Amended(detail))
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	box := s.Find(r.PathValue("id"))
	if box == nil {
		return standin.Refuse(http.StatusNotFound, "no such sandbox")
	}
	box.Destroy()
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	query := r.URL.Query()
	if limit, err := strconv.Atoi(query.Get("limit")); query.Has("limit") && (err != nil || limit < 1 || limit > 100) {
		return standin.Refuse(http.StatusBadRequest, "limit must be from 1 to 100")
	}
	filter, err := url.ParseQuery(query.Get("metadata"))
	if err != nil {
		return standin.Refuse(http.StatusBadRequest, "invalid metadata filter")
	}
	labels := map[string]string{}
	for key := range filter {
		labels[key] = filter.Get(key)
	}
	page, next, err := s.Page(query.Get("nextToken"), labels)
	if err != nil {
		return standin.Refuse(http.StatusBadRequest, "%v", err)
	}
	if next != "" {
		w.Header().Set("X-Next-Token", next)
	}
	sandboxes := []standin.Object{}
	for _, box := range page {
		sandboxes = append(sandboxes, listed(box))
	}
	return standin.Reply(w, http.StatusOK, sandboxes)
}
