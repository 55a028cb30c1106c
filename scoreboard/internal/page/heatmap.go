package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxHeatMaps = 12
	// These bound the bins along each side of a map.
	firstMapBins, otherMapBins = 50, 25
	// darkest is the last of the shades in assets/heatmap.css.
	darkest = 8
)

// heatMaps are the maps between which a reader can switch.
type heatMaps struct {
	ScoredWord string
	Maps       []heatMap
	// Share and Metric name the two ways to colour a cell. Either may be empty.
	Share, Metric string
	Mismatches    bool
}

type heatMap struct {
	Title, X, Y string
	Columns     []heatTick
	Rows        []heatRow
	// Dense is set when cells are too small for text, and Named when rows have long labels.
	Dense, Named bool
	// Unscored is set when a cell has no trial that scores.
	Unscored bool
	// Worst, Middle and Best are the metric at the ends and the middle of the scale.
	Worst, Middle, Best string
	Notes               []string
}

type heatTick struct {
	Text string
	Span int
}

type heatRow struct {
	Label string
	// HideLabel is set on most rows of a map that has too many to label.
	HideLabel bool
	Cells     []heatCell
}

type heatCell struct {
	Class, Detail string
	Share, Metric string
}

// A cell gathers the trials at one position of a map. It shows the results of
// the highest-ranked candidate there, but counts the mismatches of all.
type cell struct {
	// candidate is the one shown. others counts the rest, of which last was seen most recently.
	candidate, others, last            int
	trials, passed, scored, incomplete int
	disagreed                          int
	values                             []float64
	metric                             float64
}

func (l *layout) fillCells(x, y scale) []cell {
	cells := make([]cell, x.bins*y.bins)
	for _, s := range l.standings {
		for trial := range l.Plan.TrialsOf(s.Candidate) {
			column, row := x.bin(trial), y.bin(trial)
			if column >= x.bins || row >= y.bins {
				continue
			}
			c := &cells[row*x.bins+column]
			if c.trials == 0 {
				c.candidate = s.Candidate
			} else if c.last != s.Candidate {
				c.others++
			}
			if c.last = s.Candidate; c.candidate == s.Candidate || s.Disagreed > 0 {
				c.add(l.Tally.Outcome(trial), c.candidate == s.Candidate)
			}
		}
	}
	for i := range cells {
		if c := &cells[i]; c.scored > 0 && analysis.HasMetric(l.Plan) {
			c.metric, c.values = grade.Reduce(l.Plan.Scoring.Metric.Reduce, c.values), nil
		}
	}
	return cells
}

func (c *cell) add(outcome grade.Outcome, shown bool) {
	if outcome.Verdict == grade.Disagreed {
		c.disagreed++
	}
	if !shown {
		return
	}
	c.trials++
	if outcome.Passed {
		c.passed++
	}
	if outcome.Verdict == grade.Incomplete {
		c.incomplete++
	}
	if outcome.Verdict.Scores() {
		c.scored, c.values = c.scored+1, append(c.values, outcome.Value)
	}
}

func (l *layout) heatMaps() *heatMaps {
	p := l.Plan
	if l.Counts.Incomplete == p.Trials() {
		return nil
	}
	all := &heatMaps{ScoredWord: analysis.ScoredWord(p), Mismatches: l.Counts.Disagreed > 0}
	switch {
	case analysis.HasPass(p):
		all.Share = "trials passed"
	case !analysis.HasMetric(p):
		all.Share = "trials " + analysis.ScoredWord(p)
	}
	if analysis.HasMetric(p) {
		all.Metric = analysis.MetricTitle(p)
	}
	pairs := dimensionPairs(l.candidateDimensions, l.scenarioDimensions)
	for i, pair := range head(pairs, l.limit(maxHeatMaps)) {
		bins := firstMapBins
		if i > 0 {
			bins = otherMapBins
		}
		bins = max(l.limit(bins), 4)
		all.Maps = append(all.Maps, l.heatMap(newScale(pair[0], bins), newScale(pair[1], bins)))
	}
	if len(all.Maps) == 0 {
		return nil
	}
	l.omit(len(all.Maps), len(pairs), "heat map")
	return all
}

// dimensionPairs lists the pairs worth a map, those of the candidates' own parameters first.
func dimensionPairs(candidate, scenario []*dimension) [][2]*dimension {
	all := slices.Concat(candidate, scenario)
	if len(all) == 1 {
		return [][2]*dimension{{all[0], noScale.dimension}}
	}
	var pairs [][2]*dimension
	for second := range all {
		for first := range second {
			pairs = append(pairs, [2]*dimension{all[first], all[second]})
		}
	}
	return pairs
}

func (l *layout) heatMap(first, second scale) heatMap {
	const mostTicks, mostRowLabels, mostWithText = 6, 25, 12
	x, y := first, second
	if !x.numeric && (y.numeric || x.bins >= y.bins) {
		x, y = y, x // text reads better down the side
	}
	cells := l.fillCells(x, y)
	m := heatMap{X: x.name, Y: y.name, Dense: x.bins > mostWithText || y.numeric && y.bins > mostRowLabels, Named: !y.numeric && y != noScale}
	m.Title = strings.Join(human.NonEmpty(first.name, second.name), " × ")
	shades := newShading(l.Plan, cells)
	if len(shades.values) > 0 {
		m.Worst, m.Middle, m.Best = shades.legend()
	}
	m.Notes = human.NonEmpty(x.note(), y.note())
	if slices.ContainsFunc(cells, func(c cell) bool { return c.others > 0 }) {
		m.Notes = append(m.Notes, "Each cell shows the highest-ranked candidate that falls in it.")
	}
	m.Unscored = slices.ContainsFunc(cells, func(c cell) bool { return c.trials > 0 && c.scored == 0 })
	span := 1
	if x.bins > mostWithText {
		span = (x.bins + mostTicks - 1) / mostTicks
	}
	for column := 0; column < x.bins && x != noScale; column += span {
		m.Columns = append(m.Columns, heatTick{Text: x.tick(column), Span: min(span, x.bins-column)})
	}
	for row := range y.bins {
		r := heatRow{HideLabel: y.numeric && m.Dense && y.bins > mostWithText && row%((y.bins+mostTicks-1)/mostTicks) != 0}
		if y != noScale {
			r.Label = y.tick(row)
		}
		for column := range x.bins {
			position := human.NonEmpty(x.describe(column), y.describe(row))
			if x != first {
				slices.Reverse(position)
			}
			r.Cells = append(r.Cells, l.heatCell(&cells[row*x.bins+column], strings.Join(position, ", "), shades, m.Dense))
		}
		m.Rows = append(m.Rows, r)
	}
	if y.numeric {
		slices.Reverse(m.Rows)
	}
	return m
}

func (l *layout) heatCell(c *cell, position string, shades shading, dense bool) heatCell {
	if c.trials == 0 {
		return heatCell{Class: "empty"}
	}
	p := l.Plan
	out := heatCell{Class: "unscored"}
	var facts []string
	if analysis.HasPass(p) {
		facts = append(facts, human.Int(c.passed)+" of "+human.Int(c.trials)+" passed")
	}
	switch {
	case !analysis.Scores(p):
		facts = append(facts, human.Int(c.scored)+" of "+human.Int(c.trials)+" "+analysis.ScoredWord(p))
	case c.scored < c.trials:
		facts = append(facts, human.Int(c.scored)+" of "+human.Int(c.trials)+" scored")
	}
	if c.scored > 0 {
		out.Class, out.Share = fmt.Sprintf("s%d", shareShade(c.passed, c.trials)), fmt.Sprintf("%d/%d", c.passed, c.trials)
		if c.trials >= 100 {
			out.Share = human.Percent(c.passed, c.trials)
		}
		if analysis.HasMetric(p) {
			out.Class, out.Metric = fmt.Sprintf("%s m%d", out.Class, shades.of(c.metric)), human.Compact(c.metric)
			facts = append(facts, analysis.MetricTitle(p)+" "+human.Number(c.metric))
		}
	}
	if c.incomplete > 0 {
		facts = append(facts, human.Int(c.incomplete)+" incomplete")
	}
	out.Detail = position + ": " + strings.Join(facts, ", ")
	if c.others > 0 {
		out.Detail += fmt.Sprintf(" (best of %s: %s)", human.Int(c.others+1), l.names.Candidate(c.candidate))
	}
	if c.disagreed > 0 {
		out.Class += " mismatch"
		out.Detail += "; " + human.Count(c.disagreed, "mismatch")
	}
	if dense || analysis.HasMetric(p) && !analysis.HasPass(p) {
		out.Share = ""
	}
	if dense {
		out.Metric = ""
	}
	return out
}

// shareShade keeps the palest shade for none and the darkest for all.
func shareShade(n, of int) int {
	if n == 0 || n == of {
		return darkest * (n / of)
	}
	return 1 + (darkest-1)*n/of
}

// A shading maps a metric to a shade, the best to the darkest.
type shading struct {
	// values are the cells' distinct metrics in rising order.
	values   []float64
	minimize bool
	// byOrder shades by rank. It is set when a few extreme values would push the rest into one shade.
	byOrder bool
}

func newShading(p *plan.Plan, cells []cell) shading {
	s := shading{minimize: p.Scoring.Metric.Goal == plan.Minimize}
	for i := range cells {
		if cells[i].scored > 0 && analysis.HasMetric(p) {
			s.values = append(s.values, cells[i].metric)
		}
	}
	slices.Sort(s.values)
	if s.values = slices.Compact(s.values); len(s.values) > darkest {
		middle := s.of(s.values[len(s.values)/2])
		s.byOrder = middle == 0 || middle == darkest
	}
	return s
}

func (s shading) of(value float64) int {
	last := len(s.values) - 1
	if last == 0 {
		return darkest
	}
	shade := int(math.Round(darkest * fraction(value, s.values[0], s.values[last])))
	if s.byOrder {
		at, _ := slices.BinarySearch(s.values, value)
		shade = at * (darkest + 1) / len(s.values)
	}
	if s.minimize {
		return darkest - shade
	}
	return shade
}

func (s shading) legend() (worst, middle, best string) {
	low, high := s.values[0], s.values[len(s.values)-1]
	middle = human.Compact(grade.Reduce(plan.Mean, []float64{low, high}))
	if s.byOrder {
		middle = human.Compact(s.values[len(s.values)/2]) + " (median)"
	}
	if s.minimize {
		low, high = high, low
	}
	return human.Compact(low), middle, human.Compact(high)
}

// fraction says how far x is on the way from low to high, from 0 to 1.
func fraction(x, low, high float64) float64 {
	// Halving avoids overflow. The conversions prevent a fused multiply-add, which rounds differently by platform.
	x, low, high = float64(x/2), float64(low/2), float64(high/2)
	if high <= low {
		return 0.5
	}
	return max(0, min((x-low)/(high-low), 1))
}
