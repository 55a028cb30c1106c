//go:build unix

package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestDebugShowsOneTrialAndKeepsNothing(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`console.error("a clue \x1b[2J")
if (params.x == 2) throw new Error("the cause")
if (params.x == 3) { console.log("so far"); for (;;); }
console.log(JSON.stringify(params.x == 4 ? {} : {gain: params.x}))`, "parameters: {x: [1, 2, 3, 4]}", "metric: gain", "limits: {time: 500ms}")
	before := u.files()
	first := u.Run("enqueue", sweep, "-debug", "0", "x=7").Want(0, `params {"x":7}`, `a clue \x1b[2J`, "exited with code 0", "score: gain=7")
	if first.Stdout != `{"gain":7}`+"\n" {
		t.Errorf("stdout is %q", first.Stdout)
	}
	u.Run("enqueue", sweep, "-debug", "1", "-room", "goja").Want(1, "in goja", "the cause", "exited with code 1")
	u.Run("enqueue", sweep, "-debug", "2").Want(1, "so far\n", "a clue", "ran out of time")
	u.Run("enqueue", sweep, "-debug", "3").Want(1, `the metric "gain" is missing`)
	u.Run("enqueue", sweep, "-debug", "4").Want(2, "0 to 3")
	u.Run("enqueue", sweep, "-debug", "-1").Want(2, "0 to 3")
	u.Run("enqueue", sweep, "-debug", "0", "-bundle", "out").Want(2, "-bundle does not go with -debug")
	u.Run("enqueue", sweep, "-debug", "0", "-rooms", u.Write("../paid.yaml", "rooms: [{name: quickjs, usd_per_second: 1}]")).Want(2, "-budget")
	u.Run("enqueue", sweep, "-debug", "0", "-rooms", "../paid.yaml", "-budget", "0.01").Want(2, "over the budget")
	if !slices.Equal(u.files(), before) || strings.Contains(first.Stderr, "key") {
		t.Errorf("it left %v, and said\n%s", u.files(), first.Stderr)
	}
}

func TestDebugRunsTheCheckerOnTheOutputs(t *testing.T) {
	u := newLocalUser(t)
	u.Write("make.py", "open('a.txt', 'w').write('12')")
	u.Write("check.py", "print('{\"size\": %s}' % open('outputs/a.txt').read())")
	sweep := u.Write("sweep.yaml", "program: make.py\noutputs: [a.txt]\nchecker: check.py\nmetric: size")
	u.Run("enqueue", sweep, "-debug", "0").Want(0, "output file a.txt: 2 bytes", "running the checker", "score: size=12")
}

func TestDebugPlaysASession(t *testing.T) {
	u := newLocalUser(t)
	u.Run("enqueue", clitest.Example("agent-task", "sweep.yaml"), "-debug", "1", "-room", "local-1").Want(0, "enqueue: $ ", "running the checker", "score: ")
}

func TestTheFirstFailuresAreShownOnceAndAtOnce(t *testing.T) {
	u := newUser(t)
	u.sweep(`if (params.seed >= params.good) throw new Error("the cause, at " + params.seed)`, "parameters: {good: [0]}")
	process := u.Start("enqueue", "sweep.yaml", "seeds=1000000")
	process.Await("alone: ")
	process.Stop(os.Interrupt).Want(3, "enqueue sweep.yaml 'seeds=1000000' -debug ", "the first 3 trials all failed", "exited with code 1", "the cause, at ")

	if all := u.Run("enqueue", "sweep.yaml", "seeds=9").Want(1); strings.Count(all.Stdout+all.Stderr, "Error: the cause") != 1 {
		t.Errorf("want the cause once:\n%s%s", all.Stdout, all.Stderr)
	}
	// One slot, so that the first trial is the first to end.
	u.edit("sweep.yaml", "[0]}", "[1]}\nagree: {copies: 1}")
	if some := u.Run("enqueue", "sweep.yaml", "seeds=500", "good=400", "-rooms", u.rooms([]string{"quickjs"})).Want(0); strings.Contains(some.Stderr, "all failed") {
		t.Errorf("some trials had succeeded:\n%s", some.Stderr)
	}
}

func TestVerifyStatesAWeakerRule(t *testing.T) {
	u := newUser(t)
	for rule, want := range map[string]string{"copies: 1": "a draft", "rtol: 0.001": "within rtol 0.001 and atol 0"} {
		ran := u.Run("enqueue", u.sweep(`console.log("{}")`, "agree: {"+rule+"}"), "-bundle", want).Want(0)
		verified := u.Run("report", want, "-verify").Want(0)
		if _, lines, _ := strings.Cut(verified.Stdout, "\n"); !strings.Contains(lines, want) || want == "a draft" && strings.Contains(ran.Stdout+lines, "agreed") {
			t.Errorf("%s gave\n%s%s", rule, ran.Stdout, verified.Stdout)
		}
	}
}
