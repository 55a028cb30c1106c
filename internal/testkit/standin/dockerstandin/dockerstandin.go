// Package dockerstandin is a stand-in for Docker Cloud Sandboxes on loopback:
// Docker Hub's sign-in, and the management and sandbox endpoints of the
// service's OpenAPI specification. Programs really run, confined by bubblewrap.
package dockerstandin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
)

const (
	dockerID = "standin"
	image    = "standin/node-python:1"
)

// A Server is a running stand-in.
type Server struct {
	*standin.Service
	url string
	pat string

	mu        sync.Mutex
	bearers   map[string]bool
	grants    map[string]*grant
	sandboxes map[string]*sandbox
	usedKeys  map[string]bool
	failStart atomic.Bool
	maxUpload atomic.Int64
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{
		Service: standin.New(tb), bearers: map[string]bool{}, grants: map[string]*grant{},
		sandboxes: map[string]*sandbox{}, usedKeys: map[string]bool{},
	}
	site := s.Serve((*httptest.Server).Start, writeError)
	s.url, s.pat = site.URL, s.Secret()
	const all, one = " /sandboxes/v1/sandboxes", " /sandboxes/v1/sandboxes/{uid}"
	site.Handle("POST /v2/auth/token", standin.SignIn, s.signIn)
	site.Handle("POST"+all, standin.Create, s.managed(s.create))
	site.Handle("GET"+all, standin.List, s.managed(s.list))
	site.Handle("GET"+one, standin.Read, s.managed(s.read))
	site.Handle("DELETE"+one, standin.Delete, s.managed(s.delete))
	site.Handle("GET"+one+"/network-policies", standin.Read, s.managed(s.policies))
	site.Handle("POST"+one+"/endpoint-credentials", standin.SignIn, s.managed(s.issue))
	site.Handle("POST /at/{uid}/v1/files/upload", standin.Upload, s.sized(s.granted("sandboxesFilesWrite", upload)))
	site.Handle("GET /at/{uid}/v1/files/download", standin.Download, s.granted("sandboxesFilesRead", download))
	site.Handle("POST /at/{uid}/v1/processes/exec", standin.Exec, s.granted("sandboxesExec", s.exec))
	s.Env = map[string]string{"DOCKER_ID": dockerID, "DOCKER_PAT": s.pat}
	s.Config = providers.Config{
		Name: "dockercloud", Provider: "dockercloud", Concurrency: 4, Image: image,
		Endpoint: site.URL + "/sandboxes", USDPerSecond: 0.00002, CreatesPerSecond: 1000,
	}
	return s
}

// ExpireTokens ends the access tokens and endpoint credentials issued so far.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.bearers)
	for _, g := range s.grants {
		g.expired = true
	}
}

// FailStarts makes sandboxes reach the status failed in place of running.
func (s *Server) FailStarts() { s.failStart.Store(true) }

// LimitUploads refuses larger ones from now on.
func (s *Server) LimitUploads(bytes int64) { s.maxUpload.Store(bytes) }

// sized refuses a request that is too large with the code of a rate limit, as the service does.
func (s *Server) sized(next standin.Handler) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		if most := s.maxUpload.Load(); most > 0 && r.ContentLength > most {
			_, _ = io.Copy(io.Discard, r.Body) // or the client would see a broken connection
			return standin.Refuse(http.StatusTooManyRequests, "the request is too large")
		}
		return next(w, r)
	}
}

var codes = map[int]string{
	http.StatusBadRequest:           "invalidArgument",
	http.StatusUnsupportedMediaType: "invalidArgument",
	http.StatusUnauthorized:         "unauthenticated",
	http.StatusForbidden:            "permissionDenied",
	http.StatusNotFound:             "notFound",
	http.StatusConflict:             "failedPrecondition",
	http.StatusPreconditionFailed:   "failedPrecondition",
	http.StatusPreconditionRequired: "failedPrecondition",
	http.StatusTooManyRequests:      "resourceExhausted",
	http.StatusInternalServerError:  "internal",
	http.StatusServiceUnavailable:   "unavailable",
}

// writeError gives a wait in the error's details, as the specification does, and not in a header.
func writeError(w http.ResponseWriter, r *standin.Refusal) {
	const rpc = "type.googleapis.com/google.rpc."
	details := []standin.Object{}
	if seconds := w.Header().Get("Retry-After"); seconds != "" {
		w.Header().Del("Retry-After")
		details = append(details, standin.Object{"@type": rpc + "RetryInfo", "retryDelay": seconds + "s"})
	}
	if r.Message == standin.ErrFull.Error() {
		details = append(details, standin.Object{"@type": rpc + "QuotaFailure", "violations": []standin.Object{{"description": r.Message}}})
	}
	if r.Reason != "" {
		details = append(details, standin.Object{"@type": rpc + "ErrorInfo", "reason": r.Reason})
	}
	standin.Reply(w, r.Status, standin.Object{"code": codes[r.Status], "message": r.Message, "details": details})
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	who, refusal := standin.Decode[struct{ Identifier, Secret string }](r)
	if refusal != nil {
		return refusal
	}
	if who.Identifier != dockerID || who.Secret != s.pat || s.Revoked() {
		return standin.Refuse(http.StatusUnauthorized, "incorrect credentials %s", who.Secret)
	}
	token := s.Secret()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bearers[token] = true
	return standin.Reply(w, http.StatusOK, standin.Object{"access_token": token})
}

func bearer(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

// managed admits an access token, and runs next with the server locked.
func (s *Server) managed(next standin.Handler) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.bearers[bearer(r)] || s.Revoked() {
			return standin.Refuse(http.StatusUnauthorized, "the access token is invalid or has expired")
		}
		return next(w, r)
	}
}
