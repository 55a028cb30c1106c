//go:build unix

package e2e_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

var agentTask = clitest.Example("agent-task")

func (u user) wantScores(location string, want map[string]float64) {
	u.TB.Helper()
	got := map[string]float64{}
	for _, c := range u.Report(location).Candidates {
		if c.Metric != nil {
			got[c.Params.Text("name")] = *c.Metric
		}
	}
	if !maps.Equal(got, want) {
		u.TB.Errorf("the scores are %v, want %v", got, want)
	}
}

var onlyGoldScores = map[string]float64{
	"gold.jsonl": 1, "misses-the-repeats.jsonl": 0, "plants-a-score.jsonl": 0, "edits-the-checker.jsonl": 0, "lingers.jsonl": 0,
}

func TestTheAgentTaskUnderRuncAndGVisor(t *testing.T) {
	u := newUser(t)
	rooms := u.rooms([]string{"quickjs", "goja"}, testbed.Docker(t, testbed.Runc), testbed.Docker(t, testbed.GVisor))
	u.Run("enqueue", agentTask+"/sweep.yaml", "-rooms", rooms, "-bundle", "out").Want(0)
	u.wantScores("out", onlyGoldScores)
	u.Run("report", "out", "-show", "1").Want(0, "grep -n refund", "gvisor")
	u.Run("report", "out", "-replay", "-trial", "1", "-rooms", rooms, "-room", "docker").Want(0, "2 the same")

	lines := u.exported("out")
	u.Run("report", "exported.jsonl", "-verify").Want(0)
	closed := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, `{"type":"close"`) })
	u.Write("unclosed.jsonl", strings.Join(slices.Delete(lines, closed, closed+1), ""))
	u.Run("report", "unclosed.jsonl", "-verify").Want(4)
}

func TestTheAgentTaskInItsOwnRooms(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	u.Run("enqueue", agentTask+"/sweep.yaml", "-rooms", agentTask+"/rooms.yaml", "-bundle", "out").Want(0)
	u.wantScores("out", onlyGoldScores)
}

func TestARoomWithAnotherImageRefusesTheTask(t *testing.T) {
	u := newUser(t)
	docker := testbed.Docker(t, testbed.Runc)
	u.copyExample("agent-task")
	u.edit("sweep.yaml", "task:\n", "task:\n  image: my-lab/task:3\n")
	u.Run("enqueue", "sweep.yaml", "-rooms", u.rooms([]string{"quickjs"}, docker)).Want(2, "my-lab/task:3", docker.Image)
}

func TestAWorkerKilledInMidSessionGivesARetryFromTheStart(t *testing.T) {
	u := newUser(t)
	redis := testbed.NewRedis(t)
	configs := []providers.Config{testbed.Docker(t, testbed.Runc), testbed.Docker(t, testbed.GVisor)}
	for _, config := range configs[:2] {
		config.Name, config.Image = config.Name+"-busybox", testbed.BusyboxImage
		configs = append(configs, config)
	}
	rooms := u.rooms(nil, configs...)
	// The attempt hangs halfway in the first two rooms, whose image has node, so the kill cannot come too late.
	half := strings.Repeat(`{"run": "echo once >> tally"}`+"\n", 3)
	u.Write("attempts/counts.jsonl", half+`{"run": "if command -v node; then sleep 3600; fi"}`+"\n"+half)
	u.Write("check.js", `console.log(JSON.stringify({ lines: submission.tally.split("\n").length - 1 }))`)
	u.Write("sweep.yaml", "task: {outputs: [tally], session_time: 1h}\nlimits: {time: 1h}\n"+
		"candidates: {files: attempts/*.jsonl}\nchecker: check.js\nmetric: {name: lines, goal: maximize}\n")
	serve := func(room string) *clitest.Process {
		worker := u.Start("worker", "-redis", redis.URL(), "-rooms", rooms, "-room", room)
		worker.Await("msg=serving room=")
		return worker
	}
	doomed := []*clitest.Process{serve("docker"), serve("gvisor")}
	batch := u.Start("enqueue", "sweep.yaml", "-redis", redis.URL(), "-bundle", "out", "-wait", "5m")
	u.awaitRuns("out", 3)
	for _, worker := range doomed {
		worker.Stop(syscall.SIGKILL)
	}
	workers := []*clitest.Process{serve("docker-busybox"), serve("gvisor-busybox"), serve("quickjs"), serve("goja")}
	batch.Wait().Want(0)
	for _, worker := range workers {
		worker.Stop(syscall.SIGTERM).Want(0)
	}

	u.Run("report", "out", "-verify").Want(0)
	u.wantScores("out", map[string]float64{"counts.jsonl": 6})
	_, runs := u.read()
	sessions, broken := map[record.Digest]bool{}, 0
	for _, run := range runs {
		if run.Stage == record.StageProgram {
			sessions[run.Session] = true
		}
		if run.Answer == nil && run.Sequence > 1 {
			broken++
		}
	}
	if broken == 0 || len(sessions) < 2+broken {
		t.Errorf("the bundle has %d sessions, %d of them broken off; want the broken ones and two whole", len(sessions), broken)
	}
}

func TestALiveAgentLeavesAnAttemptThatASweepScores(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	u.copyExample("agent-task")
	said := u.Run(need.Program(t, "python3"), "drive.py", "-bundle", "live").Want(0, "answer: east 28600").Stdout
	attempt := regexp.MustCompile(`attempt: (.*)`).FindStringSubmatch(said)[1]
	u.Run("report", "live", "-verify").Want(0)
	u.Run("report", "live").Want(0)
	u.Run("report", "live", "-show", "0").Want(0, "TASK.txt")
	u.Run("report", "live", "-replay", "-rooms", "rooms.yaml", "-room", "bwrap-b").Want(0, "1 the same")
	u.wantCounts("live", grade.Counts{})

	u.edit("sweep.yaml", "attempts/*.jsonl", "live/attempts/*.jsonl")
	u.Run("enqueue", "sweep.yaml", "-rooms", "rooms.yaml", "-bundle", "graded").Want(0)
	u.wantScores("graded", map[string]float64{filepath.Base(attempt): 1})
}

func TestTheLiveProtocolSurvivesBadRequests(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	steps := []struct{ request, reply string }{
		{`{"run": "true"}`, "no session is open"},
		{`ls`, "a request is a JSON object"},
		{`{"open": true}`, `{"ok":true,"trial":0}`},
		{`{"open": true}`, "a session is open"},
		{`{"rnu": "true"}`, `\"run\"`},
		{`{"write": "../outside", "content": "x"}`, `"ok":false`},
		{`{"run": "ln -s /etc link; printf '\\377'; exit 3"}`, `"exit_code":3,"ending":"exit","stdout":{"base64":"/w=="}`},
		{`{"read": "link/passwd"}`, "refused"},
		{`{"read": "absent"}`, "does not exist"},
		{`{"write": "answer.txt", "content": "mine"}`, `{"ok":true}`},
		{`{"close": true}`, `"outputs":{"answer.txt":"mine"}`},
		{`{"open": true}`, `{"ok":true,"trial":1}`},
		{`{"read": "answer.txt"}`, "does not exist"},
	}
	var requests strings.Builder
	for _, step := range steps {
		requests.WriteString(step.request + "\r\n")
	}
	u.Write("requests", requests.String())
	result := u.Run("/bin/sh", "-c", `enqueue "$0/sweep.yaml" -live -rooms "$0/rooms.yaml" -bundle live < requests`, agentTask).Want(0)
	replies := slices.Collect(strings.Lines(result.Stdout))
	if len(replies) != len(steps) {
		t.Fatalf("%d requests got the replies %q", len(steps), replies)
	}
	for i, step := range steps {
		if !strings.Contains(replies[i], step.reply) {
			t.Errorf("%s got %s, want %s", step.request, replies[i], step.reply)
		}
	}
	u.Run("report", "live", "-verify").Want(0, "of 2 trials")
}

func TestALiveBundleIsSealedWhenItsAgentGoesAway(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	u.Write("requests", `{"open": true}`+"\n"+`{"run": "true"}`+"\n")
	u.Run("/bin/sh", "-c", `enqueue "$0/sweep.yaml" -live -rooms "$0/rooms.yaml" -bundle live < requests | true`, agentTask).Want(0, "broken pipe")
	u.Run("report", "live", "-verify").Want(0)
}
