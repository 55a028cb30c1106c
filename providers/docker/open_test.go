package docker

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func TestOpenExplains(t *testing.T) {
	emptyRegistry := httptest.NewServer(http.NotFoundHandler())
	defer emptyRegistry.Close()
	for phrase, change := range map[string]func(*providers.Config){
		"systemctl start docker":   func(c *providers.Config) { c.Endpoint = "unix:///tmp/fanseal-no-such-socket" },
		"such as unix://":          func(c *providers.Config) { c.Endpoint = "docker.sock" },
		"needs an image":           func(c *providers.Config) { c.Image, c.Languages = "", []record.Language{record.Python} },
		"docker pull":              func(c *providers.Config) { c.Image = emptyRegistry.Listener.Addr().String() + "/missing" },
		"no network called bridge": func(c *providers.Config) { c.Image, c.Network = "", providers.NetworkBuild },
		"runsc install":            func(c *providers.Config) { c.Runtime = "missing" },
		"lower cpus":               func(c *providers.Config) { c.CPUs = 1e6 },
		"has no python3":           func(c *providers.Config) { c.Image, c.Languages = testbed.NodeImage, []record.Language{record.Python} },
		"cannot keep sessions":     func(c *providers.Config) { c.Image, c.Languages = testbed.NodeImage, []record.Language{record.Shell} },
	} {
		t.Run(phrase, func(t *testing.T) {
			config := testbed.Docker(t, testbed.Runc)
			change(&config)
			hostedtest.Fails(t, Open, config, phrase)
		})
	}
}

func TestConfinement(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	config.CPUs, config.USDPerSecond = 0.5, 0.001
	room := hostedtest.Open(t, Open, config)
	answer := hostedtest.Prints(t, room, `const status = require("fs").readFileSync("/proc/self/status", "utf8");
		console.log(status.match(/^(Uid|CapBnd|NoNewPrivs|Seccomp):\s+\w+/gm).join(" ").replace(/\s+/g, " "))`,
		"Uid: 65534 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2\n")
	if answer.Billed <= 0 {
		t.Error("a paid room billed nothing")
	}
	session := hostedtest.Session(t, room, "/tmp/inside/work")
	hostedtest.Says(t, session, "touch kept /tmp/lost; cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us | head -c 5", "50000")
	hostedtest.Says(t, session, "ls . /tmp", ".:\nkept\n\n/tmp:\ninside\n")
}

// registry serves the busybox image on loopback, and returns its name there and its digest.
func registry(t *testing.T, h *host) (name, digest string) {
	created, err := h.client.ContainerCreate(t.Context(), &container.Config{Image: testbed.BusyboxImage, Cmd: []string{"true"}}, nil, nil, nil, "")
	if err != nil {
		t.Fatal(err)
	}
	export, err := h.client.ContainerExport(t.Context(), created.ID)
	if err != nil {
		t.Fatal(err)
	}
	layer, err := io.ReadAll(export)
	if err := errors.Join(err, export.Close(), h.remove(created.ID)); err != nil {
		t.Fatal(err)
	}
	blobs := map[string][]byte{}
	add := func(content []byte) string {
		digest := "sha256:" + record.Sum(content).String()
		blobs[digest] = content
		return digest
	}
	const media = "application/vnd.docker."
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"Volumes":{"/data":{}},"Entrypoint":["false"]},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, add(layer))
	digest = add(fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":%q,"size":%d,"digest":%q},"layers":[{"mediaType":%q,"size":%d,"digest":%q}]}`,
		media+"distribution.manifest.v2+json", media+"container.image.v1+json", len(config), add(config), media+"image.rootfs.diff.tar.gzip", len(layer), add(layer)))
	blobs["latest"] = blobs[digest]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := blobs[path.Base(r.URL.Path)]
		w.Header().Set("Content-Type", media+"distribution.manifest.v2+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(content) // the engine reports a short read
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/pulled", digest
}

func TestPullsAndPins(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	h := &host{client: engineOf(t, config)}
	name, digest := registry(t, h)
	var notices bytes.Buffer
	config.Image, config.Notices = name, &notices
	room := hostedtest.Open(t, Open, config)
	pulled, err := h.client.ImageInspect(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, reference := range []string{name, pulled.ID} {
			_, _ = h.client.ImageRemove(context.Background(), reference, image.RemoveOptions{Force: true}) // the first may take the second with it
		}
	})
	if got := room.Traits().Environment; got != name+"@"+digest {
		t.Errorf("the environment is %s, want the digest %s", got, digest)
	}
	if !strings.Contains(notices.String(), " MB\n") || !strings.Contains(notices.String(), "pulled "+name) {
		t.Errorf("the notices are %q", &notices)
	}
	if err := h.client.ImageTag(t.Context(), testbed.FullImage, name); err != nil {
		t.Fatal(err)
	}
	hostedtest.Says(t, hostedtest.Session(t, room, "/work"), "command -v busybox; cd /data && ! touch file", "/usr/bin/busybox\n")
}

func TestDockerHostWithTLS(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	dial := engineOf(t, config).Dialer()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	server := httptest.NewUnstartedServer(proxy)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	config.Endpoint, config.Languages = "", []record.Language{record.JavaScript}
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	t.Setenv("DOCKER_TLS_VERIFY", "")
	t.Setenv("DOCKER_CERT_PATH", "")
	hostedtest.Fails(t, Open, config, "DOCKER_TLS_VERIFY")

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	certificate, dir := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}, t.TempDir()
	for name, block := range map[string]*pem.Block{"ca.pem": certificate, "cert.pem": certificate, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	t.Setenv("DOCKER_CERT_PATH", dir)
	hostedtest.Prints(t, hostedtest.Open(t, Open, config), "console.log(6 * 7)", "42\n")
}
