// Package kubestandin is a stand-in on loopback for a Kubernetes API server with
// the agent-sandbox controller. It serves only what deploy/agentsandbox/rbac.yaml
// grants. Commands really run, confined by bubblewrap.
//
//	server := kubestandin.Start(t)
//	server.Change(func(c *kubestandin.Cluster) { c.Handler = "kata" })
//	room, err := agentsandbox.Open(ctx, server.Config)
package kubestandin

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
)

// The names of the one namespace, warm pool and template, and the image's digest.
const (
	Namespace = "rooms"
	Pool      = "pool"
	Template  = "template"
	Digest    = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

// A Cluster is what a test may change. Its zero value is a sound runc cluster.
type Cluster struct {
	// Template is a JSON patch to the template's spec, and Pod one to each new pod, as by admission.
	Template, Pod string
	// Policies, if set, is a JSON list that replaces the namespace's one policy, which denies all.
	Policies string
	// Handler, if set, is that of the RuntimeClass that pods are given.
	Handler string
	// Node is where new pods are placed.
	Node string
	// HonestNodes report the boot ID that pods see. Otherwise every pod looks like a virtual machine.
	HonestNodes bool
	// Unenforced lets pods connect to the address of the API service.
	Unenforced bool
	// NotReady, if set, is the "Reason: message" with which new SandboxClaims stay not ready.
	NotReady string
	// NoController leaves new SandboxClaims with no status.
	NoController bool
	// Compacted makes the next listing of SandboxClaims that is continued start over.
	Compacted bool
	// Interruption ends each command that prints [Trigger].
	Interruption Interruption
	// OneContainer has a pod's commands share their processes and files, as real ones do, at the price of a slower start.
	OneContainer bool
	// ClockAhead is how far the cluster's clock is ahead.
	ClockAhead time.Duration
}

// A Server is a running stand-in.
type Server struct {
	*standin.Service

	tb        testing.TB
	tokenFile string
	commands  sync.WaitGroup
	// containers has the ID of each box whose one container was started.
	containers sync.Map

	mu      sync.Mutex
	cluster Cluster
	token   string
	// pods holds the pod of each SandboxClaim, by the ID that the two share.
	pods map[string]*pod
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{Service: standin.New(tb), tb: tb, pods: map[string]*pod{}}
	tb.Cleanup(s.commands.Wait)
	const extensions = "/apis/extensions.agents.x-k8s.io/v1beta1/namespaces/" + Namespace
	// A kubeconfig's credentials are sent over nothing but TLS.
	site := s.Serve((*httptest.Server).StartTLS, writeError)
	handle := func(pattern string, call standin.Call, handler standin.Handler) {
		site.Handle(pattern, call, s.signedIn(handler))
	}
	handle("POST "+extensions+"/sandboxclaims", standin.Create, s.createClaim)
	handle("GET "+extensions+"/sandboxclaims", standin.List, s.listClaims)
	handle("DELETE "+extensions+"/sandboxclaims/{name}", standin.Delete, s.deleteClaim)
	handle("GET "+extensions+"/sandboxwarmpools", standin.Read, listPools)
	handle("GET "+extensions+"/sandboxtemplates/"+Template, standin.Read, s.readTemplate)
	handle("GET /apis/networking.k8s.io/v1/namespaces/"+Namespace+"/networkpolicies", standin.Read, s.listPolicies)
	handle("GET /apis/node.k8s.io/v1/runtimeclasses/"+className, standin.Read, s.readClass)
	handle("GET /api/v1/nodes/{name}", standin.Read, s.readNode)
	handle("GET /api/v1/namespaces/"+Namespace+"/pods/{name}", standin.Read, s.readPod)
	handle("GET /api/v1/namespaces/"+Namespace+"/pods/{name}/exec", standin.Exec, s.exec)

	dir := tb.TempDir()
	s.tokenFile = filepath.Join(dir, "token")
	s.RotateToken()
	s.Config = providers.Config{Name: "k8s", Provider: "agentsandbox", Concurrency: 4, WarmPool: Pool, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := os.WriteFile(s.Config.Kubeconfig, s.kubeconfig(site), 0o600); err != nil {
		tb.Fatal(err)
	}
	return s
}

func (s *Server) kubeconfig(site *standin.Site) []byte {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})
	named := func(kind string, body standin.Object) []standin.Object {
		return []standin.Object{{"name": "standin", kind: body}}
	}
	return standin.Encode(standin.Object{
		"apiVersion": "v1", "kind": "Config", "current-context": "standin",
		"clusters": named("cluster", standin.Object{"server": site.URL, "certificate-authority-data": authority}),
		"users":    named("user", standin.Object{"tokenFile": s.tokenFile}),
		"contexts": named("context", standin.Object{"cluster": "standin", "user": "standin", "namespace": Namespace}),
	})
}

// Change alters the cluster from now on.
func (s *Server) Change(change func(*Cluster)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.cluster)
}

func (s *Server) state() (now Cluster) {
	s.Change(func(c *Cluster) { now = *c })
	return now
}

// RotateToken makes the token expire, and puts a new one in the file that the kubeconfig names.
func (s *Server) RotateToken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = s.Secret()
	if err := errors.Join(os.WriteFile(s.tokenFile+".new", []byte(s.token), 0o600), os.Rename(s.tokenFile+".new", s.tokenFile)); err != nil {
		s.tb.Error(err)
	}
}

func (s *Server) signedIn(next standin.Handler) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		w.Header().Set("Date", time.Now().Add(s.state().ClockAhead).UTC().Format(http.TimeFormat))
		s.mu.Lock()
		valid := r.Header.Get("Authorization") == "Bearer "+s.token
		s.mu.Unlock()
		if !valid || s.Revoked() {
			return standin.Refuse(http.StatusUnauthorized, "Unauthorized")
		}
		return next(w, r)
	}
}

func writeError(w http.ResponseWriter, r *standin.Refusal) {
	status := standin.Object{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": r.Status, "message": r.Message, "reason": r.Reason}
	if r.Reason == "" {
		status["reason"] = strings.ReplaceAll(http.StatusText(r.Status), " ", "")
	}
	switch r.Status {
	case http.StatusNotFound:
		status["details"] = standin.Object{}
	case http.StatusTooManyRequests:
		status["details"] = standin.Object{"retryAfterSeconds": standin.RetryAfter.Seconds()}
	}
	standin.Reply(w, r.Status, status)
}
