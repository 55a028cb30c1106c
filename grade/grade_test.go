package grade_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The rooms q and w share an engine. g and v each have their own.
const roomNames = "qwgv"

func newTally(t *testing.T, p *plan.Plan) *grade.Tally {
	t.Helper()
	tally := grade.NewTally(p)
	for i, engine := range []record.Engine{"quickjs", "quickjs", "goja", "v8"} {
		if err := tally.AddRoom(bundletest.Room(roomNames[i:i+1], engine)); err != nil {
			t.Fatal(err)
		}
	}
	return tally
}

// attempt reads "q=text" as a success in the room q, "q!timeout" as a failure
// and "q!" as a room fault. A leading + marks triage, and a leading > the checker.
func attempt(trial int, word string) grade.Attempt {
	a := grade.Attempt{Trial: trial, Stage: record.StageProgram, Purpose: record.Grading}
	if rest, ok := strings.CutPrefix(word, "+"); ok {
		word, a.Purpose = rest, record.Triage
	}
	if rest, ok := strings.CutPrefix(word, ">"); ok {
		word, a.Stage = rest, record.StageChecker
	}
	a.Room, a.Ending = strings.IndexByte(roomNames, word[0]), record.Ending(word[2:])
	if word[1] == '=' {
		a.Ending, a.Result = record.EndOK, printed(word[2:])
	}
	return a
}

func printed(stdout string) *record.Result {
	return &record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: record.Bytes(stdout)}}
}

func play(tally *grade.Tally, trial int, script string) {
	for word := range strings.FieldsSeq(script) {
		tally.Add(attempt(trial, word))
	}
}

func summary(o grade.Outcome) string {
	return strings.TrimSpace(fmt.Sprint(o.Verdict, " ", o.Cause, " ", o.Suspect))
}

func TestVerdicts(t *testing.T) {
	byEngine := func(p *plan.Plan) { p.Agree.DifferBy = plan.ByEngine }
	first := func(p *plan.Plan) { p.Scoring.Version = plan.ScoringVersion }
	crashes := func(rooms string) (script string) {
		for _, room := range rooms {
			script += strings.Repeat(" "+string(room)+"!crash", 3)
		}
		return script
	}
	three := func(p *plan.Plan) { p.Agree.Copies = 3 }
	for _, c := range []struct {
		script, want string
		change       func(*plan.Plan)
	}{
		{"", "incomplete pending", nil},
		{"q=a q=a g!", "incomplete pending", nil},
		{"q=a g! v=a", "agreed", nil},
		{"q=a w=a", "agreed", nil},
		{"q=a w=a", "incomplete pending", byEngine},
		{"q=a w=a g=a", "agreed", byEngine},
		{"q=a g=b", "disagreed unknown", three},
		{"q=\xff g=\xfe", "disagreed unknown", nil},
		{"q=a g=b g=a", "disagreed nondeterministic", nil},
		{"q=a g!timeout", "disagreed limit", nil},
		{"q=a g!exit", "disagreed unknown", nil},
		{"q!exit g!memory", "failed memory", nil},
		{"q!output_limit g!timeout", "failed timeout", nil},
		{"q!crash g!crash", "incomplete pending", nil},
		{"q!crash g!crash q!crash", "failed crash", first},
		{"q=a" + crashes("g"), "disagreed unknown", first},
		{"q=a g=b +q!crash", "disagreed nondeterministic", first},
		{"q!exit w=a +q!exit +w=a +g!exit", "disagreed room w", first},
		{"q!crash g!crash q!crash g!crash v!crash", "incomplete pending", nil},
		{crashes("qq"), "incomplete pending", nil},
		{crashes("qg"), "failed crash", nil},
		{crashes("qw"), "incomplete pending", byEngine},
		{crashes("qg"), "incomplete pending", three},
		{"q!exit" + crashes("g"), "failed exit", nil},
		{"q=a" + crashes("gv"), "incomplete pending", nil},
		{crashes("qg") + " w=a v=a", "agreed", nil},
		{"q=a g=b +q!crash +q=a +g=b +w=a", "disagreed engine", nil},
		{"q!exit w=a +q!exit +w=a +g!exit", "disagreed room", nil},
		{"q=a g!crash g!crash g=a", "agreed", nil},
		{"q=a g=b +q=a +g=b +w=a", "disagreed engine", nil},
		{"q=a g=b +q=a +g=c", "disagreed nondeterministic", nil},
		{"q=x g=a +q=x +g=a +w=a", "disagreed room q", nil},
		{"q=x w=a +q=x +w=a", "disagreed room", nil},
		{"q=a g=b +q=a +g!", "disagreed unknown", nil},
		{"q=a g=a +q=b", "agreed", nil},
		{"q=a g=a", "incomplete pending", bundletest.AddChecker},
		{"q=a g=a >q=s >g=s", "agreed", bundletest.AddChecker},
		{"q=a g=a >q!exit >g!timeout", "failed checker", bundletest.AddChecker},
		{"q=a g=a >q=s >g=s v=b", "disagreed unknown", bundletest.AddChecker},
		{"q=\xff g=\xff", "failed bad_output", bundletest.AddChecker},
	} {
		p := bundletest.Plan("verdicts")
		if c.change != nil {
			c.change(p)
		}
		tally := newTally(t, p)
		play(tally, 0, c.script)
		if got := summary(tally.Outcome(0)); got != c.want {
			t.Errorf("%q is %q, want %q", c.script, got, c.want)
		}
		if incomplete := tally.Counts().Incomplete == 1; incomplete != strings.HasPrefix(c.want, "incomplete") {
			t.Errorf("%q is counted as %+v", c.script, tally.Counts())
		}
	}
}

func TestTheVerdictAndTheCountsDoNotDependOnOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	answers := []string{"=a", "=a", "=a", "=b", "!", "!exit", "!timeout"}
	for round := range 1000 {
		words := make([]string, random.IntN(6))
		if round == 500 {
			answers = append(answers, slices.Repeat([]string{"!crash"}, 60)...)
		}
		if round >= 500 {
			words = make([]string, random.IntN(16))
		}
		for i := range words {
			words[i] = string(roomNames[random.IntN(4)]) + answers[random.IntN(len(answers))]
		}
		first, second := newTally(t, bundletest.Plan("a")), newTally(t, bundletest.Plan("a"))
		play(first, 0, strings.Join(words, " "))
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		play(second, 0, strings.Join(words, " "))
		counts := first.Counts()
		if first.Outcome(0).Verdict != second.Outcome(0).Verdict || counts != second.Counts() ||
			counts.Agreed+counts.Failed+counts.Disagreed+counts.Incomplete != 1 {
			t.Fatalf("%v: %+v and %+v, with %+v", words, first.Outcome(0), second.Outcome(0), counts)
		}
	}
}

func TestTriageAsksForAWitnessOnEachEngine(t *testing.T) {
	for script, want := range map[string]grade.RoomSet{
		"q=a g=b":            0b0111,
		"g=a v=b":            0b1101,
		"q=a w=b":            0b0111,
		"q=a g=b +q=a +w=a":  0b0100,
		"q=a g!timeout":      0,
		"q=a g=a":            0,
		"q=a g=b +q=changed": 0,
	} {
		tally := newTally(t, bundletest.Plan("triage"))
		play(tally, 0, script)
		if got := tally.Triage(0, record.StageProgram, 0b1111); got != want {
			t.Errorf("after %q it reruns in %04b, want %04b", script, got, want)
		}
	}
}

func scored(candidates, seeds int) *plan.Plan {
	p := bundletest.Plan("standings")
	p.CandidateAxes, p.Seeds = []plan.Axis{bundletest.Axis("c", bundletest.Numbers(candidates)...)}, bundletest.Numbers(seeds)
	p.Scoring.Metric = plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
	return p
}

func TestUnusableCostsRankLast(t *testing.T) {
	lines := []string{`{"cost":1}`, `{"cost":NaN}`, `{"cost":0.5}`, `{"cost":-Infinity}`, `{"cost":null}`, `{}`, `{"cost":"0"}`, `{"cost":-1e999}`, `[0]`}
	tally := newTally(t, scored(len(lines), 1))
	for trial, line := range lines {
		play(tally, trial, "q="+line+" g="+line)
	}
	standings := tally.Standings()
	if standings[0].Metric != 0.5 || standings[1].Metric != 1 {
		t.Errorf("the best are %+v", standings[:2])
	}
	for _, standing := range standings[2:] {
		if got := summary(tally.Outcome(standing.Candidate)); standing.HasMetric || got != "failed bad_output" {
			t.Errorf("%s is %s, with %+v", lines[standing.Candidate], got, standing)
		}
	}
}

func TestEveryTrialStaysInTheDenominator(t *testing.T) {
	tally := newTally(t, scored(3, 4))
	for seed := range 4 {
		best, others := `q={"cost":0} g={"cost":0}`, []string{"q!exit g!exit", "q! g!"}
		for candidate, script := range others {
			if seed == 0 {
				script = best
			}
			play(tally, 4*candidate+seed, script)
		}
		play(tally, 8+seed, `q={"cost":9} g={"cost":9}`)
	}
	want := []grade.Standing{
		{Candidate: 2, Rank: 1, Passed: 4, Scored: 4, Metric: 9, HasMetric: true},
		{Candidate: 0, Rank: 2, Passed: 1, Scored: 1, HasMetric: true},
		{Candidate: 1, Rank: 0, Passed: 1, Scored: 1, Incomplete: 3, HasMetric: true},
	}
	if got := tally.Standings(); !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestScoringVersion1ReadsTheLastNonEmptyLine(t *testing.T) {
	rule := plan.Scoring{Version: plan.ScoringVersion, Pass: "ok"}
	for stdout, want := range map[record.Bytes]bool{
		"noise\r\n {\"ok\": true} \r\n\r\n": true, `{"ok":true}` + "\nbye": false, `{"ok":1}`: false, "": false, `{"OK":true}`: false,
	} {
		if score, err := grade.ScoreOf(rule, stdout); score.Passed != want || (err == nil) != want {
			t.Errorf("%q: %+v, %v", stdout, score, err)
		}
	}
}

func TestReductionsStayFinite(t *testing.T) {
	for how, want := range map[plan.Reduce]float64{plan.Mean: 4, plan.Sum: 16, plan.Min: 1, plan.Max: 10, plan.Median: 2.5} {
		if got := grade.Reduce(how, []float64{10, 1, 3, 2}); got != want {
			t.Errorf("the %s is %g, want %g", how, got, want)
		}
		if got := grade.Reduce(how, []float64{math.MaxFloat64, math.MaxFloat64}); got != math.MaxFloat64 {
			t.Errorf("the %s of the largest numbers is %g", how, got)
		}
	}
}

func TestQuantiles(t *testing.T) {
	var usage grade.Usage
	for ms := range 100 {
		usage.Observe(time.Duration(100-ms) * time.Millisecond)
	}
	if median, high := usage.Quantile(0.5), usage.Quantile(0.95); median != 50*time.Millisecond || high != 95*time.Millisecond {
		t.Errorf("got %v and %v", median, high)
	}
}

func ExampleScoreOf() {
	rule := plan.Scoring{Pass: "balanced", Metric: plan.Metric{Name: "steps"}}
	fmt.Println(grade.ScoreOf(rule, `{"steps": 500, "balanced": true}`))
	fmt.Println(grade.ScoreOf(rule, `{"steps": null, "balanced": true}`))
	// Output:
	// {true 500} <nil>
	// {false 0} the metric "steps" is null, not a finite number; JavaScript prints NaN and Infinity so, and a misspelt parameter gives NaN
}
