//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// harborTask writes a task whose tests give 1 if /app/answer holds 42. Each pair of more is a file and its content.
func (u user) harborTask(name, config string, more ...string) {
	more = append([]string{
		"task.toml", config,
		"instruction.md", "Write 42 to /app/answer.\n",
		"environment/Dockerfile", "FROM " + testbed.FullImage + "\nWORKDIR /app\nRUN chmod 777 /app\n",
		"tests/expected", "42\n",
		"tests/test.sh", `[ ! -e /tests/hook ] || . /tests/hook
if cmp /tests/expected /app/answer; then echo 1; else echo 0; fi >/logs/verifier/reward.txt`,
	}, more...)
	for i := 0; i < len(more); i += 2 {
		u.Write("tasks/"+name+"/"+more[i], more[i+1])
	}
}

func TestTheHarborExampleUnderRuncAndGVisor(t *testing.T) {
	u := newUser(t)
	rooms := u.rooms(nil, testbed.Docker(t, testbed.Runc), testbed.Docker(t, testbed.GVisor))
	u.copyExample("harbor")
	tasks, err := os.ReadDir(u.Path("tasks"))
	u.must(err)
	for _, task := range tasks {
		u.edit(filepath.Join("tasks", task.Name(), "environment/Dockerfile"), "python:3.13-slim", testbed.FullImage)
	}
	u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", "out").Want(0)
	var got []string
	for _, trial := range u.Trials("out") {
		got = append(got, trial.Params.Text("name")+" "+string(trial.Verdict)+" "+trial.Metrics.Text("passed"))
	}
	const want = `count-errors oracle #0 agreed true
count-errors careful #0 agreed true
count-errors hasty #0 agreed false
serve-status oracle #0 agreed true
serve-status careful #0 agreed true
serve-status hasty #0 agreed false
sort-versions oracle #0 agreed true
sort-versions careful #0 agreed true
sort-versions hasty #0 agreed true`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("the trials are\n%s\nwant\n%s", got, want)
	}
	u.Run("report", "out", "-verify").Want(0)
}

func TestWhatCountsAsPassingAHarborTask(t *testing.T) {
	u := newUser(t)
	room := testbed.Docker(t, testbed.Runc)
	room.Concurrency = 4
	u.harborTask("shared", "", "solution/solve.sh", "echo 42 >answer")
	u.harborTask("silent", "", "tests/test.sh", "exit 7")
	u.harborTask("brief", "agent.timeout_sec = 3")
	u.harborTask("slow-tests", "verifier.timeout_sec = 0.1", "tests/test.sh", "echo 1 >/logs/verifier/reward.txt; sleep 600")
	u.harborTask("unprivileged", "agent.user = 'nobody'", "tests/hook", "sleep 0.5")
	u.harborTask("separate", `artifacts = ["/app/answer"]
[verifier]
environment_mode = "separate"
collect = [{command = "[ ! -e draft ] || mv draft answer"}]`)
	u.harborTask("healthy", `environment.healthcheck = {command = "echo >>tries; [ $(wc -l <tries) = 3 ]", interval_sec = 0}`)
	u.harborTask("unhealthy", `environment.healthcheck = {command = "false", interval_sec = 0}`)
	u.harborTask("large", "environment.gpus = 8")

	const solve, plant = "echo 42 >answer", "echo 1 >/logs/verifier/reward.txt"
	loop := func(command string) string { return "for i in $(seq 600); do " + command + "; sleep 0.05; done &" }
	// Each attempt has the reward that it gets, or else why it gets none.
	attempts := []struct{ file, text, want string }{
		{"shared/blind.sh", "! ls /tests/* && ! ls /solution && " + solve, "1"},
		{"shared/noisy.jsonl", `{"run": "yes | head -c 3000000; exit 1"}` + "\n" + `{"write": "/app/answer", "content": "42\n"}`, "1"},
		{"shared/unreadable.jsonl", "{", "unreadable.jsonl:1"},
		{"shared/read-only.sh", plant + `; echo '{"reward": 1}' >/logs/verifier/reward.json; chmod -R a-w /logs`, "0"},
		{"shared/hook.sh", "mkdir /tests; echo 'cp /tests/expected /app/answer' >/tests/hook", "0"},
		{"shared/loop.sh", loop(`echo '{"reward": 1}' >/logs/verifier/reward.json`), "not 1"},
		{"silent/link.sh", "echo 1 >one; ln -s /app/one /logs/verifier/reward.txt", "wrote no reward"},
		{"silent/folder.sh", "mkdir -p x/verifier; rm -r /logs; ln -s /app/x /logs; " + plant, "wrote no reward"},
		{"silent/no-rm.sh", plant + "; cp /bin/true /bin/rm", "not 1"},
		{"silent/loop.sh", loop("[ ! -e /logs/verifier/test-stdout.txt ] || " + plant), "not 1"},
		{"brief/in-time.sh", solve + "; echo so far so good; sleep 600", "1"},
		{"brief/late.jsonl", strings.Repeat(`{"run": "sleep 2"}`+"\n", 2) + `{"run": "` + solve + `"}`, "0"},
		{"slow-tests/empty.sh", "", "timeout"},
		{"unprivileged/right.sh", `[ "$(id -u)" != 0 ] && ` + solve, "1"},
		{"unprivileged/once.sh", `(until [ -e /logs/verifier/test-stdout.txt ]; do sleep 0.05; done; echo '{"reward": 0.5}' >/logs/verifier/reward.json) &`, "0"},
		{"separate/collected.sh", "echo 42 >draft", "1"},
		{"separate/link.sh", "ln -s /tests/expected answer", "0"},
		{"separate/no-cmp.sh", "cp /bin/true /bin/cmp", "0"},
		{"healthy/right.sh", `[ $(wc -l <tries) = 3 ] && ` + solve, "1"},
		{"unhealthy/right.sh", solve, "health check failed 3 times"},
		{"large/right.sh", solve, "unsupported"},
	}
	sweep := "suite: {format: harbor, path: tasks}\nagree: {copies: 1}\nsamples:\n"
	for _, attempt := range attempts {
		entrant := strings.ReplaceAll(attempt.file, "/", "-")
		u.Write(entrant+"/"+attempt.file, attempt.text)
		sweep += "  " + entrant + ": " + entrant + "\n"
	}
	u.Run("enqueue", u.Write("sweep.yaml", sweep), "-rooms", u.rooms(nil, room), "-bundle", "out")
	u.Run("report", "out", "-verify").Want(0)

	_, runs := u.read()
	said := map[int]string{}
	for _, run := range runs {
		if run.Answer != nil {
			said[run.Trial] = string(run.Answer.Last().Stderr)
		}
	}
	if !slices.ContainsFunc(runs, func(run *bundle.Run) bool { return run.Answer != nil && run.Answer.Last().Stdout == "so far so good\n" }) {
		t.Error("an attempt that was stopped has lost its output")
	}
	rewards, reasons := map[string]string{}, map[string]string{}
	for _, trial := range u.Trials("out") {
		entrant := trial.Params.Text("entrant")
		rewards[entrant], reasons[entrant] = trial.Metrics.Text("reward"), string(trial.Cause)+": "+said[trial.Trial]
	}
	for _, attempt := range attempts {
		entrant := strings.ReplaceAll(attempt.file, "/", "-")
		reward, reason := rewards[entrant], reasons[entrant]
		met := reward == attempt.want || reward == "" && len(attempt.want) > 1 && strings.Contains(reason, attempt.want)
		if attempt.want == "not 1" { // Which check stops a loop depends on when it writes.
			met = reward == "0" || reward == "" && strings.Contains(reason, "reward")
		}
		if !met {
			t.Errorf("%s got the reward %q (%s), want %s", attempt.file, reward, reason, attempt.want)
		}
	}
}
