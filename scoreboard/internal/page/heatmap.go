package page

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A heatMap is the map that the page opens with. assets/heatmap.js draws the others from Data, by the same rules.
type heatMap struct {
	ScoredWord string
	// Share and Metric name the two ways to colour a cell. Either may be empty.
	Share, Metric string
	// ByMetric is set if the metric gives the first colours.
	ByMetric, Mismatches bool
	// Unscored is set when a cell has no trial that scores.
	Unscored bool
	// Partial is set when a cell's metric leaves out trials, and Unfinished while some have yet to run.
	Partial, Unfinished bool
	// Pooled is set when a cell has several results.
	Pooled      bool
	Title, X, Y string
	// Dense is set when cells are too small for text, and Named when rows have long labels.
	// The columns' labels are Crowded if they must stand on end on a phone, and Turned if on any screen.
	Dense, Named, Crowded, Turned bool
	Columns                       []heatTick
	Rows                          []heatRow
	Legend, Notes                 []string
	// Data is nil if there is nothing to choose, or too much to carry. Limit says which.
	Data  *heatData
	Limit string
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

// A heatCell without a Detail is empty.
type heatCell struct {
	Candidate                    int
	Class, Detail, Share, Metric string
}

// heatCounts are trials: all, passed, scored, incomplete and disagreed.
type heatCounts [5]int

func countsOf(r analysis.Result) heatCounts {
	return heatCounts{len(r.Trials), r.Passed, r.Scored, r.Incomplete, r.Disagreed}
}

// A cell pools the results at one position of a map.
type cell struct {
	// candidate is the highest-ranked of them.
	candidate, results int
	counts             heatCounts
	scores             []float64
	metric             float64
}

func (l *layout) heatMap() *heatMap {
	p, scales := l.Plan, l.scales()
	if len(scales) == 0 || isSample(p) && len(scales) == 1 && l.Plots.Parameters != nil {
		return nil
	}
	m := &heatMap{ScoredWord: analysis.ScoredWord(p), Mismatches: l.Counts.Disagreed > 0, Unfinished: l.Counts.Incomplete > 0}
	switch {
	case analysis.HasPass(p):
		m.Share = "trials passed"
	case !analysis.HasMetric(p):
		m.Share = "trials " + m.ScoredWord
	}
	if analysis.HasMetric(p) {
		m.Metric = analysis.ScoreTitle(p)
	}
	// The map opens with the two parameters that matter most.
	pair := slices.Clone(scales)
	if leading := l.leading(2, l.candidateDimensions); len(leading) == 2 {
		pair = slices.DeleteFunc(pair, func(s *scale) bool { return !slices.Contains(leading, s.dimension) })
	}
	pair = append(pair, noScale)
	x, y := pair[0], pair[1]
	if !x.Numeric && (y.Numeric || x.bins() >= y.bins()) {
		x, y = y, x // text reads better down the side
	}
	l.drawHeatMap(m, x, y)
	if len(scales) > 2 {
		m.Data, m.Limit = l.heatData(m, scales, x, y)
	}
	return m
}

// scales returns those of the candidates' parameters, and then the scenarios'.
func (l *layout) scales() (scales []*scale) {
	const mostScales, mostNumbers, mostNames, perCell = 8, 34, 50, 4
	for _, d := range slices.Concat(l.leading(mostScales, l.candidateDimensions), head(l.scenarioDimensions, mostScales)) {
		scenario, most := slices.Contains(l.scenarioDimensions, d), mostNumbers
		if !d.numeric {
			most = mostNames
		} else if isSample(l.Plan) && !scenario && len(d.values) > fewValues {
			most = min(int(math.Sqrt(float64(len(l.standings)/perCell))), fewValues)
		}
		scales = append(scales, newScale(d, max(l.limit(most), 3), scenario))
	}
	return scales
}

// heatResults yields a result for each candidate, best first. With apart, it yields one for each of its scenarios.
func (l *layout) heatResults(apart bool) iter.Seq[analysis.Result] {
	return func(yield func(analysis.Result) bool) {
		byScenario := func(a, b int) int {
			for _, d := range l.scenarioDimensions {
				if order := d.of(a) - d.of(b); apart && order != 0 {
					return order
				}
			}
			return 0
		}
		for _, s := range l.standings {
			trials := slices.SortedStableFunc(l.Plan.TrialsOf(s.Candidate), byScenario)
			for first, end := 0, 0; first < len(trials); first = end {
				for end < len(trials) && byScenario(trials[first], trials[end]) == 0 {
					end++
				}
				if !yield(l.ranked.ResultOf(s.Candidate, trials[first:end])) {
					return
				}
			}
		}
	}
}

// scoreSoFar returns the score of trials of which some have scored, to the digits that the page shows.
func (l *layout) scoreSoFar(s grade.Standing) float64 {
	s.Incomplete = 0
	score := analysis.Score(l.Plan, s, l.Plan.Reach(s.Candidate).Trials)
	mantissa, exponent := scientific(score, 6)
	return max(-math.MaxFloat64, min(timesTenTo(mantissa, exponent), math.MaxFloat64))
}

func (l *layout) fillCells(x, y *scale) (cells []cell, metrics []float64) {
	cells = make([]cell, x.bins()*y.bins())
	for result := range l.heatResults(x.Scenario || y.Scenario) {
		column, row := x.bin(result.Trials[0]), y.bin(result.Trials[0])
		if column == x.bins() || row == y.bins() {
			continue
		}
		c := &cells[row*x.bins()+column]
		if c.results++; c.results == 1 {
			c.candidate = result.Candidate
		}
		for i, n := range countsOf(result) {
			c.counts[i] += n
		}
		if result.HasMetric {
			c.scores = append(c.scores, l.scoreSoFar(result.Standing))
		}
	}
	for i := range cells {
		if c := &cells[i]; len(c.scores) > 0 {
			c.metric = grade.Reduce(plan.Mean, c.scores)
			metrics = append(metrics, c.metric)
		}
	}
	return cells, metrics
}

func (l *layout) drawHeatMap(m *heatMap, x, y *scale) {
	const mostRowLabels = 25
	cells, metrics := l.fillCells(x, y)
	shades := newShading(metrics, l.Plan.Scoring.Metric.Goal == plan.Minimize)
	if len(metrics) > 0 {
		m.Legend = shades.legend()
	}
	m.X, m.Y, m.Title, m.Notes = x.Name, y.Name, strings.Join(human.NonEmpty(x.Name, y.Name), " × "), human.NonEmpty(x.Note, y.Note)
	dense := x.bins() > fewValues || y.Numeric && y.bins() > mostRowLabels
	span := 1
	if x.bins() > fewValues {
		span = (x.bins() + mostTicks - 1) / mostTicks
	}
	for column := 0; column < x.bins() && x != noScale; column += span {
		m.Columns = append(m.Columns, heatTick{Text: x.Ticks[column], Span: min(span, x.bins()-column)})
	}
	width := len(m.Columns) * (widest(x.Ticks) + 1)
	m.Dense, m.Named, m.Crowded, m.Turned = dense, widest(y.Ticks) > 5 || !y.Numeric && y.bins() > fewValues, width > 28, width > 70
	var shares []int
	for row := range y.bins() {
		r := heatRow{Label: y.Ticks[row], HideLabel: y.Numeric && dense && y.bins() > fewValues && row%((y.bins()+mostTicks-1)/mostTicks) != 0}
		for column := range x.bins() {
			c := &cells[row*x.bins()+column]
			m.Pooled = m.Pooled || c.results > 1
			r.Cells = append(r.Cells, m.cell(c, strings.Join(human.NonEmpty(x.Places[column], y.Places[row]), ", "), shades, dense))
			if trials, passed, scored := c.counts[0], c.counts[1], c.counts[2]; scored > 0 {
				shares = append(shares, shareShade(passed, trials))
			} else if trials > 0 {
				m.Unscored = true
			}
		}
		m.Rows = append(m.Rows, r)
	}
	if y.Numeric {
		slices.Reverse(m.Rows)
	}
	m.ByMetric = m.Share == "" || len(distinct(shares)) < 2 && len(shades.values) > 1
}

func (m *heatMap) cell(c *cell, position string, shades shading, dense bool) heatCell {
	if c.results == 0 {
		return heatCell{Class: "empty"}
	}
	trials, passed, scored, incomplete, disagreed := c.counts[0], c.counts[1], c.counts[2], c.counts[3], c.counts[4]
	out := heatCell{Candidate: c.candidate, Class: "unscored"}
	var facts []string
	if m.Share != "" {
		facts = append(facts, human.Int(passed)+" of "+human.Int(trials)+strings.TrimPrefix(m.Share, "trials"))
	}
	if scored < trials && m.Share != "trials "+m.ScoredWord {
		facts = append(facts, human.Int(scored)+" of "+human.Int(trials)+" scored")
	}
	if scored > 0 {
		out.Class = fmt.Sprintf("s%d", shareShade(passed, trials))
	}
	if scored > 0 && m.Share != "" && !dense {
		if out.Share = fmt.Sprintf("%d/%d", passed, trials); trials >= 100 {
			out.Share = fmt.Sprintf("%d%%", 100*passed/trials)
		}
	}
	if len(c.scores) > 0 {
		out.Class, facts = fmt.Sprintf("%s m%d", out.Class, shades.of(c.metric)), append(facts, m.Metric+" "+human.Number(c.metric))
		if scored < trials {
			out.Class, m.Partial = out.Class+" partial", true
		}
		if !dense {
			out.Metric = human.Compact(c.metric)
		}
	}
	if incomplete > 0 {
		facts = append(facts, human.Int(incomplete)+" incomplete")
	}
	if out.Detail = position + ": " + strings.Join(facts, ", "); c.results > 1 {
		out.Detail += " (" + human.Int(c.results) + " pooled)"
	}
	if disagreed > 0 {
		out.Class, out.Detail = out.Class+" mismatch", out.Detail+"; "+human.Count(disagreed, "mismatch")
	}
	return out
}
