package docker

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/record"
)

func systemRoom(t *testing.T, runtime string) providers.Config {
	t.Helper()
	config := testbed.Docker(t, runtime)
	config.Image = ""
	return config
}

// A task is a session in its own image.
type task struct {
	*testing.T
	providers.Session
}

func openTask(t *testing.T, room providers.Room, lifetime time.Duration) task {
	t.Helper()
	session, err := room.(providers.SessionRoom).OpenSession(t.Context(), providers.SessionSpec{
		Needs: record.Needs{Language: record.System}, Lifetime: lifetime, Limits: hostedtest.Limits,
	})
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, session.Close()) })
	return task{t, session}
}

func inImage(name, command string) *record.Request {
	request := hostedtest.Step(command)
	request.Sandbox = &record.Sandbox{Image: name}
	return request
}

// fromDockerfile returns a call whose image no other test has built, and removes that image when the test ends.
func fromDockerfile(t *testing.T, dockerfile, command string) *record.Request {
	t.Helper()
	archive, err := contextOf(dockerfile, "unique", []byte(rand.Text()))
	need.NoError(t, err)
	request := hostedtest.Step(command)
	request.Sandbox, request.Files = &record.Sandbox{Context: "context.tar"}, []record.File{{Path: "context.tar", Content: archive}}
	from := sourceIn(t, request)
	engine := engineOf(t, testbed.Docker(t, ""))
	t.Cleanup(func() {
		_, _ = engine.ImageRemove(context.Background(), from.name, image.RemoveOptions{Force: true, PruneChildren: true}) // it may not have been built
	})
	return request
}

func sourceIn(t *testing.T, request *record.Request) source {
	t.Helper()
	from, err := sourceOf(lasting.Order{Sandbox: *request.Sandbox, Archive: request.Files[0].Content})
	need.NoError(t, err)
	return from
}

// ends makes a call that must have this ending and stdout.
func (k task) ends(request *record.Request, ending record.Ending, stdout string) providers.Answer {
	k.Helper()
	answer, err := k.Call(k.Context(), request)
	need.NoError(k, err)
	need.NoError(k, answer.Result.Check(request, answer.Ending, hostedtest.Limits.OutputBytes))
	if answer.Ending != ending || string(answer.Result.Last().Stdout) != stdout {
		k.Fatalf("%q: want %s and %.80q, got %.900s", request.Steps, ending, stdout, fmt.Sprintf("%+v", answer))
	}
	return answer
}

func (k task) says(command, stdout string) {
	k.Helper()
	k.ends(hostedtest.Step(command), record.EndOK, stdout)
}

func (k task) refuses(request *record.Request, phrase string) {
	k.Helper()
	answer, err := k.Call(k.Context(), request)
	if err != nil || answer.Result.Outcome != providers.OutcomeRefused || !strings.Contains(answer.Result.OutcomeDetail, phrase) {
		k.Fatalf("want a refusal with %q, got %+v and %v", phrase, answer, err)
	}
}

func (k task) fails(request *record.Request, kind providers.FaultKind, phrases ...string) {
	k.Helper()
	answer, err := k.Call(k.Context(), request)
	if err == nil || providers.AsFault(err).Kind != kind || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		k.Fatalf("want a %s fault with %q, got %+v and %#v: %[4]v", kind, phrases, answer, err)
	}
}

func inBothTiers(t *testing.T, test func(*testing.T, providers.Config)) {
	t.Helper()
	t.Parallel()
	for runtime := range tiers {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(t, systemRoom(t, runtime))
		})
	}
}

func TestRoomWithNoImageEarnsItsTier(t *testing.T) {
	t.Parallel()
	for runtime, tier := range map[string]record.Tier{testbed.Runc: record.Container, testbed.GVisor: record.Kernel, "runsc-impostor": record.Container} {
		room := hostedtest.Open(t, Open, systemRoom(t, runtime))
		need.NoError(t, providers.Smoke(t.Context(), room))
		if traits := room.Traits(); traits.Isolation != tier || len(traits.Engines) != 2 || traits.Network || !strings.Contains(traits.Policy, "network=none root=writable") {
			t.Errorf("%s has %+v", runtime, traits)
		}
		openTask(t, room, time.Hour).fails(inImage("", "true"), providers.Declined, "names no image")
		if _, err := room.Run(t.Context(), hostedtest.Script("")); providers.AsFault(err).Kind != providers.Refused {
			t.Errorf("a script gave %v", err)
		}
	}
}

func TestLanguagesNarrowSystem(t *testing.T) {
	t.Parallel()
	for language, count := range map[record.Language]int{record.JavaScript: 1, record.Processes: 1, record.System: 2} {
		config := testbed.Docker(t, testbed.Runc)
		config.Languages = []record.Language{language}
		if engines := hostedtest.Open(t, Open, config).Traits().Engines; len(engines) != count || engines[language] == "" {
			t.Errorf("a room for %s has %v", language, engines)
		}
	}
}

func TestInsideATasksImage(t *testing.T) {
	inBothTiers(t, func(t *testing.T, config providers.Config) {
		first := fromDockerfile(t, "FROM "+testbed.BusyboxImage+`
			COPY --from=`+testbed.FullImage+` /etc/passwd /app/copied
			RUN printf '%s\n' 'sleep 0.3; id -u >/tmp/entered; exec "$@"' >/enter
			ENV A=image B=image C=image
			WORKDIR /app
			USER nobody
			ENTRYPOINT ["sh", "/enter"]`, `echo $(id -u) $PWD $(ls) $A $B $C $(cat /tmp/entered)`)
		first.Sandbox.Env, first.Sandbox.Network, first.Env = []string{"B=sandbox", "C=sandbox"}, true, []string{"C=call"}
		k := openTask(t, hostedtest.Open(t, Open, config), time.Hour)
		if answer := k.ends(first, record.EndOK, "65534 /app copied image sandbox call 65534\n"); !strings.HasPrefix(answer.Environment, "sha256:") {
			t.Errorf("the environment is %q", answer.Environment)
		}
		k.says("echo out >/dev/stdout; echo x >/etc/x || ls /sys/class/net | grep -v '^lo$' | grep -c eth; true", "out\n0\n")

		root := hostedtest.Step(`echo served >/etc/page && chown nobody /etc/page && start-stop-daemon -S -c nobody -x /bin/id -- -u && grep CapEff /proc/self/status
			httpd -f -vv -p 80 -h /etc &
			(while sleep 0.05; do echo noise && touch /tmp/wrote; done) &`)
		root.User = "root"
		k.ends(root, record.EndOK, "65534\nCapEff:\t00000000200405fb\n")
		k.says("until wget -qO- http://localhost/page; do sleep 0.05; done", "served\n")
		root.User = "stranger"
		k.refuses(root, `"stranger": no such user`)

		slow := hostedtest.Step("echo begun; sleep 1001 & sleep 1001")
		slow.TimeoutMS = 2500
		if answer, err := k.Call(t.Context(), slow); err != nil || answer.Ending != record.EndTimeout {
			t.Fatalf("want a timeout, got %+v and %v", answer, err)
		}
		root.User, root.Steps = "root", []string{"rm /tmp/wrote; until [ -e /tmp/wrote ]; do sleep 0.05; done; while pgrep -f 'sleep 100[1]' >/dev/null; do sleep 0.05; done"}
		k.ends(root, record.EndOK, "")
		k.ends(hostedtest.Step("yes"), record.EndOutputLimit, strings.Repeat("y\n", int(hostedtest.Limits.OutputBytes/2)))

		steps := hostedtest.Step("true")
		steps.Steps = append(steps.Steps, "printf a; printf b >&2; exit 7", "echo never")
		if last := k.ends(steps, record.EndExit, "a").Result; len(last.Steps) != 2 || last.Last().ExitCode != 7 || last.Last().Stderr != "b" {
			t.Errorf("got %+v", last)
		}
		k.ends(hostedtest.Step("trap '' TERM; kill 0; echo on"), record.EndOK, "on\n")
		k.ends(hostedtest.Step("kill -9 0"), record.EndExit, "")
		k.says("wget -qO- http://localhost/page", "served\n")
	})
}

func TestFilesAndCarry(t *testing.T) {
	inBothTiers(t, func(t *testing.T, config providers.Config) {
		k := openTask(t, hostedtest.Open(t, Open, config), time.Hour)
		binary := make([]byte, 300<<10)
		_, _ = rand.Read(binary) // it never fails
		const odd = "it's -a\n$(name) *"
		program := record.HashedFile("/opt/out/run", []byte("#!/bin/sh\necho ran"))
		program.Executable = true
		first := inImage(testbed.FullImage, "/opt/out/run; cd /opt/out; mkdir empty; echo h >.hidden; ln -s /etc loop; mkfifo pipe; ln -s /etc/passwd /app/link; echo >/left")
		first.Sandbox.Workdir = "/app"
		first.Files = []record.File{{Path: odd, Content: record.Bytes(binary)}, program, {Path: "none"}}
		first.Artifacts = []string{"missing", odd, "/app/none"}
		old := k.ends(first, record.EndOK, "ran\n")
		if want := []record.File{first.Files[0], {Path: "/app/none"}}; !slices.Equal(old.Result.Artifacts, want) {
			t.Errorf("the artifacts are %.200q", old.Result.Artifacts[0].Content)
		}
		call := hostedtest.Step("head -c 5 /etc/passwd; head -c 2000000 /dev/zero >big")
		call.Files, call.Artifacts = []record.File{{Path: "link", Content: "replaced"}}, []string{"big"}
		k.ends(call, record.EndOutputLimit, "root:")
		call.Artifacts = []string{"/opt/out/pipe"}
		k.refuses(call, "not a regular file")
		call.Files = []record.File{{Path: "/etc/passwd/file", Content: record.Bytes(binary)}}
		k.refuses(call, "cannot be written")

		second := fromDockerfile(t, "FROM "+testbed.BusyboxImage+"\nCOPY unique /opt/out/stale", "ls -A /opt/out; /opt/out/run; ls /left /app/none /context.tar; true")
		second.Sandbox.Carry, second.Artifacts = []string{"/opt/out", "/missing", "/app/" + odd}, []string{"/app/" + odd}
		next := k.ends(second, record.EndOK, ".hidden\nempty\nrun\nran\n")
		if len(next.Result.Artifacts) != 1 || next.Result.Artifacts[0].Content != record.Bytes(binary) || next.Environment == old.Environment {
			t.Errorf("the second sandbox is %s, and has %d of the files", next.Environment, len(next.Result.Artifacts))
		}
		if _, err := engineOf(t, config).ContainerInspect(t.Context(), old.Instance); !errdefs.IsNotFound(err) {
			t.Errorf("looking for the first sandbox gave %v", err)
		}
	})
}

func TestRootCanEndOnlyItsOwnSandbox(t *testing.T) {
	inBothTiers(t, func(t *testing.T, config providers.Config) {
		config.DiskBytes = 8 << 20
		room := hostedtest.Open(t, Open, config)
		start := func() task {
			k := openTask(t, room, time.Hour)
			first := inImage(testbed.BusyboxImage, "true")
			first.Sandbox.MemoryBytes = 64 << 20
			k.ends(first, record.EndOK, "")
			return k
		}
		k := start()
		k.says("rm /bin/sh", "")
		k.refuses(&record.Request{Kind: record.KindProject, Artifacts: []string{"/etc/passwd"}}, "no sh")
		k.fails(hostedtest.Step("true"), providers.Crashed, "sh is removed")
		start().fails(hostedtest.Step("kill -ALRM 1; sleep 1000"), providers.Crashed)
		start().ends(hostedtest.Step("tail /dev/zero"), record.EndMemory, "")

		k = start()
		k.refuses(hostedtest.Step("for f in a b c; do head -c 4000000 /dev/zero >$f; done; sync; sleep 1000"), "disk limit of 8 MiB")
		k.refuses(inImage(testbed.BusyboxImage, "true"), "disk limit")
	})
}

func TestLifetimeLeavesOutTheBuild(t *testing.T) {
	t.Parallel()
	const lifetime = 2 * time.Second
	k := openTask(t, hostedtest.Open(t, Open, systemRoom(t, testbed.Runc)), lifetime)
	first := fromDockerfile(t, "FROM "+testbed.BusyboxImage+"\nCOPY unique /\nRUN sleep 2", "")
	first.Steps = nil
	k.ends(first, record.EndOK, "")
	k.fails(hostedtest.Step("sleep 1000"), providers.Broken)
	if !k.Session.(interface{ Expired() bool }).Expired() {
		t.Error("the session has not expired")
	}
}

func TestKillFromOutsideIsTheRoomsFault(t *testing.T) {
	t.Parallel()
	config := systemRoom(t, testbed.Runc)
	k := openTask(t, hostedtest.Open(t, Open, config), time.Hour)
	need.NoError(t, engineOf(t, config).ContainerKill(t.Context(), k.ends(inImage(testbed.BusyboxImage, "true"), record.EndOK, "").Instance, "KILL"))
	k.fails(hostedtest.Step("true"), providers.Broken, "from outside")
}

// A killed worker's connections close, and nothing else is done for it.
func TestSandboxEndsWithItsConnection(t *testing.T) {
	inBothTiers(t, func(t *testing.T, config providers.Config) {
		r := hostedtest.Open(t, Open, config).(*room)
		var m *lasting.Sandbox
		k := task{t, lasting.Open(providers.SessionSpec{Lifetime: time.Hour, Limits: hostedtest.Limits}, func(ctx context.Context, order lasting.Order) (_ *lasting.Sandbox, err error) {
			m, err = r.startSandbox(ctx, order)
			return m, err
		})}
		t.Cleanup(func() { need.NoError(t, k.Close()) })
		k.ends(inImage(testbed.FullImage, "setsid sleep 1000 &"), record.EndOK, "")
		need.NoError(t, m.Init.(interface{ CloseWrite() error }).CloseWrite())
		select {
		case <-m.Gone:
		case <-time.After(hostedtest.Ample):
			t.Error("the sandbox goes on")
		}
	})
}
