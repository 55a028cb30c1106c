package page

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxRanked           = 1000
	maxParameterColumns = 8
	maxLabelColumns     = 3
	maxControls         = 100
	// Each trial gets a mark in the table if a candidate has at most maxMarks.
	maxMarks = 20
)

type ranking struct {
	// These three are as in the layout.
	Draft, ByMetrics, Compared            bool
	ScoredWord                            string
	Ranked, Passes, Marks, Notes, Rounded bool
	// Metric and Spread are the titles of those columns, if the table has them.
	Metric, Spread string
	// Each counts the trials of a control and, unless Narrows is set, of each candidate.
	Each int
	// Rounds is set for a study, and Narrows if that gives its best candidates more trials.
	Rounds, Narrows bool
	// Labels follow the results, which a long label would otherwise push off a narrow screen.
	Columns, Labels []rankingColumn
	Rows            []rankingRow
	Omitted         int
	// Range covers the ranges of all the rows.
	Range *metricRange
}

type rankingColumn struct {
	Title   string
	Numeric bool
	name    string
}

type rankingRow struct {
	grade.Standing
	plan.Reach
	Values, Labels []string
	Marks          string
	Range          *metricRange
	Notes          map[string]rankingNote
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

// Width is what the column sorts by.
func (r *metricRange) Width() string { return human.Exact(min(r.High-r.Low, math.MaxFloat64)) }

// A rankingNote counts a candidate's trials that went unscored for one reason.
type rankingNote struct {
	Trials int
	// Link is the first of them that has a panel, or nil.
	Link *int
}

func (l *layout) ranking() *ranking {
	p := l.Plan
	if p.Mode == plan.ModeLive {
		return nil
	}
	r := &ranking{Ranked: analysis.Scores(p), Passes: analysis.HasPass(p), Each: p.TrialsEach()}
	r.Draft, r.ByMetrics, r.Compared, r.ScoredWord = l.Draft, l.ByMetrics, l.Compared, analysis.ScoredWord(p)
	r.Columns, r.Labels = l.rankingColumns()
	r.Rounded = slices.ContainsFunc(r.Columns, func(c rankingColumn) bool { return l.names.Rounded[c.name] })
	r.Rounds, r.Narrows = analysis.HasRounds(p), analysis.Rounds(p) != ""
	r.Marks = r.Each > 1 && r.Each <= maxMarks && !r.Narrows
	if analysis.HasMetric(p) {
		r.Metric, r.Spread = analysis.MetricTitle(p), spreadTitle(p)
	}
	for _, s := range head(l.standings, l.limit(maxRanked)) {
		row := rankingRow{Standing: s, Reach: p.Reach(s.Candidate), Values: cellsOf(r.Columns, l.names.Round(p.CandidateParams(s.Candidate))), Labels: cellsOf(r.Labels, analysis.Labels(p, s.Candidate))}
		l.describeTrials(&row, r)
		r.Rows, r.Notes = append(r.Rows, row), r.Notes || len(row.Notes) > 0
	}
	r.Omitted = l.omit(len(r.Rows), len(l.standings), "candidate")
	return r
}

func cellsOf(columns []rankingColumn, params plan.Params) (cells []string) {
	for _, column := range columns {
		cells = append(cells, human.Value(analysis.Lookup(params, column.name)))
	}
	return cells
}

func (l *layout) rankingColumns() (parameters, labels []rankingColumn) {
	for _, name := range analysis.ParameterNames(l.Plan) {
		if !l.names.Constant[name] || len(l.standings) == 1 {
			numeric := slices.ContainsFunc(l.candidateDimensions, func(d *dimension) bool { return d.numeric && d.name == human.Short(name) })
			parameters = append(parameters, rankingColumn{Title: human.Short(name), Numeric: numeric, name: name})
		}
	}
	for _, name := range analysis.LabelNames(l.Plan) {
		column := rankingColumn{Title: human.Short(name), name: name}
		if name == l.groupBy {
			labels = slices.Insert(labels, 0, column)
		} else {
			labels = append(labels, column)
		}
	}
	all := len(parameters) + len(labels)
	parameters, labels = head(parameters, maxParameterColumns), head(labels, maxLabelColumns)
	l.omit(len(parameters)+len(labels), all, "parameter and label column")
	return parameters, labels
}

func spreadTitle(p *plan.Plan) string {
	switch {
	case len(p.Seeds) > 1 || p.Confirmed():
		return "spread over seeds"
	case p.Scenarios() > 1:
		return "spread over scenarios"
	}
	return ""
}

// describeTrials fills in a row's marks, notes and range.
func (l *layout) describeTrials(row *rankingRow, r *ranking) {
	p := l.Plan
	// The range is over seeds, each reduced over its scenarios. Without seeds it is over scenarios.
	values := map[string][]float64{}
	var marks strings.Builder
	notes := map[string]rankingNote{}
	for trial := range p.TrialsOf(row.Candidate) {
		outcome := l.Tally.Outcome(trial)
		if r.Marks {
			marks.WriteString(markOf(outcome))
		}
		if outcome.Verdict.Scores() {
			scenario, group := p.ScenarioOf(trial)
			if len(p.Seeds) < 2 && !p.Confirmed() {
				group = strconv.Itoa(scenario)
			}
			values[group] = append(values[group], outcome.Value)
			continue
		}
		text := string(outcome.Verdict)
		if outcome.Verdict == grade.Failed {
			text = string(outcome.Cause)
		}
		note := notes[text]
		if note.Trials++; note.Link == nil && l.shown[trial] {
			note.Link = new(trial)
		}
		notes[text] = note
	}
	row.Marks, row.Notes = marks.String(), notes
	for _, group := range values {
		if r.Spread == "" {
			continue
		}
		result := grade.Reduce(p.Scoring.Metric.Reduce, group)
		row.Range, r.Range = row.Range.with(result), r.Range.with(result)
	}
}

func markOf(outcome grade.Outcome) string {
	if outcome.Passed {
		return "●"
	}
	return map[grade.Verdict]string{grade.Agreed: "○", grade.Unchecked: "○", grade.Failed: "×", grade.Disagreed: "≠", grade.Incomplete: "·"}[outcome.Verdict]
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
