//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

const bowl = `console.log(JSON.stringify({cost: (params.kp - 9) ** 2 + Math.random()}))`

const lowestCost = "metric: {name: cost, goal: minimize}"

type studyTotals struct{ Runs, Reused, Redone, Rounds int }

// reuse runs a sweep into a new bundle, checks how many of its runs were reused and how many made, and verifies it.
func (u user) reuse(code int, bundle string, reused, made int, args ...string) clitest.Result {
	u.TB.Helper()
	result := u.Run("enqueue", append(args, "-bundle", bundle, "-format", "json")...).Want(code)
	if got := clitest.Decode[struct{ Totals studyTotals }](result)[0].Totals; got.Reused != reused || got.Runs != reused+made {
		u.TB.Errorf("%s has %+v, want %d reused and %d more\n%s", bundle, got, reused, made, result.Stderr)
	}
	u.Run("report", bundle, "-verify").Want(0)
	return result
}

func TestAWiderAxisRunsOnlyItsNewValues(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(bowl, "parameters: {kp: [1, 2, 3, 4, 5, 6, 7, 8], kd: [0, 1]}", "seeds: 3", lowestCost)
	const wider = "kp=0,1,2,3,4,5,6,7,8,9"
	u.reuse(0, "old", 0, 96, sweep)
	u.Run("enqueue", sweep, wider, "-reuse", "old", "-dry-run").Want(0, "reuse: 96 runs from old, for 48 of the 60 trials")
	u.reuse(0, "new", 96, 24, sweep, wider, "-reuse", "old")
	u.reuse(0, "whole", 0, 120, sweep, wider)
	if got, want := u.Report("new").Candidates, u.Report("whole").Candidates; !reflect.DeepEqual(got, want) {
		t.Errorf("the ranking is\n%v\nand from nothing\n%v", got, want)
	}

	u.Run("enqueue", sweep, "kd=0.0,1", "-reuse", "old", "-dry-run").Want(0, "has 24 trials whose requests", "kd was 0, and is 0.0")
	d := u.drive(u.Write("driven.yaml", "{program: trial.js, seeds: 3}"), "-reuse", "old", "-bundle", "driven")
	d.send(`{"candidates": [{"kd": 1, "kp": 2}]}`)
	d.end(nil, 0)
	u.Run("report", "driven", "-verify").Want(0, "6 runs reused")

	old, text := u.Report("old").Batch, strings.Join(u.exported("new"), "")
	for _, line := range u.exported("old") {
		if _, envelope, isRun := strings.Cut(line, `"envelope":`); isRun && !strings.Contains(text, strings.TrimSuffix(envelope, "}\n")) {
			t.Fatalf("the new bundle lacks the receipt of %.200s", line)
		}
	}
	u.must(os.RemoveAll(u.Path("old")))
	u.Run("report", "new", "-verify").Want(0, "96 runs reused from batch "+string(old))
	u.Run("report", "new", "-replay", "-trial", "6").Want(0)
	u.Run("report", "new", "-show", "6").Want(0, "reused from batch "+string(old))
	u.Run("report", u.Write("receipt.json", u.Run("report", "new", "-receipt", "6").Want(0).Stdout), "-verify").Want(0, "trial 6", "reused")
	u.Run("report", "new", "-format", "csv").Want(0, ",reused,redone,", ",0,0,3,0,false,")
	u.wantOnPage("new", "96 of 120 runs were reused.")
}

func TestChangedWorkIsNeverReused(t *testing.T) {
	u := newUser(t)
	u.Write("gain.js", "module.exports = 1")
	program, lines := `require("./gain.js");`+bowl, []string{"parameters: {kp: [1, 2]}", "files: [gain.js]", lowestCost}
	sweep := u.sweep(program, lines...)
	u.reuse(0, "old", 0, 4, sweep)
	for i, c := range []struct {
		line, says string
		reused     int
	}{
		{"name: renamed", "4 of 4 runs were reused", 4},
		{"limits: {time: 9s}", "its limits are different", 0},
		{"limits: {memory: 300MiB}", "its limits are different", 0},
		{"limits: {output: 2MiB}", "its limits are different", 0},
		{"seeds: 1", "seeds had 0 values", 0},
	} {
		u.sweep(program, append(lines, c.line)...)
		u.reuse(0, fmt.Sprint("new-", i), c.reused, 4-c.reused, sweep, "-reuse", "old").Want(0, c.says)
	}
	u.sweep(program+";0", lines...)
	u.reuse(0, "edited", 0, 4, sweep, "-reuse", "old").Want(0, "trial.js was edited")
	u.sweep(program, lines...)
	u.Write("gain.js", "module.exports = 2")
	u.reuse(0, "imported", 0, 4, sweep, "-reuse", "old")
}

func TestARoomThatHasChangedRunsAgain(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	packages := u.newVenv("")
	u.Write("trial.py", "import pathlib\npathlib.Path('same.txt').write_text('shared')\nprint(params)")
	sweep := u.Write("sweep.yaml", "{program: trial.py, parameters: {k: [1, 2, 3]}, outputs: [same.txt], fresh: program}")
	u.reuse(0, "old", 0, 6, sweep)
	// The first trial held the output's bytes, and is left behind.
	u.reuse(0, "same", 4, 0, sweep, "k=2,3", "-reuse", "old")
	u.Run("report", "same", "-extract", "files").Want(0)
	if got := u.Read("files/1/same.txt"); got != "shared" {
		t.Errorf("the output is %q", got)
	}
	strict := u.Write("strict.yaml", strings.Replace(u.Read("sweep.yaml"), "fresh: program", "fresh: run", 1))
	u.reuse(0, "strict", 0, 6, strict, "-reuse", "old").Want(0, "could share sandboxes")
	d := u.drive(u.Write("driven.yaml", "program: trial.py"), "-bundle", "out")
	d.send(`{"candidates": [{"k": 1}]}`)
	d.end(os.Kill, -1)
	u.install(packages, "solver.py", "VERSION = 2")
	d = u.drive("driven.yaml", "-bundle", "out")
	d.send(`{"candidates": [{"k": 2}]}`)
	d.end(nil, 0)
	u.Run("report", "out", "-format", "json").Want(0, `"environment_changed":true`)
	u.wantOnPage("out", "local-1 and local-2 changed during the batch.")
	u.Run("enqueue", sweep, "-reuse", "old", "-dry-run").Want(0, "reuse: 0 runs")
	u.reuse(0, "changed", 0, 6, sweep, "-reuse", "old").Want(0, "local-1 are not reused: its environment has changed")
}

func TestBadLuckIsCarriedOverUnlessItIsOpenlyRedone(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`
		if (params.k == 2) throw new Error("no");
		if (params.k == 3) try { null.x } catch (e) { console.log(e.message) }
		console.log("{}")`, "parameters: {k: [1, 2, 3]}")
	u.reuse(1, "first", 0, 8, sweep)
	u.reuse(1, "second", 8, 0, sweep, "-reuse", "first")
	u.wantCounts("second", grade.Counts{Trials: 3, Agreed: 1, CrossEngine: 1, Failed: 1, Disagreed: 1})
	u.Run("enqueue", sweep, "-reuse", "second", "-redo", "exit", "-dry-run").Want(0, "reuse: 6 runs", "1 trial to be redone")
	u.reuse(1, "third", 6, 2, sweep, "-reuse", "second", "-redo", "exit")
	u.wantOnPage("third", "1 trial was redone.", "1 with the cause exit (see trial 1)")

	// Reusing that bundle does not wash the record.
	u.reuse(1, "fourth", 4, 4, sweep, "-reuse", "third", "-redo", "disagreed")
	u.Run("report", "fourth", "-verify").Want(0, "2 trials redone")
	u.Run("report", "fourth", "-format", "jsonl").Want(0, `"redone":["exit"]`, `"redone":["engine"]`, `"reused":true`)

	u.Run("enqueue", sweep, "-reuse", "first", "-redo", "timout").Want(2, "timeout")
	u.Run("enqueue", sweep, "-reuse", "first", "-reuse", "second").Want(2, "one old bundle")
	u.Run("enqueue", sweep, "-redo", "exit").Want(2, "go with -reuse")
	u.Run("enqueue", sweep, "-reuse", "first", "-bundle", "./first").Want(2, "both name")
}

func TestOnlyATrustedBundleIsReused(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(bowl, "parameters: {kp: [1, 2]}")
	u.Run("enqueue", "-keygen", "theirs").Want(0)
	u.Run("enqueue", sweep, "-key", "theirs", "-bundle", "old").Want(0)
	u.Run("enqueue", sweep, "-reuse", "old", "-bundle", "out").Want(4, "-pub FILE")
	u.Run("enqueue", sweep, "-reuse", "nowhere", "-bundle", "out").Want(2, "-reuse")
	u.Write("forged.jsonl", strings.Replace(strings.Join(u.exported("old"), ""), `{\"cost\":`, `{\"cost\":-`, 1))
	u.Run("enqueue", sweep, "-reuse", "forged.jsonl", "-pub", "theirs.pub", "-bundle", "out").Want(4, "fails verification")
	u.reuse(0, "out", 4, 0, sweep, "-reuse", "exported.jsonl", "-pub", "theirs.pub").Want(0, "Another key signed")
	u.Run("enqueue", sweep, "-reuse", "old", "-key", "theirs").Want(0, "4 of 4 runs were reused")
}

func TestADraftGainsOnlyItsSecondCopiesAndANewCheckerOnlyItsOwnRuns(t *testing.T) {
	u := newUser(t)
	u.Write("check.js", `console.log(JSON.stringify({cost: JSON.parse(submission).cost}))`)
	lines := []string{"parameters: {kp: [1, 2, 3]}", "checker: check.js", lowestCost}
	sweep := u.sweep(bowl, append(lines, "agree: {copies: 1}")...)
	u.reuse(0, "draft", 0, 6, sweep)
	u.sweep(bowl, lines...)
	u.reuse(0, "checked", 6, 6, sweep, "-reuse", "draft")
	u.wantCounts("checked", grade.Counts{Trials: 3, Agreed: 3, CrossEngine: 3})
	u.edit("check.js", "cost: ", "cost: -")
	u.reuse(0, "rescored", 6, 6, sweep, "-reuse", "checked").Want(0, "kp=1 ranks first")
}

func TestAttemptsAtATaskAreReusedWhole(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	args := []string{agentTask + "/sweep.yaml", "-rooms", agentTask + "/rooms.yaml"}
	u.Run("enqueue", append(args, "-bundle", "old")...).Want(0)
	u.reuse(0, "out", u.Report("old").Totals.Runs, 0, append(args, "-reuse", "old")...)
	u.wantScores("out", onlyGoldScores)
}
