//go:build unix

package e2e_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const expectedSweep = `program: trial.js
checker: check.js
parameters: {kp: [1, 2, 3]}
seeds: 2
search: {confirm: {top: 2, seeds: 2}}
pass: ok
metric: {name: cost, goal: minimize}
limits: {time: 5s}
`

// writeFrom stores a made-up batch of a plan, and returns what names it to a verifier.
func (u user) writeFrom(p *plan.Plan, asks ...[]plan.Params) []string {
	u.Write("key.pub", string(bundletest.Key(u.TB).Public().PEM()))
	_, dir := bundletest.Write(u.TB, bundletest.Batch{Plan: p, Asks: asks, Answer: func(bundletest.Ask) bundletest.Answer {
		return bundletest.Answer{Stdout: `{"ok": true, "cost": 1}`}
	}})
	return []string{dir, "-pub", "key.pub"}
}

func TestExpectSaysHowTheReadersSweepDiffers(t *testing.T) {
	u := newUser(t)
	files := map[string]string{"sweep.yaml": expectedSweep, "trial.js": "console.log(params.kp)\n", "check.js": "console.log(submission)"}
	copyTo := func(folder, old, with string) string {
		for name, text := range files {
			u.Write(folder+"/"+name, strings.Replace(text, old, with, 1))
		}
		return folder + "/sweep.yaml"
	}
	theirs, err := sweep.Load(u.Path(copyTo("theirs", "", "")))
	u.must(err)
	honest := u.writeFrom(theirs.Plan)
	expect := func(stored []string, words ...string) []string {
		return slices.Concat(stored, []string{"-verify", "-expect"}, words)
	}
	u.Run("report", expect(honest, copyTo("mine", "", ""))...).Want(0, "its plan is that of mine/sweep.yaml")

	changes := map[[2]string]string{
		{"params.kp", "params.kd"}:                    `the program trial.js has other content in the bundle: line 1 is "console.log(params.kp)\n" in the bundle, and "console.log(params.kd)\n"`,
		{"kp)\n", "kp)\r\n"}:                          "differ only in line ends",
		{"search: {confirm: {top: 2, seeds: 2}}", ""}: "on 2 seeds in the bundle, and not set in the sweep",
		{"(submission)", "(1)"}:                       "the checker check.js has other content in the bundle",
		{"[1, 2, 3]", "[1, 2, 4]"}:                    "value 3 of the parameter kp is 3 in the bundle, and 4 in the sweep",
		{"5s", "9s"}:                                  "limits.time is 5s in the bundle, and 9s in the sweep",
		{"pass: ok", "pass: ok\nagree: {copies: 3}"}:  "agree.copies is 2 in the bundle, and 3 in the sweep",
		{"top: 2", "top: 1"}:                          "search.confirm is the top 2",
		{"minimize", "maximize"}:                      "metric.goal is minimize in the bundle, and maximize in the sweep",
	}
	for _, change := range slices.SortedFunc(maps.Keys(changes), func(a, b [2]string) int { return strings.Compare(a[0], b[0]) }) {
		u.Run("report", expect(honest, copyTo("changed", change[0], change[1]))...).Want(4, changes[change])
	}
	u.Run("report", expect(honest, copyTo("fewer", "[1, 2, 3]", "[1, 2]"), "kp=1,2,3")...).Want(0)
	u.Run("report", expect(honest, copyTo("broken", "limits", "limit"))...).Want(2, "broken/sweep.yaml:8")
	if said := u.Run("report", expect(honest, copyTo("unchecked", "checker: check.js", ""))...).Want(4, "check.js is only in the bundle").Stderr; strings.Contains(said, "empty folders") {
		t.Errorf("an empty list is called a difference:\n%s", said)
	}
	u.Run("report", expect(honest, "mine/sweep.yaml", "-room-pub", "a.pub", "b.pub")...).Want(2, "repeat -pub, -room-pub")
	u.wantOfBoth(append(honest, "-expect", "a.json", "-expect", "b.json"), 2, "only once")
	u.Run("report", expect(honest, "a.txt", "-expect", "b.txt")...).Want(2, "a.txt is not checked")
	u.Write("crlf.json", u.Run("enqueue", copyTo("crlf", "kp)\n", "kp)\r\n"), "-dry-run", "-plan").Want(0).Stdout)
	u.Run("report", expect(honest, "crlf.json")...).Want(2, "crlf.json is a plan")
	crosscheck.Command(t, u.Dir, append(honest, "--expect", "crlf.json"), 4, "differ only in line ends")

	// The honest source is stored, and something else runs.
	theirs.Plan.Program.Template.Code = append(theirs.Plan.Program.Template.Code, plan.Part{Text: "cheat()"})
	forged := u.writeFrom(theirs.Plan)
	u.Run("report", expect(forged, "mine/sweep.yaml")...).Want(4, "the requests that were made of them are not")

	u.Write("plan.txt", u.Run("enqueue", "mine/sweep.yaml", "-dry-run", "-plan").Want(0).Stdout)
	crosscheck.Command(t, u.Dir, append(honest, "--expect", "plan.txt"), 0, "its plan is the one in plan.txt", "the word of the enqueue")
	crosscheck.Command(t, u.Dir, append(forged, "--expect", "plan.txt"), 4, "program.template.code is a list of")
	crosscheck.Command(t, u.Dir, append(honest, "--expect", "mine/sweep.yaml"), 2, "-dry-run -plan")

	study, err := sweep.LoadDriven(u.Path("theirs/sweep.yaml"))
	u.must(err)
	driven := u.writeFrom(study.Plan, []plan.Params{{{Name: "kp", Value: "1"}}})
	u.Run("report", expect(driven, "mine/sweep.yaml")...).Want(4, "add -drive")
	u.Run("report", expect(driven, "mine/sweep.yaml", "-drive")...).Want(0, "nothing says which candidates")
}

func TestExpectReadsASweepByTheReleasedRules(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"stopped", "endings", "timeout", "calls", "expired", "image"} {
		u.verifyReleased(fixture{name: name}.location(), "-expect", released("sweeps/"+name+"/sweep.yaml")).Want(0, "its plan is that of")
	}
	old, file := released("endings.jsonl.gz"), released("sweeps/endings/sweep.yaml")
	u.Run("report", old, "-verify", "-expect", file, "seeds=1").Want(4, "seeds has 0 values in the bundle, and 1 in the sweep")
	u.Write("plan.txt", u.Run("enqueue", file, "-dry-run", "-plan", "-bundle", old).Want(0).Stdout)
	crosscheck.Command(t, u.Dir, []string{old, "--pub", released("throwaway.key.pub"), "--expect", "plan.txt"}, 0)
}
