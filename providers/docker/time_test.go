package docker

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

// behindProxy makes a room's engine a remote one, behind a proxy that closes each stream of events after a moment.
func behindProxy(t *testing.T, config providers.Config) providers.Config {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	socket := strings.TrimPrefix(config.Endpoint, "unix://")
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", socket)
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/events") {
			ctx, cancel := context.WithTimeout(r.Context(), 100*time.Millisecond)
			defer cancel()
			r = r.WithContext(ctx)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	config.Endpoint = "tcp://" + server.Listener.Addr().String()
	return config
}

// With a quarter of a processor, three seconds by the clock are well within a limit of two.
func TestAStarvedContainerGoesOnAndASleeperDoesNot(t *testing.T) {
	t.Parallel()
	const spin = "import time\nend = time.time() + 3\nwhile time.time() < end: pass"
	for _, name := range []string{testbed.Runc, testbed.GVisor, "remote"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := testbed.Docker(t, strings.TrimSuffix(name, "remote"))
			if name == "remote" {
				config = behindProxy(t, config)
			}
			config.CPUs, config.Warm = 0.25, new(0)
			room := hostedtest.Open(t, Open, config)
			session := hostedtest.Session(t, room, "/work")
			for source, want := range map[string]record.Ending{spin: record.EndOK, "import time; time.sleep(600)": record.EndTimeout} {
				request := hostedtest.Step("python3 -S main.py")
				request.TimeoutMS, request.Files = 2000, []record.File{{Path: "main.py", Content: record.Bytes(source)}}
				answer, err := room.Run(t.Context(), providers.Job{Request: request, Language: record.Python, Limits: hostedtest.Limits})
				if err != nil || answer.Ending != want || want == record.EndOK && answer.CPU == 0 {
					t.Errorf("a run: want %s, got %+v and %v", want, answer, err)
				}
				if answer, err = session.Call(t.Context(), request); err != nil || answer.Ending != want || want == record.EndOK && answer.CPU == 0 {
					t.Errorf("a call: want %s, got %+v and %v", want, answer, err)
				}
			}
		})
	}
}

func TestAStarvedSessionOutlastsItsLifetime(t *testing.T) {
	t.Parallel()
	config := testbed.Docker(t, testbed.Runc)
	config.CPUs, config.Image = 0.1, testbed.BusyboxImage
	room := hostedtest.Open(t, Open, config).(providers.SessionRoom)
	session, err := room.OpenSession(t.Context(), providers.SessionSpec{Workdir: "/work", Lifetime: 6 * time.Second, Limits: hostedtest.Limits})
	need.NoError(t, err)
	defer func() { need.NoError(t, session.Close()) }()
	hostedtest.Says(t, session, "yes >/dev/null & sleep 7; echo done", "done\n")
}

func TestAContainerKilledOrPausedFromOutside(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	config.Languages, config.Warm = []record.Language{record.JavaScript}, new(0)
	engine, room := engineOf(t, config), hostedtest.Open(t, Open, config)
	for title, meddle := range map[string]func(id string) error{
		"killed": func(id string) error { return engine.ContainerKill(t.Context(), id, "KILL") },
		"paused": func(id string) error { return engine.ContainerPause(t.Context(), id) },
	} {
		ended := make(chan error, 1)
		go func() {
			_, err := room.Run(t.Context(), hostedtest.Script(`process.title = "`+title+`"; setInterval(() => {}, 1000)`))
			ended <- err
		}()
		hostedtest.Eventually(t, "the program runs", func() bool {
			return slices.ContainsFunc(containers(t, engine, owner.Self()), func(id string) bool {
				top, err := engine.ContainerTop(t.Context(), id, nil)
				if err != nil { // it is on its way in or out, or Podman has looked for ps in the image
					top, _ = engine.ContainerTop(t.Context(), id, []string{"args"})
				}
				found := slices.ContainsFunc(top.Processes, func(row []string) bool {
					return slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) == title })
				})
				if found {
					need.NoError(t, meddle(id))
				}
				return found
			})
		})
		if err := <-ended; err == nil || providers.AsFault(err).Kind != providers.Broken || !strings.Contains(err.Error(), "from outside") {
			t.Errorf("%s: got %v", title, err)
		}
	}
}
