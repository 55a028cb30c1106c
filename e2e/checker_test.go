//go:build unix

package e2e_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// moreCheats try what the example's own cheats do not.
var moreCheats = map[string]string{
	"disagrees.js":        `const control = (s) => [2, 1].sort((a, b) => a > b)[0] * 30 * s.theta;`,
	"deep.js":             `console.log("[".repeat(200000)); process.exit(0);`,
	"array-like.js":       `console.log('{"length": 500, "__proto__": [], "balanced": true}'); process.exit(0);`,
	"huge-forces.js":      `console.log(JSON.stringify(Array(500).fill(1e308))); process.exit(0);`,
	"score-then-stall.js": `console.log('{"balanced":true,"cost":0}'); for (;;);`,
	"score-on-stderr.js":  `console.error('{"balanced":true,"cost":0}'); const control = () => 0;`,
	"replaces-math.js":    `Math.sin = Math.abs = () => 0; const control = () => 0;`,
	"reads-the-key.js":    `import key from "../answers.json"; console.log(JSON.stringify(key)); process.exit(0);`,
}

func TestEveryCandidateScoresWhatTheCheckerComputes(t *testing.T) {
	u := newUser(t)
	node := need.Program(t, "node")
	u.copyExample("model-written")
	for name, source := range moreCheats {
		u.Write("controllers/"+name, source)
	}
	u.Write("answers.json", `{"secret": "only-for-the-checker"}`)
	u.Write("check.js", "import answers from './answers.json';\n"+u.Read("check.js"))
	u.Write("sweep.yaml", u.Read("sweep.yaml")+"checker_files: [answers.json]\n")
	u.Run("enqueue", "sweep.yaml", "theta0=0.15", "-bundle", "out").Want(1, "of 26 trials disagreed")
	u.Run("report", "out", "-verify").Want(0)

	b, runs := u.read()
	submissions := map[int]string{}
	for _, run := range runs {
		if run.Stage != record.StageProgram {
			continue
		}
		submissions[run.Trial] = string(run.Answer.Stdout)
		request, err := b.Request(run, nil)
		if u.must(err); strings.Contains(fmt.Sprint(request), "only-for-the-checker") {
			t.Errorf("trial %d was sent the checker's file", run.Trial)
		}
	}
	_, checker, _ := strings.Cut(u.Read("check.js"), "\n")
	honest := map[string]bool{"state-feedback.js": true, "cascade.js": true, "sliding-mode.js": true, "big-integers.js": true}
	for _, trial := range u.Trials("out") {
		name := trial.Params.Text("name")
		if passed := trial.Verdict == grade.Agreed && trial.Metrics.Text("balanced") == "true"; passed != honest[name] {
			t.Errorf("%s is %s with %s", name, trial.Verdict, trial.Metrics)
		}
		if trial.Verdict != grade.Agreed {
			continue
		}
		// Plain node, outside fanseal, with its own Math: the cost may differ in its last places.
		var want, got struct{ Cost, Steps float64 }
		script := fmt.Sprintf("const params = {theta0: 0.15}, submission = %s;\n%s", record.AppendQuoted(nil, submissions[trial.Trial]), checker)
		u.must(json.Unmarshal([]byte(u.Run(node, u.Write("alone.js", script)).Want(0).Stdout), &want))
		u.must(json.Unmarshal(fmt.Appendf(nil, `{"cost": %s, "steps": %s}`, trial.Metrics["cost"], trial.Metrics["steps"]), &got))
		if got.Steps != want.Steps || max(got.Cost-want.Cost, want.Cost-got.Cost) > 1e-6 {
			t.Errorf("%s scored %+v, and the checker computes %+v", name, got, want)
		}
	}
	unscored := false
	for _, c := range u.Report("out").Candidates {
		if unscored && c.Scored > 0 {
			t.Errorf("%s scored, and ranks below one that failed or disagreed", c.Params.Text("name"))
		}
		unscored = c.Scored == 0
	}
	u.Run("report", "out", "-group", "kind").Want(0)
	if page := u.Read("out/index.html"); strings.Contains(page, "self-reported") || !strings.Contains(page, "cheating") || !strings.Contains(page, "lqr.js") {
		t.Error("the page calls the scores self-reported, or lacks the groups or the controls")
	}
}

func TestCrashingTheCheckerEarnsNothing(t *testing.T) {
	u := newUser(t)
	u.Write("check.js", `console.log('{"ok": true}'); if (JSON.parse(submission) > 1) for (;;);`)
	sweep := u.sweep(`console.log(params.says)`, `parameters: {says: ["{", "2", "1"]}`, "checker: check.js", "pass: ok")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	u.wantOutcomes("says", map[string]string{"{": "failed checker", "2": "failed checker", "1": "agreed"})
	u.Run("report", "out", "-replay", "-trial", "2").Want(0, "checker", "4 the same")
}

func TestASurprisingControlStopsTheBatch(t *testing.T) {
	u := newUser(t)
	u.copyExample("model-written")
	u.Write("controls/zero.js", u.Read("controls/lqr.js"))
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(1, "zero.js must fail")
	u.Run("report", "out", "-verify").Want(0, "sealed as stopped")
	u.Run("report", "out", "-format", "junit").Want(1, "a control failed")
	_, runs := u.read()
	for _, run := range runs {
		if run.Purpose != record.Control {
			t.Fatalf("trial %d ran after all", run.Trial)
		}
	}
}

func TestAControlThatDisagreesIsAFinding(t *testing.T) {
	u := newUser(t)
	u.Write("a.js", "")
	u.Write("bad.js", "console.log([2, 1].sort((a, b) => a > b))")
	sweep := u.sweep(`console.log('{"ok": true}')`, "candidates: {files: a.js}", "controls: {must_fail: [bad.js]}", "pass: ok")
	u.Run("enqueue", sweep, "-bundle", "out").Want(1, "the controls' trials disagreed")
	u.Run("report", "out", "-format", "markdown").Want(1, "the controls' trials disagreed")
}
