package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const maxGroups = 50

type grouping struct {
	Label   string
	Groups  []*group
	Omitted int
}

// A group is the candidates that share a value of the label.
type group struct {
	Name, Best             string
	Candidates, Perfect    int
	Trials, Passed, Scored int
	Median                 string
	metrics                []float64
}

func (l *layout) grouping() *grouping {
	p := l.Plan
	if l.groupBy == "" {
		return nil
	}
	out, byValue := &grouping{Label: human.Short(l.groupBy)}, map[string]*group{}
	for _, s := range l.standings {
		value := analysis.Lookup(analysis.Labels(p, s.Candidate), l.groupBy)
		g := byValue[value]
		if g == nil {
			g = &group{Name: cmp.Or(human.Value(value), "(none)")}
			byValue[value], out.Groups = g, append(out.Groups, g)
			if s.Rank > 0 && s.Scored > 0 {
				g.Best = fmt.Sprintf("%s (rank %s)", l.names.Candidate(s.Candidate), human.Int(s.Rank))
			}
		}
		g.Candidates, g.Trials, g.Passed, g.Scored = g.Candidates+1, g.Trials+p.TrialsEach(), g.Passed+s.Passed, g.Scored+s.Scored
		if s.Passed == p.TrialsEach() {
			g.Perfect++
		}
		if s.HasMetric {
			g.metrics = append(g.metrics, s.Metric)
		}
	}
	// Ties stay in the order of each group's best candidate.
	slices.SortStableFunc(out.Groups, func(a, b *group) int {
		return cmp.Compare(int64(b.Passed)*int64(a.Trials), int64(a.Passed)*int64(b.Trials))
	})
	out.Groups = head(out.Groups, l.limit(maxGroups))
	for _, g := range out.Groups {
		if len(g.metrics) > 0 {
			g.Median = human.Number(grade.Reduce(plan.Median, g.metrics))
		}
	}
	out.Omitted = l.omit(len(out.Groups), len(byValue), "group")
	return out
}
