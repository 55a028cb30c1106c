package bundle_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// gain is k, but k=4 is lucky on seed 0, and k=6 is poor on the fresh seeds. k=7 fails.
func gain(ask bundletest.Ask) bundletest.Answer {
	value := ask.Number("k")
	switch seed := ask.Number("seed"); {
	case value == 7:
		return bundletest.Answer{Ending: record.EndExit}
	case value == 4 && seed == 0:
		value = 6.5
	case value == 6 && seed >= 100:
		value = 0
	}
	return bundletest.Answer{Stdout: fmt.Sprintf(`{"gain": %g, "ok": true}`, value)}
}

func scoredPlan() *plan.Plan {
	p := bundletest.Plan("study")
	p.Seeds, p.Scoring.Metric = bundletest.Numbers(4), plan.Metric{Name: "gain", Goal: plan.Maximize, Reduce: plan.Mean}
	return p
}

func halvingStudy(t *testing.T) *bundle.Bundle {
	t.Helper()
	p := scoredPlan()
	p.CandidateAxes = []plan.Axis{bundletest.Axis("k", bundletest.Numbers(8)...)}
	p.Scoring.Pass, p.Controls = "ok", []plan.Control{{Entry: bundletest.Entry(p, "good.js"), MustPass: true}}
	p.Search = &plan.Search{
		Halving: []plan.Rung{{Candidates: 8, Seeds: 1}, {Candidates: 4, Seeds: 2}, {Candidates: 3, Seeds: 4}},
		Confirm: plan.Confirm{Top: 2, Seeds: []string{"100", "101"}},
	}
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: gain})
	return b
}

func drivenStudy(t *testing.T) *bundle.Bundle {
	t.Helper()
	p := scoredPlan()
	p.Search = &plan.Search{Method: plan.Driven, Confirm: plan.Confirm{Top: 2, Seeds: []string{"100"}}}
	k := func(value string) plan.Params { return plan.Params{{Name: "k", Value: value}} }
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: gain, Asks: [][]plan.Params{{k("6"), k("1"), k("6.0")}, {k("1"), k("3")}}})
	return b
}

func TestAStudyRanksByHowFarEachCandidateWent(t *testing.T) {
	for b, want := range map[*bundle.Bundle][]string{
		halvingStudy(t): {
			"k=5 round 3: 5 on 2", "k=6 round 3: 0 on 2", "k=4 round 2: 4.625 on 4", "k=3 round 1: 3 on 2",
			"k=2 round 0: 2 on 1", "k=1 round 0: 1 on 1", "k=0 round 0: 0 on 1", "k=7 round 0: 0 on 0",
		},
		drivenStudy(t): {"k=3 round 2: 3 on 1", "k=6 round 2: 0 on 1", "k=1 round 0: 1 on 4"},
	} {
		var got []string
		for _, s := range b.Tally.Standings() {
			got = append(got, fmt.Sprintf("k=%s round %d: %g on %d", b.Plan.CandidateParams(s.Candidate)[0].Value, b.Plan.Reach(s.Candidate).Round, s.Metric, s.Scored))
		}
		if !b.Sealed || !slices.Equal(got, want) {
			t.Errorf("the ranking is %q, want %q", got, want)
		}
	}
}

func TestATrialKeepsItsNumberAsRoundsAreAdded(t *testing.T) {
	finished := halvingStudy(t)
	var seen []plan.Params
	text := strings.Join(linesOf(t, finished), "")
	path := t.TempDir()
	if _, err := readText(t, path, text); err != nil {
		t.Fatal(err)
	}
	_, err := bundle.Read(t.Context(), bundle.InFile(path+"/bundle.jsonl"), func(b *bundle.Bundle, _ *bundle.Run) {
		for trial := len(seen); trial < b.Plan.AllTrials(); trial++ {
			seen = append(seen, b.Plan.Params(trial))
		}
	})
	if err != nil || len(seen) != 8+1+4+6+4 {
		t.Fatalf("%d trials, and %v", len(seen), err)
	}
	distinct := map[string]bool{}
	for trial, params := range seen {
		if distinct[params.JSON()] = true; !reflect.DeepEqual(params, finished.Plan.Params(trial)) || finished.Plan.IsControl(trial) != (trial == 8) {
			t.Errorf("trial %d was %s, and is %s", trial, params.JSON(), finished.Plan.Params(trial).JSON())
		}
	}
	if len(distinct) != len(seen) {
		t.Errorf("only %d of %d trials differ", len(distinct), len(seen))
	}
}

func replacing(old, text string) func([]string) []string {
	return func(lines []string) []string {
		return slices.Collect(strings.Lines(strings.Replace(strings.Join(lines, ""), old, text, 1)))
	}
}

func indexOf(lines []string, text string) int {
	return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}

func TestRoundsMustFollowTheRules(t *testing.T) {
	all := map[string]*bundle.Bundle{"halving": halvingStudy(t), "driven": drivenStudy(t)}
	moveRound := func(by int) func([]string) []string {
		return func(lines []string) []string {
			at := indexOf(lines, `"round":1,`)
			lines[at], lines[at+by] = lines[at+by], lines[at]
			return lines
		}
	}
	sealEarly := func(lines []string) []string {
		return slices.Delete(lines, indexOf(lines, `"round":3,`), len(lines)-2)
	}
	for _, f := range []forgery{
		{"halving", "", slices.Clone[[]string]},
		{"halving", "does not promote", replacing(`"promoted":[3,4,5,6]`, `"promoted":[2,4,5,6]`)},
		{"halving", "does not promote", replacing(`"promoted":[3,4,5,6]`, `"promoted":[4,5,6]`)},
		{"halving", "does not promote", replacing(`"promoted":[3,4,5,6]`, `"promoted":[4,3,5,6]`)},
		{"halving", "does not promote", replacing(`"promoted":[5,6]`, `"promoted":[4,6]`)},
		{"halving", "takes no new candidates", replacing(`"promoted":[5,6]`, `"asked":{"columns":[{"name":"k","values":["9"]}]}`)},
		{"halving", "where round 1 should", replacing(`"round":1,`, `"round":2,`)},
		{"halving", "earlier trials are incomplete", moveRound(-1)},
		{"halving", "has no trial 9", moveRound(+1)},
		{"halving", "sealed before round 3", sealEarly},
		{"halving", "not fresh", replacing(`"seeds":["100"`, `"seeds":["3"`)},
		{"driven", "", slices.Clone[[]string]},
		{"driven", "asked before", replacing(`"values":["3"]`, `"values":["6.0"]`)},
		{"driven", "not the one for trial", replacing(`"values":["3"]`, `"values":["5"]`)},
		{"driven", "used twice", replacing(`{"name":"k","values":["3"]}`, `{"name":"seed","values":["3"]}`)},
		{"driven", "malformed", replacing(`"values":["3"]`, `"values":["3,"]`)},
		{"driven", "is empty", replacing(`"values":["3"]`, `"values":[]`)},
		{"driven", "does not promote", replacing(`"promoted":[0,2]`, `"promoted":[0,1]`)},
	} {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, all[f.sample]))))
		f.check(t, err)
	}
}
