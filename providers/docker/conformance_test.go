package docker

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/record"
)

var tiers = map[string]record.Tier{testbed.Runc: record.Container, testbed.GVisor: record.Kernel}

func TestConformance(t *testing.T) {
	t.Parallel()
	for runtime, tier := range tiers {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			room := hostedtest.Open(t, Open, testbed.Docker(t, runtime))
			hostedtest.Offers(t, room, tier, "command:native javascript:v8 processes:sh python:cpython shell:sh system:sh")
			conformance.Run(t, room)
			t.Run("sessions", func(t *testing.T) { sessiontest.Run(t, room) })
		})
	}
}

func TestLastingSessions(t *testing.T) {
	t.Parallel()
	for runtime, image := range map[string]string{testbed.Runc: testbed.BusyboxImage, testbed.GVisor: testbed.FullImage} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			config := testbed.Docker(t, runtime)
			config.Image, config.Languages = image, []record.Language{record.Processes}
			engine := engineOf(t, config)
			sessiontest.Lasting(t, hostedtest.Open(t, Open, config), sessiontest.LastingOptions{Kill: func(instance string) {
				need.NoError(t, engine.ContainerKill(t.Context(), instance, "KILL"))
			}})
		})
	}
}

func TestImageWithOnlyBusybox(t *testing.T) {
	t.Parallel()
	config := testbed.Docker(t, testbed.Runc)
	config.Image = testbed.BusyboxImage
	room := hostedtest.Open(t, Open, config)
	hostedtest.Offers(t, room, record.Container, "command:native processes:sh shell:sh system:sh")
	conformance.Run(t, room)
	sessiontest.RunWith(t, room, sessiontest.Options{Workdir: "/srv/my task"})
}

// With no shell, the interpreter supervises itself.
func TestImageWithOnlyAnInterpreter(t *testing.T) {
	t.Parallel()
	for image, engines := range map[string]string{testbed.NodeImage: "javascript:v8 processes:sh", testbed.PythonImage: "processes:sh python:cpython"} {
		t.Run(engines, func(t *testing.T) {
			config := testbed.Docker(t, testbed.Runc)
			config.Image, config.Warm = image, new(0)
			room := hostedtest.Open(t, Open, config)
			hostedtest.Offers(t, room, record.Container, engines+" system:sh")
			conformance.Run(t, room)
		})
	}
}

func TestCommand(t *testing.T) { hostedtest.Command(t, Open, testbed.Docker(t, testbed.Runc)) }

// With busybox, as in Alpine, process 1 outlives a closed stdin. The run must still end at the kill.
func TestAKillForMemoryEndsABusyboxRun(t *testing.T) {
	t.Parallel()
	config := testbed.Docker(t, testbed.Runc)
	config.Image, config.Command, config.Engine = testbed.BusyboxImage, []string{"awk", "-f"}, "awk"
	room := hostedtest.Open(t, Open, config)
	job := hostedtest.Script(`BEGIN { print "before"; fflush(); system("tail /dev/zero; sleep 1000") }`)
	if answer, err := room.Run(t.Context(), job); err != nil || answer.Ending != record.EndMemory || string(answer.Result.Stdout) != "before\n" {
		t.Errorf("want the memory limit, got %+v and %v", answer, err)
	}
}
