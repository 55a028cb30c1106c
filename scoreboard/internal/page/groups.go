package page

import (
	"fmt"

	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

const maxGroups = 50

type grouping struct {
	Label   string
	Groups  []groupRow
	Omitted int
}

type groupRow struct {
	*analysis.Group
	Best, Metric string
}

func (l *layout) grouping() *grouping {
	if l.Options.Group == "" {
		return nil
	}
	out, groups := &grouping{Label: human.Short(l.Options.Group)}, analysis.Groups(l.Plan, l.standings, l.Options.Group)
	for _, g := range head(groups, l.limit(maxGroups)) {
		row := groupRow{Group: g}
		if rank := g.BestRank(); rank > 0 {
			row.Best = fmt.Sprintf("%s (rank %s)", l.names.Candidate(g.First.Candidate), human.Int(rank))
		}
		if g.Median != nil {
			row.Metric = human.Number(*g.Median)
		}
		out.Groups = append(out.Groups, row)
	}
	out.Omitted = l.omit(len(out.Groups), len(groups), "group")
	return out
}
