package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) { hostedtest.Main(m, Open) }

func engineOf(tb testing.TB, config providers.Config) *client.Client {
	tb.Helper()
	engine, err := connect(config.Endpoint)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = engine.Close() })
	return engine
}

// containers returns the IDs of those, running or not, whose owner label holds the text.
func containers(t *testing.T, engine *client.Client, owned string) (ids []string) {
	t.Helper()
	all, err := engine.ContainerList(t.Context(), container.ListOptions{All: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range all {
		if strings.Contains(c.Labels[owner.OwnerLabel], owned) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func TestKilledWorkerLeavesNothingRunning(t *testing.T) {
	for runtime := range tiers {
		t.Run(runtime, func(t *testing.T) {
			config := testbed.Docker(t, runtime)
			engine := engineOf(t, config)
			worker := hostedtest.StartWorker(t, hostedtest.Order{Config: config, Script: "for (;;);", Step: "while :; do :; done"})
			running := func() (count int) {
				for _, id := range containers(t, engine, fmt.Sprintf("-%d-", worker.Process.Pid)) {
					if found, err := engine.ContainerInspect(t.Context(), id); err == nil && found.State.Running {
						count++
					}
				}
				return count
			}
			hostedtest.Eventually(t, "a run, a session and two idle sandboxes are up", func() bool { return running() == 4 })
			if err := worker.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			hostedtest.Eventually(t, "none is running", func() bool { return running() == 0 })
		})
	}
}

// The connection stays open, as that of a frozen worker would.
func TestSandboxEndsAtItsOwnDeadline(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	h := &host{client: engineOf(t, config), image: pinnedImage{id: config.Image}}
	for name, options := range map[string]boot.Options{
		"shell": {Language: record.JavaScript, ShellParent: true}, "node": {Language: record.JavaScript},
		"python": {Language: record.JavaScript, Supervisor: record.Python},
	} {
		t.Run(name, func(t *testing.T) {
			options.Lifetime = 3 * time.Second
			launch, start := boot.New(options), time.Now()
			sandbox, err := h.Start(t.Context(), hosted.Spec{Argv: launch.Argv(), Stdout: io.Discard, Stderr: io.Discard, MemoryBytes: 256 << 20})
			if err != nil {
				t.Fatal(err)
			}
			payload, err := launch.Payload(hostedtest.Script(`try { process.kill(-1, "SIGSTOP") } finally { for (;;); }`))
			if err == nil {
				_, _ = sandbox.Stdin.Write(payload) // on a stalled machine the deadline may have passed
			}
			select {
			case <-sandbox.Gone:
				if time.Since(start) < options.Lifetime {
					t.Error("the sandbox ended early")
				}
			case <-time.After(hostedtest.Ample):
				t.Error("the sandbox outlived its deadline")
			}
			if err := errors.Join(err, sandbox.Destroy()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestReapingSparesOthers(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	config.Languages = []record.Language{record.JavaScript}
	h := &host{client: engineOf(t, config)}
	create := func(owned string, change func(map[string]string)) string {
		labels := owner.Labels(time.Now().Add(time.Hour))
		labels[owner.OwnerLabel] = owned
		change(labels)
		created, err := h.client.ContainerCreate(t.Context(), &container.Config{Image: config.Image, Cmd: []string{"true"}, Labels: labels}, nil, nil, nil, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := h.remove(created.ID); err != nil {
				t.Error(err)
			}
		})
		return created.ID
	}
	// An owner with this process's ID and another start time is dead.
	predecessor, keep := owner.Self()+"0", func(map[string]string) {}
	dead := create(predecessor, keep)
	spared := []string{
		create(owner.Self(), keep), create("elsewhere-1-1", keep),
		create(predecessor, func(labels map[string]string) { delete(labels, owner.Label) }),
	}
	hostedtest.Open(t, Open, config)
	left := containers(t, h.client, "")
	if slices.Contains(left, dead) {
		t.Error("the dead worker's container is still there")
	}
	for i, id := range spared {
		if !slices.Contains(left, id) {
			t.Errorf("container %d was removed", i)
		}
	}
}

func TestWarmSandboxesAreUsedAndCloseRemovesThem(t *testing.T) {
	config := testbed.Docker(t, testbed.Runc)
	config.Languages, config.Warm = []record.Language{record.JavaScript}, new(1)
	engine := engineOf(t, config)
	room := hostedtest.Open(t, Open, config)
	first := hostedtest.Prints(t, room, "", "")
	var waiting []string
	hostedtest.Eventually(t, "one unused sandbox is left", func() bool {
		waiting = containers(t, engine, owner.Self())
		return len(waiting) == 1 && waiting[0] != first.Instance
	})
	if second := hostedtest.Prints(t, room, "", ""); second.Instance != waiting[0] {
		t.Errorf("the job ran in %s while %s waited", second.Instance, waiting[0])
	}
	if err := room.Close(); err != nil {
		t.Fatal(err)
	}
	if left := containers(t, engine, owner.Self()); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestEngineStoppedInMidRun(t *testing.T) {
	engine := testbed.OwnDocker(t)
	config := engine.Config
	config.Runtime = "runsc-impostor"
	room := hostedtest.Open(t, Open, config)
	hostedtest.Offers(t, room, record.Container, "command:native javascript:v8 processes:sh python:cpython shell:sh system:sh")
	hostedtest.Prints(t, room, "console.log(1)", "1\n")
	session := hostedtest.Session(t, room, "/work")

	var calls sync.WaitGroup
	for name, call := range map[string]func(context.Context) (providers.Answer, error){
		"run": func(ctx context.Context) (providers.Answer, error) {
			return room.Run(ctx, hostedtest.Script(`process.title = "busy"; process.on("SIGTERM", () => process.exit(0)); setInterval(() => {}, 1000)`))
		},
		"call": func(ctx context.Context) (providers.Answer, error) {
			return session.Call(ctx, hostedtest.Step("sleep 600"))
		},
	} {
		calls.Go(func() {
			if answer, err := call(t.Context()); err == nil || providers.AsFault(err).Kind != providers.Broken || !providers.AsFault(err).Ran {
				t.Errorf("the %s: want a broken room; got %+v and %#v", name, answer, err)
			}
		})
	}
	api := engineOf(t, config)
	hostedtest.Eventually(t, "the program runs", func() bool {
		return slices.ContainsFunc(containers(t, api, owner.Self()), func(id string) bool {
			top, _ := api.ContainerTop(t.Context(), id, nil) // it may be on its way in or out
			return slices.ContainsFunc(top.Processes, func(row []string) bool { return slices.Contains(row, "busy") })
		})
	})
	engine.Stop()
	calls.Wait()
	if _, err := room.Run(t.Context(), hostedtest.Script("")); err == nil || providers.AsFault(err).Kind != providers.Broken || providers.AsFault(err).Ran {
		t.Errorf("with no engine, want a broken room in which nothing ran; got %#v", err)
	}
	engine.Start()
	hostedtest.Prints(t, room, "console.log(2)", "2\n")
}
