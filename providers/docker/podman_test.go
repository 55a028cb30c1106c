package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

var podmanOption = regexp.MustCompile(`^(r[ow]|(no)?(exec|suid|dev)|size=\d+|mode=\d+|U)$`)

// likePodman puts Podman's name and its rules for a tmpfs in front of an engine. make test-podman has the real one.
func likePodman(t *testing.T, config providers.Config) (endpoint string) {
	dial := engineOf(t, config).Dialer()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/version"):
			fmt.Fprint(w, `{"Components":[{"Name":"Podman Engine"}]}`)
			return
		case strings.HasSuffix(r.URL.Path, "/containers/create"):
			body, err := io.ReadAll(r.Body)
			var order container.CreateRequest
			if err := errors.Join(err, json.Unmarshal(body, &order)); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			for _, options := range order.HostConfig.Tmpfs {
				for option := range strings.SplitSeq(options, ",") {
					if !podmanOption.MatchString(option) {
						http.Error(w, "unknown mount option "+option, http.StatusInternalServerError)
						return
					}
				}
			}
			body = bytes.ReplaceAll(body, []byte(`,U"`), fmt.Appendf(nil, `,uid=%d,gid=%[1]d"`, nobody))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return "tcp://" + server.Listener.Addr().String()
}

func TestAnEngineLikePodman(t *testing.T) {
	t.Setenv("DOCKER_TLS_VERIFY", "")
	t.Setenv("DOCKER_CERT_PATH", "")
	config := testbed.Docker(t, testbed.Runc)
	config.Endpoint, config.Languages, config.Warm = likePodman(t, config), []record.Language{record.JavaScript}, new(0)
	hostedtest.Prints(t, hostedtest.Open(t, Open, config), `const fs = require("fs");
		console.log(["/tmp", "/run", "/var/tmp"].filter((folder) => { try { fs.writeFileSync(folder + "/file", ""); return true } catch {} }).join())`, "/tmp\n")
	config.Runtime = "runsc"
	hostedtest.Fails(t, Open, config, "containers.conf")
}

func TestKillsFile(t *testing.T) {
	for groups, want := range map[string]string{
		"0::/user.slice/libpod-1.scope/container\n":   "/sys/fs/cgroup/user.slice/libpod-1.scope/container/memory.events",
		"4:memory:/libpod-1\n1:cpu:/libpod-1\n0::/\n": "/sys/fs/cgroup/memory/libpod-1/memory.oom_control",
		"": "",
	} {
		if got := killsFile(groups); got != want {
			t.Errorf("%q gives %q, want %q", groups, got, want)
		}
	}
}
