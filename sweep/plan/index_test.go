package plan_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/fanseal/fanseal/sweep/plan"
)

func randomAxes(random *rand.Rand, prefix string) []plan.Axis {
	axes := make([]plan.Axis, random.IntN(3))
	for a := range axes {
		rows := random.IntN(3) + 1
		for c := range random.IntN(2) + 1 {
			column := plan.Column{Name: fmt.Sprint(prefix, a, c), Values: make([]string, rows)}
			for row := range rows {
				if random.IntN(5) > 0 {
					column.Values[row] = strconv.Itoa(row)
				}
			}
			axes[a].Columns = append(axes[a].Columns, column)
		}
	}
	return axes
}

// cross extends each start by every point of the axes, in nested loops.
func cross(starts []plan.Params, axes ...plan.Axis) []plan.Params {
	for _, axis := range axes {
		var longer []plan.Params
		for _, start := range starts {
			for row := range axis.Len() {
				point := slices.Clone(start)
				for _, column := range axis.Columns {
					if column.Values[row] != "" {
						point = append(point, plan.Param{Name: column.Name, Value: column.Values[row]})
					}
				}
				longer = append(longer, point)
			}
		}
		starts = longer
	}
	return starts
}

func TestTrialsAreNumberedAsNestedLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	named := func(name string) (plan.Entry, plan.Params) {
		return plan.Entry{Source: plan.Source{Name: name}}, plan.Params{{Name: "name", Value: strconv.Quote(name)}}
	}
	for range 300 {
		p := programPlan()
		p.CandidateAxes, p.ScenarioAxes = randomAxes(random, "c"), randomAxes(random, "s")
		p.Entries, p.Controls, p.Seeds = nil, nil, []string{"4", "9"}[:random.IntN(3)]
		starts := []plan.Params{nil}
		for i := range random.IntN(3) {
			entry, params := named(fmt.Sprint("entry", i))
			p.Entries, starts = append(p.Entries, entry), append(starts[:i], params)
		}
		candidates := cross(starts, p.CandidateAxes...)
		ranked := len(candidates)
		for i := range random.IntN(3) {
			entry, params := named(fmt.Sprint("control", i))
			p.Controls = append(p.Controls, plan.Control{Entry: entry})
			candidates = append(candidates, cross([]plan.Params{params}, p.CandidateAxes...)[0])
		}
		scenarios := cross([]plan.Params{nil}, p.ScenarioAxes...)
		if len(p.Seeds) > 0 {
			scenarios = cross(scenarios, list("seed", p.Seeds...))
		}

		equal(t, "check", p.Check(), nil)
		equal(t, "counts", []int{p.Candidates(), p.TrialsEach(), p.Trials(), p.AllTrials()},
			[]int{ranked, len(scenarios), ranked * len(scenarios), len(candidates) * len(scenarios)})
		for trial := range p.AllTrials() {
			candidate, scenario := trial/len(scenarios), scenarios[trial%len(scenarios)]
			equal(t, "candidate", p.CandidateOf(trial), candidate)
			equal(t, "scenario", p.ScenarioParams(trial).JSON(), scenario.JSON())
			equal(t, "params", p.Params(trial).JSON(), slices.Concat(candidates[candidate], scenario).JSON())
		}
	}
}

func TestParamsMarshalInOrder(t *testing.T) {
	text, err := json.Marshal(plan.Params{{Name: "z\"\n", Value: "1e+21"}, {Name: "a", Value: `[null,"x"]`}})
	equal(t, "error", err, nil)
	equal(t, "text", string(text), `{"z\"\n":1e+21,"a":[null,"x"]}`)
}

func FuzzWholeAsIntegers(f *testing.F) {
	f.Add(`[2.0,-0.0,-0.05,1.05,{"a\".0,":"2.0,\\","b":-10.0},1e-7]`)
	f.Fuzz(func(t *testing.T, text string) {
		var before, after any
		got := plan.WholeAsIntegers(text)
		if json.Unmarshal([]byte(text), &before) == nil && (json.Unmarshal([]byte(got), &after) != nil || !reflect.DeepEqual(before, after)) {
			t.Errorf("%s became %s", text, got)
		}
	})
}

func TestWholeAsIntegers(t *testing.T) {
	for text, want := range map[string]string{"2.0": "2", "-0.0": "0", `[-10.0,-0.05,{"1.0,":1.0}]`: `[-10,-0.05,{"1.0,":1}]`} {
		if got := plan.WholeAsIntegers(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
