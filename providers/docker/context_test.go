package docker

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testcert"
	"github.com/fanseal/fanseal/providers"
)

// emptyEngine has no image, and reports a failed pull as newer engines do, in errorDetail alone.
func emptyEngine(name string) *httptest.Server {
	return httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := map[string]string{
			"_ping": "OK", "volumes": "{}",
			"info":   `{"OSType":"linux","MemoryLimit":true,"PidsLimit":true,"DefaultRuntime":"runc","Runtimes":{"runc":{}}}`,
			"create": fmt.Sprintf(`{"status":"Pulling"}{"errorDetail":{"message":"%s has no space left"}}`, name),
		}[path.Base(r.URL.Path)]
		if path.Base(path.Dir(r.URL.Path)) == "containers" {
			reply = "[]"
		} else if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, reply) // the client reports a short read
	}))
}

// onSocket starts an empty engine on a socket, and returns its address.
func onSocket(t *testing.T, name string) string {
	// A test's own folder has too long a name for a socket.
	folder, err := os.MkdirTemp("", "engine-")
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, os.RemoveAll(folder)) })
	engine := emptyEngine(name)
	need.NoError(t, engine.Listener.Close())
	engine.Listener, err = net.Listen("unix", filepath.Join(folder, "sock"))
	need.NoError(t, err)
	engine.Start()
	t.Cleanup(engine.Close)
	return "unix://" + engine.Listener.Addr().String()
}

func TestPullErrorInDetailAlone(t *testing.T) {
	hostedtest.Fails(t, Open, providers.Config{Image: "missing", Endpoint: onSocket(t, "this engine")}, "this engine has no space left")
}

// The docker command itself writes the contexts.
func TestContexts(t *testing.T) {
	program := need.Program(t, "docker")
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
		need.NoError(t, os.Unsetenv(name)) // older commands take an empty one for a choice
	}
	context := func(args ...string) {
		t.Helper()
		if said, err := exec.Command(program, append([]string{"context"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	reaches := func(engine string) {
		t.Helper()
		if found, err := findEngine(""); err != nil || found.address == client.DefaultDockerHost {
			t.Fatalf("want %s, got %+v and %v", engine, found, err)
		}
		hostedtest.Fails(t, Open, providers.Config{Image: "missing"}, engine+" has no space left")
	}
	if found, err := findEngine(""); err != nil || found.address != client.DefaultDockerHost {
		t.Errorf("with no context, got %+v and %v", found, err)
	}
	context("create", "desktop", "--docker", "host="+onSocket(t, "the desktop"))
	context("use", "desktop")
	reaches("the desktop")

	cert, key := testcert.Write(t)
	pair, err := tls.LoadX509KeyPair(cert, key)
	need.NoError(t, err)
	remote := emptyEngine("the server")
	remote.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	remote.StartTLS()
	t.Cleanup(remote.Close)
	context("create", "remote", "--docker", fmt.Sprintf("host=tcp://%s,ca=%s,cert=%[2]s,key=%s", remote.Listener.Addr(), cert, key))
	t.Setenv("DOCKER_CONTEXT", "remote")
	reaches("the server")

	t.Setenv("DOCKER_CONTEXT", "misspelt")
	_, err = findEngine("")
	inputtest.WantError(t, err, `"misspelt"`, "docker context use")
	t.Setenv("DOCKER_HOST", onSocket(t, "the host"))
	reaches("the host")
}
