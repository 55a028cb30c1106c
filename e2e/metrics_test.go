//go:build unix

package e2e_test

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestMetricsAreFoundAmongOtherOutput(t *testing.T) {
	u := newUser(t)
	for name, program := range map[string]string{
		"unfinished-line.js": `process.stdout.write("working..."); console.log(JSON.stringify({ n: 1 }))`,
		"indented.js":        `console.log(JSON.stringify({ n: 1, more: { n: 2 } }, null, 2))`,
		"infinite-other.js":  `console.log('{"n": 1, "best": Infinity, "spread": NaN}')`,
		"says-done.js":       `console.log('{"n": 2}\n{"n": 1}\ndone')`,
		"infinite-score.js":  `console.log('{"n": Infinity}')`,
		"not-json-last.js":   `console.log('{"n": 1}'); console.log({ n: 2 })`,
	} {
		u.Write("in/"+name, program)
	}
	u.Run("enqueue", u.Write("sweep.yaml", "candidates: {files: in/*.js}\nmetric: n\n"), "-bundle", "out").Want(0)
	u.wantOutcomes("name", map[string]string{
		"unfinished-line.js": "agreed", "indented.js": "agreed", "infinite-other.js": "agreed", "says-done.js": "agreed",
		"infinite-score.js": "failed bad_output", "not-json-last.js": "failed bad_output",
	})
	for _, trial := range u.Trials("out") {
		if trial.Cause == "" && trial.Metrics.Text("n") != "1" {
			t.Errorf("%s has the metrics %s", trial.Params["name"], trial.Metrics)
		}
	}
}

func TestEachRunHasItsProcessorTime(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep(`for (let i = 0; i < params.steps; i++);`, "parameters: {steps: [1000000]}"), "-bundle", "out").Want(0)
	type trial struct {
		Runs []struct {
			CPU float64 `json:"cpu_seconds"`
		}
	}
	runs := clitest.Decode[trial](u.Run("report", "out", "-format", "jsonl").Want(0))[0].Runs
	if len(runs) != 2 || runs[0].CPU <= 0 || runs[1].CPU <= 0 {
		t.Errorf("the runs are %+v", runs)
	}
}
