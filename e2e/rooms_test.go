//go:build unix

package e2e_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func renamed(config providers.Config, name string) providers.Config {
	config.Name = name
	return config
}

func TestCartpoleInEightRooms(t *testing.T) {
	u := newUser(t)
	u.needWasm()
	need.Program(t, "bun")
	rooms := u.rooms([]string{"quickjs", "goja", "wasm", "node", "bun"}, testbed.Bubblewrap(t), testbed.Docker(t, testbed.Runc), testbed.Docker(t, testbed.GVisor))
	u.Run("enqueue", cartpole, "-rooms", rooms, "-bundle", "out").Want(0)
	report := u.WantCartpole("out")
	tiers := map[string]record.Tier{
		"quickjs": record.Process, "goja": record.Process, "wasm": record.Process, "node": record.Container, "bun": record.Container,
		"bubblewrap": record.Container, "docker": record.Container, "gvisor": record.Kernel,
	}
	for _, room := range report.Rooms {
		if room.Runs > 0 && room.Isolation == tiers[room.Name] {
			delete(tiers, room.Name)
		}
	}
	if len(tiers) > 0 {
		t.Errorf("of the rooms %+v, these did not run at their tier: %v", report.Rooms, tiers)
	}
}

func TestNoRoomBelowTheFloorGetsARun(t *testing.T) {
	u := newUser(t)
	gvisor := testbed.Docker(t, testbed.GVisor)
	rooms := u.rooms([]string{"quickjs", "goja"}, testbed.Docker(t, testbed.Runc), gvisor, renamed(gvisor, "gvisor-2"))
	sweep := u.sweep("console.log(params.seed)", "seeds: 4", "min_isolation: kernel")
	u.Run("enqueue", sweep, "-rooms", rooms, "-bundle", "out").Want(0, "docker sits out: its tier, container, is below the floor")
	u.wantCounts("out", grade.Counts{Trials: 4, Agreed: 4})
	_, runs := u.read()
	for _, run := range runs {
		if !strings.HasPrefix(run.Room, "gvisor") || run.Isolation != record.Kernel || !strings.Contains(run.Environment, "sha256:") {
			t.Errorf("trial %d ran in %s at the tier %s on %s", run.Trial, run.Room, run.Isolation, run.Environment)
		}
	}
}

func TestStoppingDockerInMidBatchLosesNothing(t *testing.T) {
	u := newUser(t)
	engine := testbed.OwnDocker(t)
	sweep := u.sweep("for (const end = Date.now() + 400; Date.now() < end; );\nconsole.log(params.seed)", "seeds: 24")
	process := u.Start("enqueue", sweep, "-rooms", u.rooms([]string{"quickjs"}, engine.Config), "-bundle", "out", "-wait", "5m")
	u.awaitRuns("out", 3)
	engine.Stop()
	process.Await("resting the room docker")
	engine.Start()
	process.Wait().Want(0, "the room docker is working again")
	u.wantCounts("out", grade.Counts{Trials: 24, Agreed: 24, CrossEngine: 24})
	u.Run("report", "out", "-verify").Want(0)
}

func TestThePythonExample(t *testing.T) {
	u := newUser(t)
	example := clitest.Example("python-fit")
	u.Run("enqueue", example+"/sweep.yaml", "-room", "quickjs,goja").Want(2, "does not run python", "-room local-1,local-2")
	rooms := u.rooms([]string{"quickjs"}, testbed.Bubblewrap(t), testbed.Docker(t, testbed.Runc))
	u.Run("enqueue", example+"/sweep.yaml", "alpha=0.5", "-rooms", rooms, "-bundle", "mixed").Want(0, "quickjs sits out")
	u.Run("enqueue", example+"/sweep.yaml", "-bundle", "own").Want(0)
	u.wantCounts("own", grade.Counts{Trials: 18, Agreed: 18})
	if mixed, own := u.Trials("mixed")[1], u.Trials("own")[7]; !sameJSON(mixed.Metrics, own.Metrics) || mixed.Params.Text("noise") != "5" {
		t.Errorf("the same noisy trial gave %s and %s", mixed.Metrics, own.Metrics)
	}
}

func TestBytesThatAreNotTextAreKeptExactly(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`process.stdout.write(Buffer.from([require("fs").existsSync("/.dockerenv") ? 0xff : 0xfe]))`, "math: native")
	u.Run("enqueue", sweep, "-rooms", u.rooms(nil, testbed.Bubblewrap(t), testbed.Docker(t, testbed.Runc)), "-bundle", "out").Want(1)
	u.Run("report", "out", "-show", "0").Want(0, `\xff`, `\xfe`)
	u.Run("report", "out").Want(0)
	if page := u.Read("out/index.html"); !strings.Contains(page, `\xff`) || strings.Contains(page, "\xff") {
		t.Error("the page does not show the byte escaped")
	}
}

func TestARoomThatCorruptsItsAnswersIsNamed(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	rooms := u.Write("rooms.yaml", `rooms:
  - {name: sound, provider: bubblewrap, languages: [javascript]}
  - {name: also-sound, provider: bubblewrap, languages: [javascript]}
  - {name: rotten, provider: bubblewrap, engine: v8, command: [node, -e, "Math.max = Math.min; require(require('path').resolve(process.argv[1]))"]}`)
	sweep := u.sweep("console.log(Math.max(1, 2))", "agree: {copies: all}", "seeds: 1")
	u.Run("enqueue", sweep, "-rooms", rooms, "-bundle", "out").Want(1)
	u.wantOutcomes("seed", map[string]string{"0": "disagreed room"})
	u.Run("report", "out", "-format", "markdown").Want(1, "cause room: rotten")
}
