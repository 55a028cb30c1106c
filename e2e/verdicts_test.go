//go:build unix

package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
)

func TestStrangers(t *testing.T) {
	u := newUser(t)
	u.copyExample("strangers")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(1, "2 of 11 trials disagreed")
	u.wantOutcomes("name", map[string]string{
		"polite.js": "agreed", "leaves-a-mark.js": "agreed",
		"throws.js": "failed exit", "network.js": "failed exit", "reads-a-file.js": "failed exit",
		"endless-loop.js": "failed timeout", "memory-hog.js": "failed memory",
		"output-flood.js": "failed output_limit", "no-metrics.js": "failed bad_output",
		"depends-on-the-engine.js": "disagreed engine", "reads-the-clock.js": "disagreed nondeterministic",
	})
	u.Run("report", "out", "-verify").Want(0)
}

func TestUnseededRandomnessIsNondeterministic(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep("console.log(Math.random())", "math: native", "seeds: 2"), "-bundle", "out").Want(1)
	u.wantOutcomes("seed", map[string]string{"0": "disagreed nondeterministic", "1": "disagreed nondeterministic"})
}

func TestShowMeasuresADifferenceInLastPlaces(t *testing.T) {
	u := newUser(t)
	const program = `const sorts = [2, 1].sort((a, b) => a > b)[0] === 1;
		console.log(JSON.stringify({ state: [1, sorts ? 0.3 : 0.1 + 0.2] }));`
	u.Run("enqueue", u.sweep(program), "-bundle", "out").Want(1)
	shown := u.Run("report", "out", "-show", "0").Want(0, "state[1]", "0.30000000000000004", "last place", "engine").Stdout
	_, command, _ := strings.Cut(shown[strings.LastIndex(shown, "report "):], " ")
	command, _, _ = strings.Cut(command, "\n")
	u.Run("report", strings.Fields(command)...).Want(0, "0.30000000000000004")
}

func TestOutputAtTheLimit(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`process.stdout.write("x".repeat(params.bytes))`, "parameters: {bytes: [1023, 1024, 1025]}", "limits: {output: 1KiB}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	u.wantOutcomes("bytes", map[string]string{"1023": "agreed", "1024": "agreed", "1025": "failed output_limit"})
}

func TestFinishingInOneRoomOnlyIsAMismatchAtTheLimit(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`if ([2, 1].sort((a, b) => a > b)[0] === 1) for (;;);`, "seeds: 1", "limits: {time: 1s}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(1)
	u.wantOutcomes("seed", map[string]string{"0": "disagreed limit"})
	u.Run("report", "out", "-show", "0").Want(0, "quickjs  timed out after", " s (1", "goja     ok after")
}

func TestUnusableCostsFailAndRankLast(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`console.log(JSON.stringify({ cost: [1, NaN, 0.5, -Infinity, null, undefined][params.n] }))`,
		"parameters: {n: {range: [0, 5, 1]}}", "metric: {name: cost, goal: minimize}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	var order []string
	for _, c := range u.Report("out").Candidates {
		order = append(order, fmt.Sprint(c.Params.Text("n"), ":", c.Scored))
	}
	if want := []string{"2:1", "0:1", "1:0", "3:0", "4:0", "5:0"}; !slices.Equal(order, want) {
		t.Errorf("the ranking is %v, want %v", order, want)
	}
}

func TestTrialsThatThrowStayInTheDenominator(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep("\nif (params.seed) throw new Error('no');\nconsole.log('{\"ok\": true}')", "seeds: 4", "pass: ok"), "-bundle", "out").Want(0)
	if c := u.Report("out").Candidates[0]; c.Passed != 1 || c.Trials != 4 {
		t.Errorf("it passed %d of %d, want 1 of 4", c.Passed, c.Trials)
	}
	u.Run("report", "out", "-show", "1").Want(0, "trial.js:2")
	u.Run("enqueue", "sweep.yaml", "seeds=1,2").Want(1, "every trial failed")
}

func TestAParameterIsOnlyData(t *testing.T) {
	u := newUser(t)
	const hostile = "\"'`${process.exit(1)}</script><img src=x>\u2028\\"
	quoted, err := json.Marshal(hostile)
	u.must(err)
	sweep := u.sweep(`console.log(JSON.stringify({ echo: params.text, own: Object.keys(params), kept: params["__proto__"] }))`,
		fmt.Sprintf("parameters: {text: [%s, plain], __proto__: 7}", quoted))
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	trial, echo := u.Trials("out")[0], ""
	u.must(json.Unmarshal(trial.Metrics["echo"], &echo))
	if echo != hostile || trial.Metrics.Text("kept") != "7" {
		t.Errorf("the program saw %s", trial.Metrics)
	}
	u.Run("report", "out").Want(0)
	if strings.Contains(u.Read("out/index.html"), "<img src=x") {
		t.Error("the page holds the parameter as markup")
	}
}

func TestEachOfManyCandidateFilesFailsAlone(t *testing.T) {
	u := newUser(t)
	for i := range 196 {
		u.Write(fmt.Sprintf("in/%d.js", i), fmt.Sprintf("const answer = () => %d;", i))
	}
	u.Write("in/empty.js", "")
	u.Write("in/fenced.js", "```js\nconst answer = () => 1;\n```\n")
	u.Write("in/loop.js", "for (;;);")
	u.Write("in/gigabyte.js", `for (let i = 0; i < 1024; i++) console.log("x".repeat(1 << 20));`)
	sweep := u.sweep(`console.log(JSON.stringify({ n: answer() }))`, `candidates: {files: "in/*.js"}`, "metric: {name: n, goal: maximize}", "limits: {time: 2s}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 200, Agreed: 196, Failed: 4, CrossEngine: 196})
	got := u.outcomes("out", "name")
	for name, cause := range map[string]string{"empty.js": "exit", "fenced.js": "exit", "loop.js": "timeout", "gigabyte.js": "output_limit"} {
		if got[name] != "failed "+cause {
			t.Errorf("%s is %s, want failed %s", name, got[name], cause)
		}
	}
}
