package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Group is the candidates that share a value of a label.
type Group struct {
	// Value is JSON text. It is empty for the candidates that lack the label.
	Value string
	// Perfect counts the candidates that passed every trial.
	Candidates, Perfect    int
	Trials, Passed, Scored int
	// Median is that of its candidates' metrics, and nil if none has one.
	Median *float64
	// First is its best candidate.
	First grade.Standing
}

// CheckLabel returns an error unless some candidate has the label.
func CheckLabel(p *plan.Plan, label string) error {
	switch labels := LabelNames(p); {
	case slices.Contains(labels, label):
		return nil
	case len(labels) > 0:
		return fmt.Errorf("no candidate has the label %q; the labels are %s", human.Short(label), plain.Text(human.List(labels)))
	}
	return fmt.Errorf("cannot group by %q: the candidates have no labels", human.Short(label))
}

// Groups sums up the standings by a label. The groups that passed the largest
// share of their trials come first, and ties are in the order of the standings.
func Groups(p *plan.Plan, standings []grade.Standing, label string) []*Group {
	var groups []*Group
	byValue, metrics := map[string]*Group{}, map[*Group][]float64{}
	for _, s := range standings {
		value := Lookup(Labels(p, s.Candidate), label)
		g := byValue[value]
		if g == nil {
			g = &Group{Value: value, First: s}
			byValue[value], groups = g, append(groups, g)
		}
		trials := p.Reach(s.Candidate).Trials
		g.Candidates, g.Trials, g.Passed, g.Scored = g.Candidates+1, g.Trials+trials, g.Passed+s.Passed, g.Scored+s.Scored
		if s.Passed == trials {
			g.Perfect++
		}
		if s.HasMetric {
			metrics[g] = append(metrics[g], s.Metric)
		}
	}
	for g, values := range metrics {
		g.Median = new(grade.Reduce(plan.Median, values))
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Compare(int64(b.Passed)*int64(a.Trials), int64(a.Passed)*int64(b.Trials))
	})
	return groups
}

// Name is the group's value as people read it.
func (g *Group) Name() string { return cmp.Or(human.Value(g.Value), "(none)") }

// BestRank returns the rank of its best candidate, or 0 if none is ranked and has scored.
func (g *Group) BestRank() int {
	if g.First.Scored == 0 {
		return 0
	}
	return g.First.Rank
}
