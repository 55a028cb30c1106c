package grade_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func byMetrics(rtol, atol float64) *plan.Plan {
	p := bundletest.Plan("close")
	p.Agree.Compare, p.Agree.RTol, p.Agree.ATol = plan.CompareMetrics, rtol, atol
	return p
}

func TestTolerances(t *testing.T) {
	after := func(x float64) string { return fmt.Sprint(math.Nextafter(x, math.Inf(1))) }
	for _, c := range []struct {
		a, b       string
		rtol, atol float64
		// gap is where they differ, or "".
		gap string
	}{
		{"3", "4", 0.25, 0, ""}, {"3", after(4), 0.25, 0, "m"},
		{"1", "1.5", 0, 0.5, ""}, {"1", after(1.5), 0, 0.5, "m"},
		{"2.5", "4", 0.25, 0.5, ""}, {"2.5", "4.000001", 0.25, 0.5, "m"},
		{"-3", "-4", 0.25, 0, ""}, {"-1", "1", 0.99, 0, "m"},
		{"1", "1.0", 0, 0, ""}, {"100", "1e2", 0, 0, ""}, {"1", after(1), 0, 0, "m"},
		{"0", "-0.0", 0, 0, ""}, {"0", "1e-300", 0.5, 0, "m"}, {"0", "1e-12", 0, 1e-12, ""}, {"0", after(1e-12), 0, 1e-12, "m"},
		{"NaN", "NaN", 0, 0, ""}, {"NaN", "0", 0.5, 1e300, "m"}, {"NaN", "null", 0, 0, "m"}, {"NaN", "Infinity", 0, 0, "m"},
		{"NaN", `"NaN"`, 0, 0, "m"}, {"NaN", `"#NaN"`, 0, 0, "m"},
		{"Infinity", "Infinity", 0, 0, ""}, {"Infinity", "-Infinity", 0.5, 0, "m"}, {"Infinity", "1e308", 0.5, 1e308, "m"},
		{"1e308", "-1e308", 0.5, 0, "m"}, {"1e999", "1e999", 0, 0, ""}, {"1e999", "2e999", 0.9, 0, "m"},
		{"9007199254740993", "9007199254740992", 0, 0, "m"}, {"9007199254740993", "9007199254740992", 0, 1, ""},
		{"true", "1", 0.5, 1, "m"}, {`"1"`, `"1.0"`, 0.5, 1, "m"}, {`"\u00e9"`, `"é"`, 0, 0, ""},
		{"[1,3]", "[1,4]", 0.25, 0, ""}, {"[1,3]", "[1,4.1]", 0.25, 0, "m[1]"}, {"[1]", "[1,1]", 0.5, 1, "m"}, {"[]", "{}", 0, 0, "m"}, {"1", "[1]", 0, 0, "m"},
		{`{"a":{"b":[3,NaN]},"c":1}`, `{"c":1,"a":{"b":[4,NaN]}}`, 0.25, 0, ""},
		{`{"a":{"b":[3]}}`, `{"a":{"b":[5]}}`, 0.25, 0, "m.a.b[0]"}, {`{"a":null}`, `{}`, 0, 0, "m.a"},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			p := byMetrics(c.rtol, c.atol)
			a, b := "took 0.31 s\n{\"m\": "+pair[0]+"}\n", "took 0.29 s\n{\"m\":\n"+pair[1]+"}"
			gap := ""
			for _, found := range grade.Gaps(p.Agree, record.Bytes(a), record.Bytes(b), 5) {
				gap += found.Path
			}
			tally := newTally(t, p)
			tally.Add(attempt(0, "q="+a))
			tally.Add(attempt(0, "g="+b))
			if got := tally.Outcome(0); gap != c.gap || (got.Verdict == grade.Agreed) != (gap == "") || got.Approximate != (gap == "") {
				t.Errorf("%s and %s within %g and %g: got the gap %q and %+v, want the gap %q", pair[0], pair[1], c.rtol, c.atol, gap, got, c.gap)
			}
		}
	}
}

func TestVerdictsByMetrics(t *testing.T) {
	for script, want := range map[string]string{
		`q={"m":3} g={"m":3}`:                       "agreed 3 false",
		`q={"m":4} g={"m":3}`:                       "agreed 3 true",
		`q={"m":3} g={"m":4} w={"m":3.5}`:           "agreed 3 true",
		`q={"m":3} g={"m":4} w={"m":9}`:             "disagreed unknown 0 false",
		`q={"m":3} g=none`:                          "disagreed unknown 0 false",
		`q=one g=other`:                             "failed bad_output 0 false",
		`q={"m":NaN} g={"m":NaN}`:                   "failed bad_output 0 false",
		`q={"m":3} g={"m":9} +q={"m":4} +g={"m":8}`: "disagreed engine 0 false",
		`q={"m":3} g={"m":9} +q={"m":9} +g={"m":9}`: "disagreed nondeterministic 0 false",
	} {
		p := byMetrics(0.25, 0)
		p.Scoring.Metric = plan.Metric{Name: "m", Goal: plan.Maximize, Reduce: plan.Mean}
		tally := newTally(t, p)
		play(tally, 0, script)
		if o := tally.Outcome(0); fmt.Sprint(summary(o), " ", o.Value, " ", o.Approximate) != want {
			t.Errorf("%s: got %+v, want %s", script, o, want)
		}
	}
}

func TestComparingMetricsNeedsSome(t *testing.T) {
	tally := newTally(t, byMetrics(0, 0))
	if play(tally, 0, "q=one g=other"); summary(tally.Outcome(0)) != "failed bad_output" {
		t.Errorf("got %+v", tally.Outcome(0))
	}
}

// Being close is not transitive, so the first copy must not be the only yardstick.
func TestEveryCopyIsComparedWithEveryOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		p := byMetrics(0, 2)
		p.Agree.Copies, p.Scoring.Metric = 4, plan.Metric{Name: "m", Goal: plan.Minimize, Reduce: plan.Mean}
		tally, low, high := newTally(t, p), 9, 0
		for _, room := range roomNames {
			value := random.IntN(4)
			low, high = min(low, value), max(high, value)
			play(tally, 0, fmt.Sprintf(`%c={"m":%d}`, room, value))
		}
		if o := tally.Outcome(0); (o.Verdict == grade.Agreed) != (high-low <= 2) || o.Verdict == grade.Agreed && o.Value != float64(high) {
			t.Fatalf("values from %d to %d give %+v", low, high, o)
		}
	}
}

func TestADraftScoresAndNeverAgrees(t *testing.T) {
	p := bundletest.Plan("draft")
	p.Seeds, p.Agree.Copies, p.Scoring.Metric = bundletest.Numbers(2), 1, plan.Metric{Name: "m", Goal: plan.Maximize, Reduce: plan.Mean}
	tally := newTally(t, p)
	play(tally, 0, `q={"m":3} g={"m":3}`)
	play(tally, 1, `g!timeout`)
	if got, best := tally.Counts(), tally.Standings()[0]; got != (grade.Counts{Trials: 2, Unchecked: 1, Failed: 1}) || best.Metric != 3 || best.Rank != 1 {
		t.Errorf("got %+v and %+v", got, best)
	}
}

func FuzzGaps(f *testing.F) {
	f.Add(`{"a":[1,NaN,"#x"],"":{"b":1e999}}`, `{"a":[1.0,-Infinity,"\""],NaN:90071992547409930}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		rule, x, y := byMetrics(1e-9, 0).Agree, record.Bytes(a), record.Bytes(b)
		if len(grade.Gaps(rule, x, x, 1)) > 0 || len(grade.Gaps(rule, x, y, 3)) != len(grade.Gaps(rule, y, x, 3)) {
			t.Error("the comparison is not reflexive and symmetric")
		}
	})
}
