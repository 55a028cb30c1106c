package page

import (
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxRanked   = 1000
	maxControls = 100
)

// A ranking is the rows of the table that are on the page.
type ranking struct {
	*rankingTable
	// These three are as in the layout.
	Draft, ByMetrics, Compared bool
	ScoredWord                 string
	Ranked, Passes             bool
	// Metric is the title of the metric that ranks, if there is one. Reranked is set if that is not the plan's rule.
	Metric   string
	Reranked bool
	// Each counts the trials of a control and, unless Narrows is set, of each candidate.
	Each int
	// Rounds is set for a study, and Narrows if that gives its best candidates more trials.
	Rounds, Narrows bool
	// LinkAt is the column whose cells link to their candidates.
	LinkAt  int
	Rows    []rankingRow
	Omitted int
	// Range covers the bars of all the rows.
	Range *metricRange
}

// A metricRange is the least and the greatest of some results.
type metricRange struct{ Low, High float64 }

// with returns the range widened to hold x. The range may be nil.
func (r *metricRange) with(x float64) *metricRange {
	if r == nil {
		return &metricRange{x, x}
	}
	return &metricRange{min(r.Low, x), max(r.High, x)}
}

// Percent says where x lies in the range.
func (r *metricRange) Percent(x float64) string { return percentOf(fraction(x, r.Low, r.High)) }

func (l *layout) ranking() *ranking {
	p := l.Plan
	if p.Mode == plan.ModeLive {
		return nil
	}
	r := &ranking{
		rankingTable: l.table, Draft: l.Draft, ByMetrics: l.ByMetrics, Compared: l.Compared, ScoredWord: analysis.ScoredWord(p),
		Ranked: analysis.Scores(p), Passes: analysis.HasPass(p), Reranked: analysis.Reranked(l.Bundle) != nil,
		Each: p.TrialsEach(), Rounds: analysis.HasRounds(p), Narrows: analysis.Narrows(p),
		LinkAt: slices.IndexFunc(l.table.Columns, func(c rankingColumn) bool { return c.Kind == "parameter" }),
	}
	if analysis.HasMetric(p) {
		r.Metric = analysis.MetricTitle(p)
	}
	for _, s := range head(l.standings, l.limit(maxRanked)) {
		row := l.table.row(s, l.linkTo)
		for _, cell := range row.Cells {
			for _, end := range cell.Bar {
				r.Range = r.Range.with(end)
			}
		}
		r.Rows = append(r.Rows, row)
	}
	l.omit(l.table.shownNames, l.table.named, "parameter and label column")
	r.Omitted = l.omit(len(r.Rows), len(l.standings), "candidate")
	return r
}

// linkTo leads to a trial's panel, or else to the trial among the details, if there are any.
func (l *layout) linkTo(candidate, trial int) string {
	switch {
	case l.shown[trial]:
		return "#trial-" + strconv.Itoa(trial)
	case l.Details != nil:
		return linkToDetails(candidate, trial)
	}
	return ""
}

type controlRow struct {
	grade.Standing
	Name, Expected string
	Surprised      bool
}

func (l *layout) controls() []controlRow {
	p := l.Plan
	var rows []controlRow
	for i := range p.Controls {
		rows = append(rows, controlRow{
			Standing: l.Tally.Standing(p.Candidates() + i), Name: human.Short(p.Controls[i].Name),
			Expected: analysis.Expectation(&p.Controls[i]), Surprised: l.Tally.Surprise(i) != "",
		})
	}
	if limit := l.limit(maxControls); len(rows) > limit {
		rows = slices.DeleteFunc(rows, func(row controlRow) bool { return !row.Surprised })
		rows = head(rows, limit)
	}
	l.omit(len(rows), len(p.Controls), "control")
	return rows
}
