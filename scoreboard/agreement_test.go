package scoreboard_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// header returns the text of the page's opening.
func header(t *testing.T, batch bt.Batch) string {
	t.Helper()
	_, text, _ := strings.Cut(render(t, page, write(t, batch)), "<header>")
	text, _, _ = strings.Cut(text, "</header>")
	return html.UnescapeString(text)
}

func TestADraftScoresAndIsNeverCalledAgreed(t *testing.T) {
	for _, name := range []string{"draft", "grid", "bytes", "task", "five", "tolerant"} {
		batch := fixtures[name]()
		batch.Plan.Agree.Copies = 1
		b := write(t, batch)
		for view, out := range map[string]output{"page": page, "summary": summary, "show": show(0)} {
			text := render(t, out, b)
			wantAll(t, text, "This is a draft.", "unchecked")
			if claim := regexp.MustCompile(`(?i).{0,60}(agree|twice|cross-check|two rooms|every room|across engines).{0,60}`).FindString(text); claim != "" {
				t.Errorf("the %s of a draft of %s says %q", view, name, claim)
			}
		}
	}
	b := write(t, draft())
	wantAll(t, render(t, summary, b), "lqr.js ranks first", "The lowest mean cost is best.", "6 of 8 trials succeeded, unchecked.")
	wantAll(t, render(t, page, b), "●●", "○○", "1 of 1 passed, mean cost 2")
	wantJSON(t, render(t, scoreboard.JSON, b), `{"agree": {"copies": 1}, "totals": {"agreed": 0, "unchecked": 6},
		"causes": [{"verdict": "failed"}], "candidates": [{"scored": 2, "unchecked": 2}]}`)
	wantJSON(t, trialLines(t, draft())[0], `{"verdict": "unchecked", "cause": null, "exact": false, "metrics": {"cost": 50}, "agree": {"copies": 1}}`)
	wantAll(t, render(t, scoreboard.CSV, b), "incomplete,approximate,unchecked,agree,", ",0,2,{copies: 1},")
}

func TestSharedSandboxesAreShownOnlyIfThePlanAllowsThem(t *testing.T) {
	const caveat = "Runs of the same code could share a sandbox."
	batch := tolerant()
	b := write(t, batch)
	wantJSON(t, render(t, scoreboard.JSON, b), `{"fresh": "run"}`)
	if text := render(t, page, b); strings.Contains(text, caveat) || !strings.Contains(text, "in a fresh sandbox each time") {
		t.Error("the page does not promise a sandbox for each run")
	}
	batch.Plan.Fresh = plan.FreshProgram
	b = write(t, batch)
	wantAll(t, header(t, batch), caveat, "in a fresh process or JavaScript context each time")
	wantAll(t, render(t, summary, b), caveat)
	wantJSON(t, render(t, scoreboard.JSON, b), `{"fresh": "program"}`)
}

func TestAToleranceIsShownAndTheWorseCopyIsExported(t *testing.T) {
	b := write(t, tolerant())
	const caveat = "Only the metrics are compared, within rtol 1e-9."
	wantAll(t, header(t, tolerant()), caveat, "2 approximate")
	wantAll(t, render(t, summary, b), caveat, "2 approximate")
	wantAll(t, render(t, show(2), b), caveat, "agreed, approximately", "cost 1.0000000001")
	wantJSON(t, render(t, scoreboard.JSON, b), `{"agree": {"copies": 2, "compare": "metrics", "rtol": 1e-9, "atol": 0},
		"totals": {"agreed": 3, "approximate": 2}, "candidates": [{"approximate": 0}, {"approximate": 1}]}`)
	wantAll(t, render(t, scoreboard.CSV, b), ",1,0,{rtol: 1e-9},")
	worse := fmt.Sprintf(`"exact": false, "metrics": {"cost": 1.0000000001}, "outputs": [{"path": "path.npy", "size": 5, "sha256": "%s"}]`, record.Sum([]byte("right")))
	lines := trialLines(t, tolerant())
	wantJSON(t, lines[0], `{"exact": true, "agree": {"rtol": 1e-9}}`)
	wantJSON(t, lines[1], "{"+worse+"}")
	wantJSON(t, lines[2], "{"+worse+`, "runs": [{"room": "left", "metrics": {"cost": 1}, "cpu_seconds": null}, {"metrics": {"cost": 1.0000000001}}]}`)
	wantJSON(t, lines[3], `{"exact": false, "metrics": null}`)

	wantAll(t, render(t, page, b), "The metric eval.loss is <code>0.75</code> in right and <code>0.5</code> in left")
	wantAll(t, render(t, show(3), b), "The metric eval.loss differs:\n  right  0.75\n  left   0.5\n")
	wantAll(t, render(t, scoreboard.Advice, b), "In trial 3 the metric eval.loss is 0.75 in right and 0.5 in left.")
	wantNone(t, render(t, show(3), b), "first difference", "agree: {")
}

func TestWithACheckerSubmissionsMayDiffer(t *testing.T) {
	batch := tolerant()
	bt.AddChecker(batch.Plan)
	batch.Answer = func(ask bt.Ask) bt.Answer {
		switch {
		case ask.Stage == record.StageProgram:
			return printing(ask.Room, "path.npy", ask.Room)
		case !strings.Contains(ask.Submission, "right"):
			return metrics(true, 1)
		}
		return metrics(true, []string{"1.0000000001", "2"}[ask.Trial%2])
	}
	wantJSON(t, trialLines(t, batch)[0], `{"verdict": "agreed", "metrics": {"cost": 1.0000000001}, "outputs": [{"size": 5}], "runs": [{"metrics": null}]}`)
	wantAll(t, render(t, show(1), write(t, batch)), "at the checker stage", "the checker scores each", "The metric cost differs")
}

func TestCopiesThatAreEachCloseToTheFirstMayDiffer(t *testing.T) {
	batch := tolerant()
	batch.Plan.Agree = plan.Agree{Copies: 3, DifferBy: plan.ByRoom, Compare: plan.CompareMetrics, ATol: 1}
	batch.Rooms = append(batch.Rooms, bt.CommandRoom("third", "v8"))
	batch.Answer = func(ask bt.Ask) bt.Answer {
		return metrics(true, map[string]int{"left": 5, "right": 4, "third": 6}[ask.Room])
	}
	wantAll(t, render(t, show(0), write(t, batch)), "  right  4\n  third  6\n")
}

func TestAMismatchNamesTheFileAndTheOffset(t *testing.T) {
	b := write(t, command())
	wantAll(t, render(t, page, b), "byte 1,000 of the file path.npy, shown in hexadecimal", "byte 7 of the file logs/host.txt, on line 2",
		"The file path.npy is missing in right, and not in left.")
	wantAll(t, render(t, show(2), b), "byte 1000 (from 0) of the file path.npy", "left   0x01  00 93 00 93 00 93 00 93 01 ff ff", "right  0x02")
	wantAll(t, render(t, show(4), b), "The file path.npy is missing in right")
	advice := render(t, scoreboard.Advice, b)
	wantAll(t, advice, "In trial 2 the file path.npy differs at byte 1000.", `outputs: "*.csv" matched no file in any run`)
	wantNone(t, advice, "agree:", `"logs"`, `"path.npy"`)
	if advice := render(t, scoreboard.Advice, write(t, line())); advice != "" {
		t.Errorf("a good batch got the advice %q", advice)
	}
}

func TestACommandIsShownAndItsBytesAreNot(t *testing.T) {
	batch := command()
	bt.AddFile(batch.Plan, "data.bin", strings.Repeat("x", plan.MaxSourceBytes+1), false)
	b := write(t, batch)
	text := html.UnescapeString(render(t, page, b))
	wantAll(t, text, "./sim '--gain=${n}' 'a b'", "MODE=fast", "path.npy logs '*.csv'", "<dt>Folders", "195 KiB, executable", "data.bin</code> <span>16 MiB")
	// Without the page's own style and script, less is left than the smallest of those files would take.
	content := regexp.MustCompile(`(?s)<style>.*?</style>|<script type="module">.*?</script>`).ReplaceAllString(text, "")
	if wantNone(t, text, "it is too long", "<dt>Maths"); len(content) > 75_000 {
		t.Errorf("the page's content has %d bytes", len(content))
	}
	wantAll(t, render(t, show(1), b), "argv     ./sim --gain=1 'a b'\n", "file path.npy: 98.6 KiB", "report 'my bundle' -extract outputs -trial 1\n")
}

func TestTheLineThatEndsAMismatch(t *testing.T) {
	strict := plan.Agree{Copies: 2, DifferBy: plan.ByRoom}
	for _, c := range []struct {
		rule        plan.Agree
		left, right string
		says, line  string
	}{
		{strict, "took 1 s\n{\"x\":1}", "took 2 s\n{\"x\":1}", "only in log lines.", "{compare: metrics}"},
		{strict, "{\n \"x\": NaN\n}\ntook 1 s", "{\n \"x\": NaN\n}\ntook 2 s", "only in log lines.", "{compare: metrics}"},
		{strict, `{"x":1,"y":2}`, `{"y":2.0,"x":1}`, "only in how their metrics are written.", "{compare: metrics}"},
		{strict, `{"x":0.3}`, `{"x":0.30000000000000004}`, "only in the last bits of their metrics.", "{rtol: 1e-9}"},
		{strict, "a\n{\"x\":[0.5,{\"y\":1.0}]}", "b\n{\"x\":[0.5,{\"y\":1.0000003}]}", "only in log lines and the last bits", "{rtol: 1e-5}"},
		{strict, `{"x":0}`, `{"x":-3e-17}`, "last bits", "{atol: 1e-12}"},
		{plan.Agree{DifferBy: plan.ByProvider}, `{"x":0.3}`, `{"x":0.30000000000000004}`, "last bits", "{copies: all, differ_by: provider, rtol: 1e-9}"},
		{plan.Agree{Copies: 2, DifferBy: plan.ByRoom, Compare: plan.CompareMetrics, ATol: 0.5}, `{"x":1e18}`, `{"x":1.0000000005e18}`, "last bits", "{rtol: 1e-8, atol: 0.5}"},
		{rule: strict, left: `{"x":1.0}`, right: `{"x":1.0001}`},
		{rule: strict, left: `{"x":1700000000001}`, right: `{"x":1700000000002}`},
		{rule: strict, left: `{"x":NaN}`, right: `{"x":null}`},
		{rule: strict, left: "no metrics", right: "none at all"},
	} {
		batch := commandBatch("near", 1, func(ask bt.Ask) bt.Answer {
			return bt.Answer{Stdout: map[string]string{"left": c.left, "right": c.right}[ask.Room]}
		})
		batch.Plan.Agree, batch.Plan.Scoring = c.rule, plan.Scoring{Version: plan.NewestScoring}
		b := write(t, batch)
		for _, text := range []string{render(t, scoreboard.Advice, b), render(t, show(0), b), header(t, batch)} {
			if c.line == "" {
				wantNone(t, text, "agree: {")
			} else {
				wantAll(t, text, c.says, "agree: "+c.line)
			}
		}
	}
}

func TestTheAdvisedToleranceCoversEveryTrial(t *testing.T) {
	batch := commandBatch("near", 4, func(ask bt.Ask) bt.Answer {
		cost := map[string][]string{"left": {"1.0", "1.0", "0", "1"}, "right": {"1.0000000000001", "1.00000009", "4e-11", "2"}}[ask.Room][ask.Trial]
		return printing(metrics(true, cost).Stdout, "path.npy", cost)
	})
	wantAll(t, render(t, scoreboard.Advice, write(t, batch)), "In 3 of 4 mismatched trials", "and in their output files", "  agree: {rtol: 1e-6, atol: 1e-9}\n")
	batch.Plan.Agree.Compare, batch.Plan.Agree.RTol, batch.Plan.Agree.ATol = plan.CompareMetrics, 1e-6, 1e-9
	if counts := write(t, batch).Tally.Counts(); counts.Agreed != 3 {
		t.Errorf("with the advised line: %+v", counts)
	}
}

func TestThePageSaysHowIndependentTheRoomsAre(t *testing.T) {
	wantAll(t, header(t, command()), "The rooms left and right share one system")
	wantAll(t, header(t, bytesOnly()), "The rooms quickjs and wasm share one interpreter.")
	wantNone(t, header(t, line()), `id="independence"`)

	ending := record.EndTimeout
	batch := commandBatch("wasi", 2, func(ask bt.Ask) bt.Answer {
		if ask.Room == "slow" {
			return bt.Answer{Ending: ending}
		}
		return metrics(true, 1)
	})
	batch.Plan.Program.Language = record.WASI
	batch.Rooms = []record.Room{bt.CommandRoom("fast", "wazero-compiler"), bt.CommandRoom("slow", "wazero-interpreter")}
	const shared, apart, hint = "share wazero’s decoder, validator and WASI layer", "shares nothing with wazero", "raise limits.time, or use -room wazero,node-wasi"
	b := write(t, batch)
	wantAll(t, header(t, batch), shared, hint)
	wantNone(t, header(t, batch), apart)
	wantAll(t, render(t, show(0), b), hint)
	wantAll(t, render(t, scoreboard.Advice, b), hint)

	ending = record.EndMemory
	if b = write(t, batch); b.Tally.Outcome(0).Cause != grade.CauseLimit {
		t.Fatal("the batch has no mismatch at a limit")
	}
	wantNone(t, render(t, scoreboard.Advice, b), hint)
	batch.Rooms[1] = bt.CommandRoom("node", "v8")
	wantAll(t, header(t, batch), apart)
	wantNone(t, header(t, batch), shared)
}
