package page

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxParameterColumns = 24
	maxLabelColumns     = 3
	// Each trial gets a mark in the table if a candidate has at most maxMarks.
	maxMarks = 20
)

// A rankingTable makes a row for any candidate. The page has the first rows, and its details have them all.
type rankingTable struct {
	*content
	Columns []rankingColumn
	// Marks, Intervals, Spread, Ties and Front say which of those columns it has.
	Marks, Intervals, Spread, Ties, Front bool
	// Rounded is set if some parameter is shown to six digits.
	Rounded bool
	// named counts the parameters and labels, of which shownNames have a column.
	named, shownNames int
	// intervals keeps those of the ranking's metric, which can take many draws to find.
	intervals map[int]*stats.Interval
}

type rankingColumn struct {
	Title string
	// Kind is parameter, label, metric, rank, flag, marks, notes or empty.
	Kind    string
	Numeric bool
	// Word is a metric's name for a command line.
	Word string

	cell func(*rowFacts) rankingCell
}

// Class is that of the column's cells.
func (c rankingColumn) Class() string {
	if c.Numeric {
		return strings.TrimSpace("n " + c.Kind)
	}
	return c.Kind
}

// A rankingCell is written out by ranking.html, and by ranking.js if it is loaded later.
type rankingCell struct {
	Text string `json:"text,omitempty"`
	// Value is the number by which it sorts and filters, if that is not its text.
	Value string `json:"value,omitempty"`
	// Aside is a share's interval.
	Aside string `json:"aside,omitempty"`
	// Bar has the low end, the score and the high end of a range that is drawn.
	Bar   []float64     `json:"bar,omitempty"`
	Notes []rankingNote `json:"notes,omitempty"`
}

// A rankingNote counts a candidate's trials that went unscored for one reason.
type rankingNote struct {
	Text string `json:"text"`
	Link string `json:"link,omitempty"`
}

type rankingRow struct {
	Candidate int           `json:"candidate"`
	Cells     []rankingCell `json:"cells"`
}

// rowFacts are what a row's cells are made from.
type rowFacts struct {
	grade.Standing
	plan.Reach
	params, rounded plan.Params
	// linkTo returns where a trial is shown, or "".
	linkTo func(candidate, trial int) string
}

const noValue = "–"

func newRankingTable(c *content, groupBy string) *rankingTable {
	p := c.Plan
	t := &rankingTable{content: c, intervals: map[int]*stats.Interval{}, Ties: c.ranked.Others > 0, Front: c.ranked.HasFront()}
	seeds := len(p.Seeds) > 1 || p.Confirmed()
	t.Marks = p.TrialsEach() > 1 && p.TrialsEach() <= maxMarks && !analysis.Narrows(p)
	t.Intervals, t.Spread = seeds && analysis.Scores(p), !seeds && analysis.HasMetric(p) && p.Scenarios() > 1
	add := func(wanted bool, column rankingColumn) {
		if wanted {
			t.Columns = append(t.Columns, column)
		}
	}
	add(analysis.Scores(p), rankingColumn{Title: "rank", Kind: "rank", Numeric: true, cell: rankCell})
	add(analysis.HasRounds(p), rankingColumn{Title: "round", Numeric: true, cell: func(f *rowFacts) rankingCell { return rankingCell{Text: strconv.Itoa(f.Round)} }})
	t.Columns = append(t.Columns, t.parameterColumns()...)
	add(analysis.HasPass(p), rankingColumn{Title: "passed", Numeric: true, cell: t.passedCell})
	others := c.ranked.MetricNames()
	if analysis.HasMetric(p) {
		add(true, t.metricColumn(p.Scoring.Metric.Name))
		others = slices.DeleteFunc(slices.Clone(others), func(name string) bool { return name == p.Scoring.Metric.Name })
	}
	add(t.Intervals && analysis.HasMetric(p), rankingColumn{Title: "95% interval", cell: t.intervalCell})
	add(t.Spread, rankingColumn{Title: "spread over scenarios", cell: t.spreadCell})
	add(t.Ties, flagColumn("tied", c.ranked.Tied))
	add(t.Front, flagColumn("Pareto", c.ranked.OnFront))
	// The sweep's own metrics come before the counts, and whatever else the program printed after them.
	listed := min(max(len(p.Metrics())-1, 0), len(others))
	for _, name := range others[:listed] {
		add(true, t.metricColumn(name))
	}
	scored, unscored := "scored", "unscored"
	if !analysis.Scores(p) {
		scored, unscored = analysis.ScoredWord(p), "otherwise"
	}
	add(true, rankingColumn{Title: scored, Numeric: true, cell: func(f *rowFacts) rankingCell { return shareCell(f.Scored, f.Trials) }})
	add(t.Marks, rankingColumn{Title: "trials", Kind: "marks", cell: t.marksCell})
	counts := c.Tally.Counts()
	add(analysis.Scoring(counts) < counts.Trials, rankingColumn{Title: unscored, Kind: "notes", cell: t.notesCell})
	for _, name := range others[listed:] {
		add(true, t.metricColumn(name))
	}
	t.Columns = append(t.Columns, t.labelColumns(groupBy)...)
	t.setTitlesApart()
	return t
}

// setTitlesApart lets a link or a filter name each column, though a parameter be called "rank".
func (t *rankingTable) setTitlesApart() {
	taken := map[string]bool{}
	for _, kind := range []string{"", "metric", "parameter", "label"} {
		for i := range t.Columns {
			column := &t.Columns[i]
			if own := column.Kind == "metric" || column.Kind == "parameter" || column.Kind == "label"; own && column.Kind != kind || !own && kind != "" {
				continue
			}
			for taken[column.Title] {
				column.Title = kind + " " + column.Title
			}
			taken[column.Title] = true
		}
	}
}

func (t *rankingTable) row(s grade.Standing, linkTo func(candidate, trial int) string) rankingRow {
	f := &rowFacts{Standing: s, Reach: t.Plan.Reach(s.Candidate), params: t.names.Flatten(t.Plan.CandidateParams(s.Candidate)), linkTo: linkTo}
	f.rounded = t.names.Round(slices.Clone(f.params))
	row := rankingRow{Candidate: s.Candidate, Cells: make([]rankingCell, len(t.Columns))}
	for i, column := range t.Columns {
		row.Cells[i] = column.cell(f)
	}
	return row
}

// parameterColumns returns at least one, since the first links to the candidate.
func (t *rankingTable) parameterColumns() (columns []rankingColumn) {
	names := slices.DeleteFunc(t.names.FlatNames(), func(name string) bool { return t.names.Constant[name] && len(t.standings) != 1 })
	var best plan.Params
	if len(t.standings) > 0 {
		best = t.names.Flatten(t.Plan.CandidateParams(t.standings[0].Candidate))
	}
	for _, name := range head(names, maxParameterColumns) {
		_, numeric := human.ParseNumber(analysis.Lookup(best, name))
		t.Rounded = t.Rounded || t.names.Rounded[name]
		columns = append(columns, rankingColumn{Title: human.Short(name), Kind: "parameter", Numeric: numeric, cell: func(f *rowFacts) rankingCell {
			exact, shown := analysis.Lookup(f.params, name), analysis.Lookup(f.rounded, name)
			cell := rankingCell{Text: cmp.Or(human.Value(shown), noValue)}
			if exact != shown {
				cell.Value = human.Short(exact)
			}
			return cell
		}})
	}
	t.named, t.shownNames = t.named+len(names), t.shownNames+len(columns)
	if columns == nil {
		return []rankingColumn{{Title: "candidate", Kind: "parameter", cell: func(f *rowFacts) rankingCell { return rankingCell{Text: t.names.Candidate(f.Candidate)} }}}
	}
	return columns
}

// labelColumns follow the results, which a long label would otherwise push off a narrow screen.
func (t *rankingTable) labelColumns(groupBy string) (columns []rankingColumn) {
	names := analysis.LabelNames(t.Plan)
	if at := slices.Index(names, groupBy); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, groupBy)
	}
	for _, name := range head(names, maxLabelColumns) {
		columns = append(columns, rankingColumn{Title: human.Short(name), Kind: "label", cell: func(f *rowFacts) rankingCell {
			return rankingCell{Text: human.Value(analysis.Lookup(analysis.Labels(t.Plan, f.Candidate), name))}
		}})
	}
	t.named, t.shownNames = t.named+len(names), t.shownNames+len(columns)
	return columns
}

func (t *rankingTable) metricColumn(name string) rankingColumn {
	// A title is that which the metric would have if it ranked.
	ranking := *t.Plan
	ranking.Scoring.Metric = analysis.RuleFor(t.Bundle, name)
	return rankingColumn{Title: analysis.MetricTitle(&ranking), Kind: "metric", Numeric: true, Word: plain.Word(plain.Clip(name, 400)), cell: func(f *rowFacts) rankingCell {
		value := f.Metric
		if name != t.Plan.Scoring.Metric.Name || !f.HasMetric {
			value = t.ranked.Reduced(name, f.Candidate)
		}
		if math.IsNaN(value) {
			return rankingCell{Text: noValue}
		}
		return rankingCell{Text: human.Number(value), Value: human.Exact(value)}
	}}
}

func flagColumn(title string, is func(candidate int) bool) rankingColumn {
	return rankingColumn{Title: title, Kind: "flag", cell: func(f *rowFacts) rankingCell {
		if is(f.Candidate) {
			return rankingCell{Text: title}
		}
		return rankingCell{}
	}}
}

func rankCell(f *rowFacts) rankingCell {
	if f.Rank == 0 {
		return rankingCell{Text: noValue}
	}
	return rankingCell{Text: human.Int(f.Rank)}
}

func shareCell(n, of int) rankingCell {
	return rankingCell{Text: human.Int(n) + " of " + human.Int(of), Value: strconv.Itoa(n)}
}

func (t *rankingTable) passedCell(f *rowFacts) rankingCell {
	cell := shareCell(f.Passed, f.Trials)
	if interval := t.ranked.PassInterval(f.Standing); interval != nil {
		// Rounded outwards, so that only a certainty reads as 0 or 100.
		cell.Aside = human.Exact(math.Floor(100*interval[0])) + "–" + human.Exact(math.Ceil(100*interval[1])) + "%"
	}
	return cell
}

func (t *rankingTable) intervalCell(f *rowFacts) rankingCell {
	interval, known := t.intervals[f.Candidate]
	if !known {
		interval = t.ranked.Interval(f.Standing)
		t.intervals[f.Candidate] = interval
	}
	if interval == nil {
		return rankingCell{Text: noValue}
	}
	return rangeCell(interval[0], f.Metric, interval[1])
}

// spreadCell runs from the lowest result to the highest.
func (t *rankingTable) spreadCell(f *rowFacts) rankingCell {
	var spread *metricRange
	for trial := range t.Plan.TrialsOf(f.Candidate) {
		if outcome := t.Tally.Outcome(trial); outcome.Verdict.Scores() {
			spread = spread.with(outcome.Value)
		}
	}
	if spread == nil {
		return rankingCell{Text: noValue}
	}
	return rangeCell(spread.Low, min(max(f.Metric, spread.Low), spread.High), spread.High)
}

// rangeCell sorts by its width, and has as many digits as tell its ends apart.
func rangeCell(low, score, high float64) rankingCell {
	digits := 4
	for digits < 8 && human.Significant(low, digits) == human.Significant(high, digits) {
		digits += 2
	}
	ends := slices.Compact([]string{human.Significant(low, digits), human.Significant(high, digits)})
	return rankingCell{Text: strings.Join(ends, " to "), Value: human.Exact(min(high-low, math.MaxFloat64)), Bar: []float64{low, score, high}}
}

var verdictMarks = map[grade.Verdict]string{grade.Agreed: "○", grade.Unchecked: "○", grade.Failed: "×", grade.Disagreed: "≠", grade.Incomplete: "·"}

func (t *rankingTable) marksCell(f *rowFacts) rankingCell {
	var marks strings.Builder
	for trial := range t.Plan.TrialsOf(f.Candidate) {
		if outcome := t.Tally.Outcome(trial); outcome.Passed {
			marks.WriteString("●")
		} else {
			marks.WriteString(verdictMarks[outcome.Verdict])
		}
	}
	return rankingCell{Text: marks.String()}
}

func (t *rankingTable) notesCell(f *rowFacts) (cell rankingCell) {
	if f.Scored == f.Trials {
		return cell
	}
	counts, links := map[string]int{}, map[string]string{}
	for trial := range t.Plan.TrialsOf(f.Candidate) {
		outcome := t.Tally.Outcome(trial)
		if outcome.Verdict.Scores() {
			continue
		}
		reason := string(outcome.Verdict)
		if outcome.Verdict == grade.Failed {
			reason = string(outcome.Cause)
		}
		if counts[reason]++; links[reason] == "" {
			links[reason] = f.linkTo(f.Candidate, trial)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		note := rankingNote{Text: reason, Link: links[reason]}
		if f.Trials > 1 {
			note.Text = human.Int(counts[reason]) + " " + reason
		}
		cell.Notes = append(cell.Notes, note)
	}
	return cell
}
