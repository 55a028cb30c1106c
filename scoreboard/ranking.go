package scoreboard

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxRanked           = 1000
	maxParameterColumns = 8
	maxLabelColumns     = 3
	maxGroups           = 50
	maxControls         = 100
	// maxMarks is the most trials that a candidate can have for each to get a mark.
	maxMarks = 20
)

type ranking struct {
	Ranked, Passes, Marks, Notes, Rounded bool
	// Metric and Spread are the titles of those columns, if the table has them.
	Metric, Spread string
	Each           int
	// Labels follow the results, which a long label would otherwise push off a narrow screen.
	Columns, Labels []rankingColumn
	Rows            []rankingRow
	Omitted         int
}

type rankingColumn struct {
	Title   string
	Numeric bool
	name    string
}

type rankingRow struct {
	grade.Standing
	Values, Labels []string
	Marks          string
	Range          *metricRange
	Notes          []rankingNote
}

// A metricRange is the least and the greatest of a candidate's results. From
// and To place them among the table's, as percentages.
type metricRange struct {
	Low, High float64
	From, To  string
}

// Width is what the column sorts by.
func (r *metricRange) Width() string { return exact(min(r.High-r.Low, math.MaxFloat64)) }

type rankingNote struct {
	Text string
	// Trial is a trial that the page shows in full, or -1.
	Trial int
}

func (v *viewer) ranking() *ranking {
	p := v.Plan
	if p.Mode == plan.ModeLive {
		return nil
	}
	r := &ranking{Ranked: scores(p), Passes: hasPass(p), Each: p.TrialsEach()}
	r.Columns, r.Labels = v.rankingColumns()
	r.Rounded = slices.ContainsFunc(r.Columns, func(c rankingColumn) bool { return v.names.rounds[c.name] })
	r.Marks = r.Each > 1 && r.Each <= maxMarks
	if hasMetric(p) {
		r.Metric, r.Spread = metricTitle(p), spreadTitle(p)
	}
	for _, s := range v.standings[:min(len(v.standings), v.allow(maxRanked))] {
		row := rankingRow{Standing: s, Values: cellsOf(r.Columns, v.names.brief(p.CandidateParams(s.Candidate))), Labels: cellsOf(r.Labels, labelsOf(p, s.Candidate))}
		v.describeTrials(&row, r)
		r.Rows, r.Notes = append(r.Rows, row), r.Notes || len(row.Notes) > 0
	}
	r.placeRanges()
	r.Omitted = v.omit(len(r.Rows), len(v.standings), "candidate")
	return r
}

func cellsOf(columns []rankingColumn, params plan.Params) (cells []string) {
	for _, column := range columns {
		cells = append(cells, shortValue(lookup(params, column.name)))
	}
	return cells
}

func (v *viewer) rankingColumns() (parameters, labels []rankingColumn) {
	for _, name := range parameterNames(v.Plan) {
		if !v.names.constant[name] || len(v.standings) == 1 {
			numeric := slices.ContainsFunc(v.candidateDimensions, func(d *dimension) bool { return d.numeric && d.name == short(name) })
			parameters = append(parameters, rankingColumn{Title: short(name), Numeric: numeric, name: name})
		}
	}
	for _, name := range labelNames(v.Plan) {
		column := rankingColumn{Title: short(name), name: name}
		if name == v.options.Group {
			labels = slices.Insert(labels, 0, column)
		} else {
			labels = append(labels, column)
		}
	}
	all := len(parameters) + len(labels)
	parameters, labels = parameters[:min(len(parameters), maxParameterColumns)], labels[:min(len(labels), maxLabelColumns)]
	v.omit(len(parameters)+len(labels), all, "parameter and label column")
	return parameters, labels
}

func spreadTitle(p *plan.Plan) string {
	switch {
	case len(p.Seeds) > 1:
		return "spread over seeds"
	case p.Scenarios() > 1:
		return "spread over scenarios"
	}
	return ""
}

// describeTrials fills in what a row says of its candidate's single trials.
func (v *viewer) describeTrials(row *rankingRow, r *ranking) {
	p := v.Plan
	// With seeds, each seed's scenarios make one result; without, each scenario is one.
	results := len(p.Seeds)
	if results < 2 {
		results = r.Each
	}
	values := make([][]float64, results)
	var marks strings.Builder
	counts, shown := map[string]int{}, map[string]int{}
	for i := range r.Each {
		trial := row.Candidate*r.Each + i
		outcome := v.Tally.Outcome(trial)
		if r.Marks {
			marks.WriteString(markOf(outcome))
		}
		if outcome.Verdict == grade.Agreed {
			values[i%results] = append(values[i%results], outcome.Value)
			continue
		}
		note := string(outcome.Verdict)
		if outcome.Verdict == grade.Failed {
			note = string(outcome.Cause)
		}
		if counts[note]++; v.shown[trial] && shown[note] == 0 {
			shown[note] = trial + 1
		}
	}
	row.Marks = marks.String()
	for _, note := range slices.Sorted(maps.Keys(counts)) {
		text := note
		if r.Each > 1 {
			text = count(counts[note]) + " " + note
		}
		row.Notes = append(row.Notes, rankingNote{Text: text, Trial: shown[note] - 1})
	}
	for _, group := range values {
		if len(group) == 0 || r.Spread == "" {
			continue
		}
		result := grade.Reduce(p.Scoring.Metric.Reduce, group)
		row.Range = cmp.Or(row.Range, &metricRange{Low: result, High: result})
		row.Range.Low, row.Range.High = min(row.Range.Low, result), max(row.Range.High, result)
	}
}

func markOf(outcome grade.Outcome) string {
	if outcome.Passed {
		return "●"
	}
	return map[grade.Verdict]string{grade.Agreed: "○", grade.Failed: "×", grade.Disagreed: "≠", grade.Incomplete: "·"}[outcome.Verdict]
}

func (r *ranking) placeRanges() {
	var ends []float64
	for _, row := range r.Rows {
		if row.Range != nil {
			ends = append(ends, row.Range.Low, row.Range.High)
		}
	}
	if len(ends) == 0 {
		return
	}
	low, high := slices.Min(ends), slices.Max(ends)
	for _, row := range r.Rows {
		if row.Range != nil {
			row.Range.From, row.Range.To = percentOf(fraction(row.Range.Low, low, high)), percentOf(fraction(row.Range.High, low, high))
		}
	}
}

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

func (v *viewer) grouping() *grouping {
	p := v.Plan
	if v.options.Group == "" {
		return nil
	}
	out, byValue := &grouping{Label: short(v.options.Group)}, map[string]*group{}
	for _, s := range v.standings {
		value := lookup(labelsOf(p, s.Candidate), v.options.Group)
		g := byValue[value]
		if g == nil {
			g = &group{Name: cmp.Or(shortValue(value), "(none)")}
			byValue[value], out.Groups = g, append(out.Groups, g)
			if s.Rank > 0 && s.Scored > 0 {
				g.Best = fmt.Sprintf("%s (rank %s)", v.names.candidate(s.Candidate), count(s.Rank))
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
	out.Groups = out.Groups[:min(len(out.Groups), v.allow(maxGroups))]
	for _, g := range out.Groups {
		if len(g.metrics) > 0 {
			g.Median = number(grade.Reduce(plan.Median, g.metrics))
		}
	}
	out.Omitted = v.omit(len(out.Groups), len(byValue), "group")
	return out
}

type controlRow struct {
	grade.Standing
	Name, Expected string
	Surprised      bool
}

func (v *viewer) controls() []controlRow {
	p := v.Plan
	var rows []controlRow
	for i := range p.Controls {
		rows = append(rows, controlRow{
			Standing: v.Tally.Standing(p.Candidates() + i), Name: short(p.Controls[i].Name),
			Expected: expectation(&p.Controls[i]), Surprised: v.Tally.Surprise(i) != "",
		})
	}
	if limit := v.allow(maxControls); len(rows) > limit {
		rows = slices.DeleteFunc(rows, func(row controlRow) bool { return !row.Surprised })
		rows = rows[:min(len(rows), limit)]
	}
	v.omit(len(rows), len(p.Controls), "control")
	return rows
}
