package scoreboard_test

import (
	"encoding/csv"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// covers reports whether got has all that want has. An array in want may stop short.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, value := range want {
			field, has := object[key]
			ok = ok && has && covers(field, value)
		}
		return ok
	case []any:
		array, ok := got.([]any)
		ok = ok && len(array) >= len(want) && (len(want) > 0 || len(array) == 0)
		for i := range want {
			ok = ok && covers(array[i], want[i])
		}
		return ok
	}
	return got == want
}

func wantJSON(t *testing.T, text, wanted string) {
	t.Helper()
	var got, want any
	must(t, json.Unmarshal([]byte(text), &got))
	must(t, json.Unmarshal([]byte(wanted), &want))
	if !covers(got, want) {
		t.Errorf("got %s\nwant it to have %s", text, wanted)
	}
}

func TestJSON(t *testing.T) {
	for name, want := range map[string]string{
		"grid": `{"name": "grid", "batch": "0123456789abcdef", "sealed": true, "stopped": false,
			"key_id": "` + bt.Key(t).Public().ID().String() + `",
			"totals": {"candidates": 12, "trials": 24, "runs": 58, "agreed": 17, "failed": 3, "disagreed": 4, "incomplete": 0, "cross_engine": 10},
			"candidates": [{"rank": 1, "params": {"kp": 10, "limit": 20, "kd": 0}, "trials": 2, "passed": 2, "scored": 2, "metric": 1, "first_trial": 6},
				{}, {}, {}, {}, {}, {"rank": 7, "scored": 1, "disagreed": 1}, {}, {}, {}, {}, {"rank": 12, "scored": 0, "metric": null}],
			"rooms": [{"name": "quickjs", "provider": "quickjs", "isolation": "process", "engine": "quickjs", "runs": 19, "wasted": 1, "cost_usd": 0},
				{"name": "goja", "median_seconds": 0.052, "p95_seconds": 10}, {"name": "cloud", "isolation": "vm"}],
			"sat_out": [{"name": "wasm"}], "controls": []}`,
		"paused": `{"sealed": false, "paused": "budget", "totals": {"incomplete": 17},
			"candidates": [{"rank": 1}, {"rank": 2}, {"rank": 3}, {"rank": null, "scored": 1, "incomplete": 1}]}`,
		"folder": `{"checker": true, "totals": {"trials": 8}, "causes": [{"verdict": "failed", "cause": "timeout", "trials": 2, "first_trial": 6}],
			"candidates": [{"params": {"name": "lqr.js"}, "labels": {"model": "large"}}],
			"controls": [{"params": {"name": "gold.js"}, "must_pass": true, "rank": null, "passed": 2}]}`,
		"stopped": `{"sealed": true, "stopped": true, "controls": [{}, {"surprise": "zero.js must pass, and passed 0 of 2 trials"}]}`,
		"live":    `{"mode": "live", "totals": {"trials": 0, "runs": 5}, "candidates": []}`,
		"hostile": `{"name": ` + bt.Quote(attack) + `}`,
	} {
		wantJSON(t, render(t, scoreboard.JSON, write(t, fixtures[name]())), want)
	}
}

func trialLines(t *testing.T, batch bt.Batch) []string {
	t.Helper()
	return strings.Split(strings.TrimSuffix(render(t, scoreboard.JSONL, write(t, batch)), "\n"), "\n")
}

func TestJSONL(t *testing.T) {
	batch := grid()
	request, err := batch.Plan.Request(1, record.StageProgram, 0, "")
	must(t, err)
	result := record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: record.Bytes(metrics(true, 7).Stdout)}}
	lines := trialLines(t, batch)
	if len(lines) != 24 {
		t.Fatalf("%d lines for 24 trials", len(lines))
	}
	for trial, want := range map[int]string{
		0: `{"runs": [{"exit_code": null, "result_sha256": "", "unanswered": "room_fault"}, {"exit_code": 0}, {"exit_code": 0}]}`,
		1: `{"trial": 1, "params": {"kp": 5, "kd": 0, "seed": 1}, "verdict": "agreed", "cause": null, "metrics": {"ok": true, "cost": 7},
			"runs": [{"room": "goja", "engine": "goja", "isolation": "process", "exit_code": 0,
				"request_sha256": "` + request.Digest().String() + `", "result_sha256": "` + result.Digest().String() + `"}]}`,
		12: `{"verdict": "disagreed", "cause": "engine", "metrics": null, "runs": [{"purpose": "grading"}, {}, {"purpose": "triage"}]}`,
		19: `{"cause": "room", "suspect": "cloud"}`,
		21: `{"verdict": "failed", "cause": "bad_output", "metrics": null}`,
		23: `{"trial": 23, "cause": "exit", "runs": [{"exit_code": 1, "ending": "exit"}]}`,
	} {
		wantJSON(t, lines[trial], want)
	}
	wantJSON(t, trialLines(t, paused())[23], `{"verdict": "incomplete", "cause": "budget", "runs": []}`)
}

func TestJSONLHasTheCheckersMetricsAndNoControls(t *testing.T) {
	lines := trialLines(t, folder())
	if len(lines) != 8 {
		t.Fatalf("%d lines for 8 trials", len(lines))
	}
	wantJSON(t, lines[0], `{"params": {"name": "cheat.js"}, "metrics": {"ok": false, "cost": 50}, "runs": [{"stage": "program"}, {}, {"stage": "checker"}]}`)
}

func TestCSV(t *testing.T) {
	want := `rank,name,model,prompt,trials,passed,scored,metric,disagreed,incomplete,tied_with_first,interval_low,interval_high,pass_interval_low,pass_interval_high,metrics.cost
1,lqr.js,large,terse,2,2,2,2,0,0,true,,,,,2
2,pd.js,large,full,2,2,2,3,0,0,false,,,,,3
3,cheat.js,small,terse,2,0,2,50,0,0,false,,,,,50
4,loop.js,,,2,0,0,,0,0,false,,,,,
`
	if got := render(t, scoreboard.CSV, write(t, folder())); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCSVKeepsFormulasTextAndNumbersNumbers(t *testing.T) {
	p := bt.Plan("csv")
	p.Scoring.Metric = plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
	p.CandidateAxes = []plan.Axis{
		bt.Axis("=x", `"=1+1"`, `" \t@SUM(A1)"`, `"-1"`, `-1e-3`, `"a,\"b\"\nc"`, `[1,2]`, `"\r=1"`), bt.Axis("rank", "7"), bt.Axis("metric", "8"),
	}
	b := write(t, bt.Batch{Plan: p, Answer: func(bt.Ask) bt.Answer { return metrics(true, -2.5) }})
	rows, err := csv.NewReader(strings.NewReader(render(t, scoreboard.CSV, b))).ReadAll()
	must(t, err)
	var column []string
	for _, row := range rows {
		column = append(column, row[1])
	}
	if want := []string{"'=x", "'=1+1", "' \t@SUM(A1)", "'-1", "-1e-3", "a,\"b\"\nc", "[1,2]", `\r=1`}; !reflect.DeepEqual(column, want) {
		t.Errorf("got %q, want %q", column, want)
	}
	if rows[0][2] != "params.rank" || rows[0][3] != "params.metric" || rows[1][7] != "-2.5" {
		t.Errorf("got %q", rows[:2])
	}
}
