package docker

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/api/types/volume"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

const busybox = "FROM " + testbed.BusyboxImage + "\nCOPY unique /\n"

type notices struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *notices) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(line)
}

func (n *notices) builds() int { return strings.Count(n.text.String(), "building the image") }

func TestRoomsShareOneBuild(t *testing.T) {
	t.Parallel()
	config, said := systemRoom(t, testbed.Runc), &notices{}
	config.Notices = said
	first := fromDockerfile(t, busybox+"RUN sleep 1", "true")
	rooms := []providers.Room{hostedtest.Open(t, Open, config), hostedtest.Open(t, Open, config)}

	// A dead worker held the turn to build.
	from := sourceIn(t, first)
	labels := owner.Labels(time.Now().Add(time.Hour))
	labels[owner.OwnerLabel] += "0"
	_, err := engineOf(t, config).VolumeCreate(t.Context(), volume.CreateOptions{Name: strings.Replace(from.name, ":", "-", 1), Labels: labels})
	need.NoError(t, err)

	digests := make([]string, 3)
	var group sync.WaitGroup
	for i := range digests {
		k := openTask(t, rooms[i%2], time.Hour)
		group.Go(func() { digests[i] = k.ends(first, record.EndOK, "").Environment })
	}
	group.Wait()
	if said.builds() != 1 || digests[0] != digests[1] || digests[0] != digests[2] {
		t.Errorf("the images are %v, after %q", digests, &said.text)
	}
}

func TestDeclines(t *testing.T) {
	t.Parallel()
	emptyRegistry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(emptyRegistry.Close)
	missing := emptyRegistry.Listener.Addr().String() + "/missing"
	late, huge := fromDockerfile(t, busybox+"RUN sleep 1000", "true"), inImage(testbed.BusyboxImage, "true")
	late.Sandbox.BuildMS, huge.Sandbox.MemoryBytes = 1000, 1<<50
	config, said := systemRoom(t, testbed.Runc), &notices{}
	config.Notices = said
	room := hostedtest.Open(t, Open, config)
	failing := fromDockerfile(t, busybox+"RUN seq 5000; echo no space left on device; exit 3", "true")
	for range 2 {
		openTask(t, room, time.Hour).fails(failing, providers.Declined, "code: 3", "network: build", "\n4999\n")
	}
	if said.builds() != 1 {
		t.Errorf("the failure was not remembered: %q", &said.text)
	}
	for phrase, request := range map[string]*record.Request{
		"took over 1s":     late,
		"a larger machine": huge,
		"docker pull":      inImage(missing, "true"),
		"reference format": inImage("no such name", "true"),
		"its base image":   fromDockerfile(t, "FROM "+missing, "true"),
		"docker build":     fromDockerfile(t, "FORM x", "true"),
		"needs /bin/sh":    inImage(testbed.NodeImage, "true"),
		"lacks head in":    fromDockerfile(t, "FROM "+testbed.FullImage+"\nRUN rm /bin/head", "true"),
		"exited with 9":    fromDockerfile(t, busybox+"ENTRYPOINT exit 9", "true"),
		"names no sandbox": hostedtest.Step("true"),
	} {
		t.Run(phrase, func(t *testing.T) { openTask(t, room, time.Hour).fails(request, providers.Declined, phrase) })
	}
}

func TestBuildKitSyntax(t *testing.T) {
	t.Parallel()
	r := hostedtest.Open(t, Open, systemRoom(t, testbed.Runc)).(*room)
	const flags = busybox + "COPY --chmod=750 unique /file\nRUN --mount=type=tmpfs,target=/t "
	openTask(t, r, time.Hour).ends(fromDockerfile(t, flags+"ls /sys/class/net | grep -c eth >/links; true", "stat -c %a /file; cat /links"), record.EndOK, "750\n0\n")
	openTask(t, r, time.Hour).fails(fromDockerfile(t, flags+"echo $((6 * 7)); exit 3", "true"), providers.Declined, "network: build", "ends:\n42")

	heredoc := fromDockerfile(t, busybox+"RUN cat <<EOF >/note\nfrom os import path\nEOF\n", "cat /note")
	if k := openTask(t, r, time.Hour); versions.LessThan(r.host.client.ClientVersion(), heredocAPI) {
		k.fails(heredoc, providers.Declined, "Docker 23")
	} else {
		k.ends(heredoc, record.EndOK, "from os import path\n")
	}
}

func TestReadingADockerfile(t *testing.T) {
	t.Parallel()
	const dockerfile = "# syntax=front:1\nFROM --platform=linux/amd64 one:1 AS Tools\nRUN python3 - <<'END'\nfrom os import path\nEND\n" +
		"RUN python3 -c \"\\\nfrom sys import path\"\nFROM $BASE\nfrom tools\nFROM scratch\nCOPY --from=0 /a /a\nCOPY --link --from=two /b /b\n"
	if bases := basesOf(dockerfile); !slices.Equal(bases, []string{"front:1", "one:1", "two"}) {
		t.Errorf("the bases are %q", bases)
	}
	for text, want := range map[string]bool{
		"RUN <<EOF": true, "RUN a \\\n && cat >b <<-'EOF'": true, "COPY --chown=a --chmod=7 a b": true, "run --mount=a b": true,
		"RUN ls --all": false, "RUN cat <<<word": false, "RUN echo $((1<<2))": false, "COPY --from=a b c": false, "RUN a\n# <<EOF": false,
	} {
		if buildKitSyntax.MatchString("FROM a\n"+text+"\n") != want {
			t.Errorf("%q needs BuildKit: want %t", text, want)
		}
	}
}

// Whatever a task or the engine sends, the readers keep within it.
func FuzzReaders(f *testing.F) {
	f.Add("FROM a AS b\nRUN <<EOF\n\x1a\x03\x22\x01a")
	f.Fuzz(func(t *testing.T, text string) {
		for _, part := range append(basesOf(text), string(slices.Concat(fieldsOf([]byte(text), 3)...))) {
			if len(part) > len(text) {
				t.Errorf("read %q", part)
			}
		}
	})
}

func TestATasksImageIsPulledAndPinned(t *testing.T) {
	config := systemRoom(t, testbed.Runc)
	h := &host{client: engineOf(t, config)}
	name, digest := registry(t, h)
	t.Cleanup(func() { _, _ = h.client.ImageRemove(context.Background(), name, image.RemoveOptions{Force: true}) })
	from := source{name: name, limit: hostedtest.Ample}
	r := hostedtest.Open(t, Open, config).(*room)
	pulled, err := r.taskImage(t.Context(), from)
	need.NoError(t, err)
	t.Cleanup(func() { _, _ = h.client.ImageRemove(context.Background(), pulled.id, image.RemoveOptions{Force: true}) })
	need.NoError(t, h.client.ImageTag(t.Context(), testbed.FullImage, name))
	if again, err := r.taskImage(t.Context(), from); err != nil || again.id != pulled.id || again.digest != name+"@"+digest {
		t.Errorf("got %+v and %v, after %+v", again, err, pulled)
	}
}

// The network is an internal one of the test's own, and the server is a sandbox on it.
func TestNetwork(t *testing.T) {
	t.Parallel()
	config, bridge := systemRoom(t, testbed.Runc), "fanseal-test-"+rand.Text()
	engine := engineOf(t, config)
	_, err := engine.NetworkCreate(t.Context(), bridge, network.CreateOptions{Internal: true})
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, engine.NetworkRemove(context.Background(), bridge)) })
	opener := func(ctx context.Context, config providers.Config) (providers.Room, error) {
		return open(ctx, config, bridge)
	}
	roomWith := func(setting providers.Network) providers.Room {
		config.Network = setting
		room := hostedtest.Open(t, opener, config)
		if traits := room.Traits(); traits.Network != (setting == providers.NetworkAll) || strings.Contains(traits.Policy, " network=none") == traits.Network {
			t.Errorf("network: %s gives %+v", setting, traits)
		}
		return room
	}
	server := inImage(testbed.BusyboxImage, "echo reached >/tmp/page; httpd -h /tmp")
	server.Sandbox.Network = true
	found, err := engine.ContainerInspect(t.Context(), openTask(t, roomWith(providers.NetworkAll), time.Hour).ends(server, record.EndOK, "").Instance)
	need.NoError(t, err)
	fetch := fmt.Sprintf("(wget -qO- http://%s/page || echo cut off)", found.NetworkSettings.Networks[bridge].IPAddress)

	for _, c := range []struct {
		setting providers.Network
		asks    bool
		want    string
	}{
		{providers.NetworkNone, true, "cut off\ncut off\n"},
		{providers.NetworkBuild, true, "reached\ncut off\n"},
		{providers.NetworkAll, false, "reached\ncut off\n"},
		{providers.NetworkAll, true, "reached\nreached\n"},
	} {
		first := fromDockerfile(t, busybox+"RUN "+fetch+" >/built", "cat /built; "+fetch)
		first.Sandbox.Network = c.asks
		openTask(t, roomWith(c.setting), time.Hour).ends(first, record.EndOK, c.want)
	}

	config = systemRoom(t, testbed.GVisor)
	config.Network = providers.NetworkAll
	hostedtest.Fails(t, opener, config, "--network=none")
}
