package scoreboard_test

import (
	"io"
	"strings"
	"testing"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestSummary(t *testing.T) {
	for name, want := range map[string][]string{
		"grid": {
			"grid: 4 of 12 candidates passed every trial; kp=10, kd=0 is tied with 5 others, with mean cost of 1. About 7 seeds would tell it from kp=20, kd=1, if its lead is real. The lowest mean cost is best.\n",
			"  1.  kp=10, kd=0  2 of 2 passed  mean cost 1  95%: -11.71 to 13.71  tied for first\n", "17 of 24 trials agreed, 10 across engines.\n",
			"3 failed: 2 exit (see trial 22), 1 bad_output (see trial 21).\n", "on quickjs, goja and cloud, at an estimated $0.552.\n",
			"The room wasm sat out: its engine could not be fetched\n",
		},
		"paused":  {"unfinished: 7 of 24 trials have a verdict", "It paused at its budget.", "17 incomplete: 17 budget."},
		"stopped": {"the batch was stopped", "Control: zero.js must pass, and passed 0 of 2 trials."},
		"bytes":   {"1 of 3 trials gave different results in different rooms."},
		"live":    {"5 signed calls in 2 sessions"},
		"single":  {"The one candidate passed the one trial, with cost of 1.5."},
		"five":    {"Of 96 candidates, rate=0.01, depth=3, method=euler, clip=true, width=8 ranks first, with cost of 1."},
	} {
		wantAll(t, render(t, summary, write(t, fixtures[name]())), want...)
	}
}

func TestHeadlineNamesNoWinnerWhereThereIsNone(t *testing.T) {
	for want, answer := range map[string]func(bt.Ask) bt.Answer{
		"All 3 candidates passed every trial, with mean cost of 1, so the first is tied with 2 others. Their scores are equal.": func(bt.Ask) bt.Answer { return metrics(true, 1) },
		"None of the 3 candidates passed a trial; n=0 is tied with 2 others":                                                    func(bt.Ask) bt.Answer { return metrics(false, 1) },
		"None of the 3 candidates passed every trial; n=0 is tied with 2 others, passin":                                        func(ask bt.Ask) bt.Answer { return metrics(ask.Trial == 0, 1) },
		"All 6 trials failed.":                func(bt.Ask) bt.Answer { return bt.Answer{} },
		"No trial agreed, so nothing scored.": func(ask bt.Ask) bt.Answer { return metrics(true, len(ask.Room)) },
	} {
		p := scoredPlan("ties")
		p.CandidateAxes, p.Seeds = []plan.Axis{bt.Axis("n", bt.Numbers(3)...)}, bt.Numbers(2)
		wantAll(t, render(t, summary, write(t, bt.Batch{Plan: p, Answer: answer})), want)
	}
}

func TestShowMismatch(t *testing.T) {
	want := `trial    12 of grid
params   {"kp":20,"limit":20,"kd":0,"seed":0}
verdict  disagreed
cause    engine. Each room repeats its own answer, and the answers split by engine.

run 1: program in quickjs (quickjs), ok, 82 ms, answer A
  stdout:
  | {"ok":false,"cost":0.3}

run 2: program in goja (goja), ok, 52 ms, answer B
  stdout:
  | {"ok":false,"cost":0.30000000000000004}

triage run 3: program in quickjs (quickjs), ok, 82 ms, answer A
  the same output as run 1

triage run 4: program in goja (goja), ok, 52 ms, answer B
  the same output as run 2

triage run 5: program in cloud (quickjs), ok, 62 ms, answer A
  the same output as run 1

The first difference is at byte 22 (from 0) of stdout, on line 1:
  quickjs  0x7d  {"ok":false,"cost":0.3}
  goja     0x30  {"ok":false,"cost":0.30000000000000004}
At the JSON path $.cost:
  quickjs  0.3
  goja     0.30000000000000004
They are 1 unit in the last place apart.

The copies differ only in the last bits of their metrics. To accept that, put this line in the sweep:
  agree: {rtol: 1e-9}

To run it again:
  report 'my bundle' -replay -trial 12 -room quickjs,goja
`
	if got := render(t, show(12), write(t, grid())); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestShow(t *testing.T) {
	for fixture, trials := range map[string]map[int][]string{
		"grid": {
			0:  {"verdict  agreed\nscore    ok true, cost 5\n", "no answer (room_fault)", "| connection reset", "-room goja,cloud\n"},
			15: {"cause    limit.", "quickjs  ok after 85 ms\n", "goja     timed out after 10 s\n"},
			16: {"cause    nondeterministic."},
			19: {"suspect  cloud\n", `0xff  \xff{"ok"`, "-room goja,cloud\n"},
			21: {`the metric "cost" is null, NaN or infinite, not a finite number`},
			22: {"exit 1", "| TypeError in goja\n  |     at trial.js:3\n", "| TypeError in cloud\n"},
		},
		"paused": {23: {"verdict  incomplete", "It has not run."}},
		"folder": {0: {`labels   {"model":"small"`, "run 3: checker in", "score    ok false, cost 50"}, 10: {"control  must fail"}},
		"bytes":  {1: {"byte 3 (from 0)", `0xfe  caf\xfe\r`, `0xff  caf\xff\r`}},
		"task": {
			0: {"  call 2: ok, 5 ms\n    > $ ls logs\n    stdout:\n    | monday.log\n", "call 3: exit 1", "> read answer.txt", "the same output as session 1"},
			1: {"verdict  agreed", "first part at call 3. Only their output files decide"},
			2: {"first part at call 3.", "of the file answer.txt, on line 1", "triage session 3", "-room runc,gvisor\n"},
		},
		"live": {1: {"session  1 of live", "call 3: ok", "| three"}},
	} {
		b := write(t, fixtures[fixture]())
		for trial, want := range trials {
			wantAll(t, render(t, show(trial), b), want...)
		}
	}
}

func TestShowFindsADifferenceInWhatItCuts(t *testing.T) {
	filler := strings.Repeat("0,", 100_000)
	b := write(t, bt.Batch{Plan: bt.Plan("long"), NoTriage: true, Answer: func(ask bt.Ask) bt.Answer {
		return bt.Answer{Stdout: "[" + filler + bt.Quote(ask.Room) + "," + filler + "0]\n"}
	}})
	text := render(t, show(0), b)
	wantAll(t, text, "cause    unknown", "byte 200002 ", "$[100000]:", "bytes left out", "-receipt 0 has them whole")
	if len(text) > 20_000 {
		t.Errorf("it printed %d bytes", len(text))
	}
}

func TestShowExplainsAnUnusableSubmissionAndABrokenSession(t *testing.T) {
	batch := folder()
	batch.Plan.Controls, batch.Answer = nil, func(bt.Ask) bt.Answer { return bt.Answer{Stdout: "\xff"} }
	wantAll(t, render(t, show(0), write(t, batch)), "failed, at the program stage", "the submission is not UTF-8")

	batch = task()
	honest := batch.Answer
	batch.Answer = func(ask bt.Ask) bt.Answer {
		if ask.Attempt == 1 && ask.Call == 3 {
			return bt.Answer{Unanswered: record.StatusLost}
		}
		return honest(ask)
	}
	text := render(t, show(0), write(t, batch))
	wantAll(t, text, "verdict  agreed", "ended early, at call 3", "call 3: no answer (lost)")
	wantNone(t, text, "first part")
}

func TestShowRefusesATrialOutOfRange(t *testing.T) {
	b := write(t, grid())
	for _, trial := range []int{-1, 24} {
		if err := scoreboard.Show(t.Context(), io.Discard, b, trial, "b"); err == nil || !strings.Contains(err.Error(), "from 0 to 23") {
			t.Errorf("trial %d: %v", trial, err)
		}
	}
}
