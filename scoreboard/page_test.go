package scoreboard_test

import (
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	tags   = regexp.MustCompile(`<[^>]*>`)
	titles = regexp.MustCompile(`<a [^>]*title="([^"]*)">`)
)

// words returns what a page says, the heat maps' details included, with single spaces for its tags.
func words(page string) string {
	body := page[strings.Index(page, "<body>"):strings.Index(page, "</footer>")]
	body = tags.ReplaceAllString(titles.ReplaceAllString(body, " $1 "), " ")
	return strings.Join(strings.Fields(html.UnescapeString(body)), " ")
}

func TestPageSays(t *testing.T) {
	for name, c := range map[string]struct{ has, lacks []string }{
		"grid": {
			has: []string{
				"Signed runs 58 sealed Rooms 3 process, vm Trials that agree 17 of 24 Across engines 10",
				"self-reported", "kp=20, kd=0: 0 of 2 passed, 1 of 2 scored, mean cost 12; 1 mismatch",
				"passed mean cost 95% interval tied scored trials unscored 1 10 0 2 of 2 34–100% 1 -11.71 to 13.71 tied 2 of 2 ●●",
				"exit 2 It threw", "At $.cost one has 0.3 and the other 0.30000000000000004 : 1 unit in the last place apart",
				"quickjs ok, 85 ms", "goja timed out, 10 s", "The room cloud stands apart", "triage cloud quickjs ok 62 ms A",
				"quickjs – 5 of 7 agree 2 differ 8 of 8 agree", "cloud 20 0 60 ms 69 ms 1.1 s $0.5 $0.552 $0.0325", "no controlled comparison",
				"wasm wasm its engine could not be fetched", "1 of 3 failed trials",
			},
			lacks: []string{"unfinished", "separate checker"},
		},
		"folder": {
			has: []string{
				"separate checker", "By model.", "large 2 2 4 of 4 100% 4 2.5 lqr.js (rank 1)", "(none) 1 0 0 of 2",
				"gold.js must pass 2 of 2 1 2 of 2 as expected", "angle=0.1, name=lqr.js: 1 of 1 passed",
			},
			lacks: []string{"self-reported", "name=gold.js"},
		},
		"stopped": {has: []string{"This batch was stopped.", "zero.js must pass 0 of 2 99 2 of 2 a surprise", "Trial 10 zero.js; angle=0.1"}},
		"paused":  {has: []string{"This batch is unfinished. It paused at its budget.", "– 10 0 1 of 2 0 – ", "budget 17"}, lacks: []string{"A seal"}},
		"bytes":   {has: []string{"nothing is ranked", "name agreed otherwise latin1.js 0 of 1 disagreed", `caf \xfe \r`, `caf \xff \r`}, lacks: []string{"self-reported"}},
		"task": {has: []string{
			"runc and gvisor answered every call alike", "$ ls logs monday.log", "$ false exit 1",
			"first part at call 3", "the rooms first part here $ hostname gvisor ok, 5 ms gvisor runc ok, 5 ms runc", "byte 0 of the file answer.txt",
		}},
		"live":   {has: []string{"never scores", "Session 1 3 calls in runc", "$ echo three three"}, lacks: []string{"Ranking", "Trials that agree"}},
		"single": {has: []string{"The one candidate passed"}, lacks: []string{"Heat map"}},
		"line":   {has: []string{"How cost follows gain.", "gain=18: cost 3, rank 1", "gain=18: 1 of 1 passed, cost 3"}},
		"five":   {has: []string{"rate=0.01, depth=3: cost 12.875 (8 pooled)"}},
	} {
		t.Run(name, func(t *testing.T) {
			text := words(render(t, page, write(t, fixtures[name]())))
			wantAll(t, text, c.has...)
			wantNone(t, text, c.lacks...)
		})
	}
}

func TestPageLoadsChartsFile(t *testing.T) {
	wantAll(t, render(t, page, write(t, single())), `<script src="`+scoreboard.ChartsFile+`"`)
}

func TestPageKeepsTheCheckerToItself(t *testing.T) {
	text := render(t, page, write(t, folder()))
	wantAll(t, text, "simulate(params)", "it holds the checker and its files")
	wantNone(t, text, strings.TrimSpace(bt.CheckerSource))
}

func TestPageSurvivesExtremeMetrics(t *testing.T) {
	costs := []string{"-1.7976931348623157e308", "1.7976931348623157e308", "5e-324", "0"}
	p := scoredPlan("extreme")
	p.CandidateAxes, p.Seeds = []plan.Axis{bt.Axis("x", "-1e308", "0", "1e308")}, bt.Numbers(2)
	b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(true, costs[ask.Trial%len(costs)]) }})
	text := render(t, page, b)
	body, _, _ := strings.Cut(text, "</footer>")
	wantNone(t, body, "NaN", "Inf", "ZgotmplZ")
}

func TestHeatMapOfATableOfPoints(t *testing.T) {
	p := scoredPlan("table")
	p.CandidateAxes = []plan.Axis{{Columns: []plan.Column{
		{Name: "x", Values: []string{"10", "2", "10"}}, {Name: "mode", Values: []string{`"a"`, "", `"b"`}},
	}}}
	b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(true, ask.Trial) }})
	wantAll(t, words(render(t, page, b)), "x=10, mode=a: 1 of 1 passed, cost 0", "x=2, mode=(none): 1 of 1 passed, cost 1", " 2 10 x ")
}

func TestGroupOption(t *testing.T) {
	b := write(t, folder())
	var byPrompt strings.Builder
	must(t, scoreboard.Page(t.Context(), &byPrompt, b, scoreboard.Options{Group: "prompt"}))
	wantAll(t, words(byPrompt.String()), "By prompt.", "terse 2 1 2 of 4 50.0%")
	must(t, scoreboard.CheckPage(t.Context(), b, []byte(byPrompt.String())))

	err := scoreboard.Page(t.Context(), io.Discard, b, scoreboard.Options{Group: "maker"})
	wantAll(t, fmt.Sprint(err), `no candidate has the label "maker"; the labels are model and prompt`)
	err = scoreboard.Page(t.Context(), io.Discard, write(t, single()), scoreboard.Options{Group: "model"})
	wantAll(t, fmt.Sprint(err), "have no labels")
}

func TestCheckPage(t *testing.T) {
	odd := write(t, hostile())
	must(t, scoreboard.CheckPage(t.Context(), odd, []byte(render(t, page, odd))))

	b := write(t, grid())
	good := render(t, page, b)
	must(t, scoreboard.CheckPage(t.Context(), b, []byte(good)))
	lineOf := func(text string) int {
		before, _, _ := strings.Cut(good, text)
		return 1 + strings.Count(before, "\n")
	}
	for want, edited := range map[string]string{
		fmt.Sprintf("line %d of the page", lineOf("<dd>58<")): strings.Replace(good, "<dd>58<", "<dd>59<", 1),
		"it has `<p>more`":   good + "<p>more",
		"gives `</html>`":    strings.TrimSuffix(good, "</html>\n"),
		"changed to CRLF":    strings.ReplaceAll(good, "\n", "\r\n"),
		"names no renderer":  "",
		"have no labels":     strings.Replace(good, `">`+"\n<meta http-equiv", ` group=x">`+"\n<meta http-equiv", 1),
		"not what the bundl": render(t, page, write(t, paused())),
	} {
		err := scoreboard.CheckPage(t.Context(), b, []byte(edited))
		if wantAll(t, fmt.Sprint(err), want); errors.Is(err, scoreboard.ErrOtherRenderer) {
			t.Errorf("an edit passes for another renderer: %v", err)
		}
	}
	later := regexp.MustCompile(`content="renderer \d+`).ReplaceAllString(good, `content="renderer 999 theme=new`)
	if err := scoreboard.CheckPage(t.Context(), b, []byte(later)); !errors.Is(err, scoreboard.ErrOtherRenderer) || !strings.Contains(err.Error(), "render it again") {
		t.Errorf("a later renderer's page: %v", err)
	}
}

const fiveMB = 5_000_000

func TestPageFitsWhateverTheNamesAndOutputs(t *testing.T) {
	// Quotes and lone invalid bytes take the most room once they are escaped.
	swollen := strings.Repeat(`"`, 300)
	p := scoredPlan(swollen)
	for i := range 10 {
		p.CandidateAxes = append(p.CandidateAxes, bt.Axis(fmt.Sprint(i, swollen), bt.Quote("a"+swollen), bt.Quote("b"+swollen)))
	}
	b := write(t, bt.Batch{Plan: p, NoTriage: true, Answer: func(ask bt.Ask) bt.Answer {
		flood := strings.Repeat("\"\xff", 1000)
		switch {
		case ask.Trial == 0:
			return bt.Answer{Stdout: strings.Repeat(flood, 400) + ask.Room}
		case ask.Trial%8 == 1 && ask.Room == "goja":
			return bt.Answer{Stdout: flood, Stderr: flood, Ending: record.EndMemory}
		case ask.Trial%8 == 1:
			return bt.Answer{Stdout: flood, Stderr: flood}
		}
		return metrics(true, ask.Trial)
	}})
	text := render(t, page, b)
	if len(text) >= fiveMB {
		t.Errorf("the page has %d bytes", len(text))
	}
	wantAll(t, words(text), "Left out of this page:", "of 129 mismatches", "of 1,024 candidates", "more are left out", "bytes left out")
	wantNone(t, text, "These are the first 1,000;")
}

// Signing 100,000 runs takes too long for a test, so most trials here go
// straight into the tally. BenchmarkOutputs signs them all.
func TestPageOfFiftyThousandTrials(t *testing.T) {
	batch := large(5)
	batch.Pause, batch.PauseAfter = grade.CauseCancelled, 300
	b := write(t, batch)
	for trial := batch.PauseAfter; trial < b.Plan.Trials(); trial++ {
		for room, name := range []string{"quickjs", "goja"} {
			answer := batch.Answer(bt.Ask{Trial: trial, Params: b.Plan.Params(trial), Room: name})
			result := &record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: record.Bytes(answer.Stdout)}}
			b.Tally.Add(grade.Attempt{Trial: trial, Stage: record.StageProgram, Purpose: record.Grading, Room: room, Ending: record.EndOK, Result: result})
		}
	}
	text := render(t, page, b)
	if len(text) >= fiveMB {
		t.Errorf("the page has %d bytes", len(text))
	}
	wantAll(t, words(text), "of 50,000", "9,000 of 10,000 candidates", "The 100 values of kp are taken 3 at a time", "estimated from one trial in 13")
}

func TestLongSessionsShowWhereTheyPartAndHowTheyEnd(t *testing.T) {
	p := bt.Plan("long")
	bt.MakeTask(p, "answer.txt")
	p.Entries = []plan.Entry{bt.Attempt(p, "long.jsonl", bt.Numbers(100)...)}
	b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		if ask.Call == 80 {
			return bt.Answer{Stdout: ask.Room}
		}
		return bt.Answer{File: "the answer"}
	}})
	wantAll(t, words(render(t, page, b)),
		"19 calls before this left out ≠ the rooms first part here $ 78", "21 calls before this left out Collection by fanseal, not by the agent read answer.txt file answer.txt the answer")
}
