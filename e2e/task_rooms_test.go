//go:build unix

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// oneTask writes a sweep with one task in the test image, which this script attempts.
func (u user) oneTask(script string) string {
	u.Write("tasks/a/task.toml", "[environment]\ndocker_image = '"+testbed.FullImage+"'\n")
	u.Write("tasks/a/instruction.md", "Do nothing.")
	u.Write("tasks/a/tests/test.sh", "#!/bin/sh\necho 1 >/logs/verifier/reward.txt")
	u.Write("tasks/a/solution/solve.sh", "#!/bin/sh\n"+script)
	return u.Write("sweep.yaml", "suite: {format: harbor, path: tasks}\nsamples: {oracle: solution}")
}

func TestTasksNeedADockerEngine(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "DOCKER_HOST=unix://"+u.Path("no.sock"))
	u.Run("enqueue", u.oneTask("true"), "-bundle", "out").Want(2, "so they need Docker", "set DOCKER_HOST")
}

func TestAnAttemptThatEndsItsSandboxFailsInTheDefaultRooms(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "DOCKER_HOST="+testbed.Docker(t, testbed.Runc).Endpoint)
	u.Run("enqueue", u.oneTask("kill -ALRM 1; sleep 600"), "-bundle", "out")
	u.Run("report", "out", "-verify").Want(0)
	if rooms, trial := u.Report("out").Rooms, u.Trials("out")[0]; len(rooms) != 2 || rooms[0].Provider != "docker" || trial.Cause != "crash" {
		t.Errorf("the rooms are %+v, and the trial is %+v", rooms, trial)
	}
}

func TestKillingEnqueueEndsItsTasksSandboxes(t *testing.T) {
	u := newUser(t)
	room := testbed.Docker(t, testbed.Runc)
	engine, err := client.NewClientWithOpts(client.WithHost(room.Endpoint), client.WithAPIVersionNegotiation())
	u.must(err)
	defer func() { u.must(engine.Close()) }()
	u.Env = append(u.Env, "DOCKER_HOST="+room.Endpoint)
	waiting := fmt.Sprintf("sleep 600.%d", os.Getpid())
	process := u.Start("enqueue", u.oneTask(waiting), "-bundle", "out")
	sandboxes := func() (count int) {
		all, err := engine.ContainerList(t.Context(), container.ListOptions{})
		u.must(err)
		for _, c := range all {
			top, _ := engine.ContainerTop(t.Context(), c.ID, nil) // it may have ended
			if slices.ContainsFunc(top.Processes, func(columns []string) bool { return slices.Contains(columns, waiting) }) {
				count++
			}
		}
		return count
	}
	hostedtest.Eventually(t, "both attempts run", func() bool { return sandboxes() == 2 })
	process.Stop(os.Kill)
	hostedtest.Eventually(t, "both have ended", func() bool { return sandboxes() == 0 })
}

// A docker room has gained the language system since the release.
func TestAReleasedBundleResumesInItsDockerRooms(t *testing.T) {
	u := newUser(t)
	rooms := u.rooms(nil, testbed.Docker(t, testbed.Runc), testbed.Docker(t, testbed.GVisor))
	const firstCopy = 10 // the lines up to the checkpoint after it
	var segment bytes.Buffer
	zipped := gzip.NewWriter(&segment)
	_, err := io.WriteString(zipped, strings.Join(u.exported(released("image.jsonl.gz"))[:firstCopy], ""))
	u.must(errors.Join(err, zipped.Close()))
	u.Write("out/segments/00000001.jsonl.gz", segment.String())
	key, err := os.ReadFile(released("throwaway.key"))
	u.must(err)
	public, err := os.ReadFile(released("throwaway.key.pub"))
	u.must(err)
	u.Write("out/harness.pub", string(public))
	said := u.Run("enqueue", released("sweeps/image/sweep.yaml"), "-bundle", "out", "-key", u.Write("key", string(key)), "-rooms", rooms).Want(0, "resuming").Stderr
	if u.verifyReleased("out").Want(0); strings.Contains(said, "sits out") {
		t.Error(said)
	}
}
