package export

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

type groupJSON struct {
	Label      string          `json:"label"`
	Value      json.RawMessage `json:"value"`
	Candidates int             `json:"candidates"`
	PassedAll  int             `json:"passed_all"`
	Trials     int             `json:"trials"`
	Passed     int             `json:"passed"`
	Scored     int             `json:"scored"`
	Metric     *float64        `json:"metric"`
	BestRank   *int            `json:"best_rank"`
}

var csvGroup = []string{"group", "group_candidates", "group_passed_all", "group_trials", "group_passed", "group_scored", "group_metric", "group_best_rank"}

// A grouping holds the groups of a label, best first. It is empty if no label was asked for.
type grouping struct {
	label   string
	groups  []*groupJSON
	byValue map[string]*groupJSON
}

func newGrouping(b *bundle.Bundle, label string) (grouping, error) {
	if label == "" {
		return grouping{}, nil
	}
	all := grouping{label: label, byValue: map[string]*groupJSON{}}
	for _, g := range analysis.Groups(b.Plan, b.Tally.Standings(), label) {
		out := &groupJSON{
			Label: label, Value: json.RawMessage(cmp.Or(g.Value, "null")), Candidates: g.Candidates, PassedAll: g.Perfect,
			Trials: g.Trials, Passed: g.Passed, Scored: g.Scored, Metric: g.Median,
		}
		if rank := g.BestRank(); rank > 0 {
			out.BestRank = &rank
		}
		all.groups, all.byValue[g.Value] = append(all.groups, out), out
	}
	return all, analysis.CheckLabel(b.Plan, label)
}

// of returns a candidate's group, or nil.
func (g grouping) of(p *plan.Plan, candidate int) *groupJSON {
	return g.byValue[analysis.Lookup(analysis.Labels(p, candidate), g.label)]
}

// cells are in the order of csvGroup.
func (g *groupJSON) cells() []string {
	value, metric, rank := "", "", ""
	if string(g.Value) != "null" {
		value = csvValue(string(g.Value))
	}
	if g.Metric != nil {
		metric = human.Exact(*g.Metric)
	}
	if g.BestRank != nil {
		rank = strconv.Itoa(*g.BestRank)
	}
	cells := []string{value}
	for _, n := range []int{g.Candidates, g.PassedAll, g.Trials, g.Passed, g.Scored} {
		cells = append(cells, strconv.Itoa(n))
	}
	return append(cells, metric, rank)
}
