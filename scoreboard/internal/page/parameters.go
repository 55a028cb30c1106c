package page

import (
	"cmp"
	"math"
	"slices"

	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// importance says which parameters matter most.
type importance struct {
	// Rows have the strongest first.
	Rows       []importanceRow
	Candidates int
	// Rest is the percentage that no parameter explains alone.
	Rest           int
	Halved, Driven bool
}

type importanceRow struct {
	Name string
	// Percent is -1 if the parameter has too many values to tell.
	Percent   int
	dimension *dimension
}

// maxSample is the most candidates from which importance is worked out.
const maxSample = 20_000

// gridSample returns an even sample of a grid's results, best first. A grid runs in order, so an unfinished one has none.
func (l *layout) gridSample() (results []analysis.Result) {
	if l.Counts.Incomplete > 0 {
		return nil
	}
	for _, s := range spaced(l.standings, maxSample) {
		results = append(results, analysis.Result{Standing: s, Trials: slices.Collect(l.Plan.TrialsOf(s.Candidate))})
	}
	return results
}

// studySample is [layout.gridSample] for a study, which need not be finished if its candidates were drawn.
func (l *layout) studySample(rounds [][]analysis.Result) []analysis.Result {
	p := l.Plan
	// Only in its first round has every candidate met the same seeds.
	results := rounds[0]
	if p.IsDriven() {
		results = slices.Concat(l.searchRounds(rounds)...)
		slices.SortStableFunc(results, l.ranked.Compare)
	}
	for len(results) > 0 && results[len(results)-1].Incomplete > 0 {
		results = results[:len(results)-1]
	}
	if !isSample(p) && len(results) < p.Candidates() {
		return nil
	}
	return spaced(results, maxSample)
}

func (l *layout) importance(results []analysis.Result) *importance {
	p := l.Plan
	places := make([]float64, 0, len(results))
	for first, end := 0, 0; first < len(results); first = end {
		for end < len(results) && l.ranked.Compare(results[first], results[end]) == 0 {
			end++
		}
		places = append(places, slices.Repeat([]float64{float64(first + end)}, end-first)...)
	}
	factors := make([]analysis.Factor, len(l.candidateDimensions))
	for i, d := range l.candidateDimensions {
		factors[i].Ordered = d.numeric
		for _, result := range results {
			factors[i].Values = append(factors[i].Values, d.of(result.Trials[0]))
		}
	}
	shares := analysis.Importance(places, factors)
	if shares == nil {
		return nil
	}
	out := &importance{Candidates: len(results), Rest: 100, Halved: p.Search != nil && len(p.Search.Halving) > 1, Driven: p.IsDriven()}
	for i, d := range l.candidateDimensions {
		row := importanceRow{d.name, -1, d}
		if !math.IsNaN(shares[i]) {
			row.Percent = int(math.Round(100 * shares[i]))
			out.Rest = max(out.Rest-row.Percent, 0)
		}
		out.Rows = append(out.Rows, row)
	}
	slices.SortStableFunc(out.Rows, func(a, b importanceRow) int { return cmp.Compare(b.Percent, a.Percent) })
	return out
}

// spaced keeps at most limit items, evenly spaced.
func spaced[T any](items []T, limit int) (kept []T) {
	for i := range min(len(items), limit) {
		kept = append(kept, items[max(i, int(int64(i)*int64(len(items))/int64(limit)))])
	}
	return kept
}

// byImportance returns the dimensions with the strongest first, if that is known.
func (l *layout) byImportance(dimensions []*dimension) (sorted []*dimension) {
	if l.Plots.Importance == nil {
		return dimensions
	}
	for _, row := range l.Plots.Importance.Rows {
		if slices.Contains(dimensions, row.dimension) {
			sorted = append(sorted, row.dimension)
		}
	}
	return sorted
}

// leading returns the n strongest dimensions, in the order given.
func (l *layout) leading(n int, dimensions []*dimension) []*dimension {
	strongest := head(l.byImportance(dimensions), n)
	return slices.DeleteFunc(slices.Clone(dimensions), func(d *dimension) bool { return !slices.Contains(strongest, d) })
}

// parameterPlots show the score against each parameter of a study, or against the one that a grid varies.
type parameterPlots struct {
	Score, Subject string
	Notes          []string
	Plots          []*plot
	Keys           map[string]bool
}

func (l *layout) parameterPlots() *parameterPlots {
	const maxPlots, dotsInAll = 12, 1800
	p, dimensions := l.Plan, head(l.byImportance(l.candidateDimensions), maxPlots)
	profile := len(dimensions) == 1 && dimensions[0].numeric && !isSample(p) && analysis.HasMetric(p)
	if !profile && p.Search == nil || len(dimensions) == 0 {
		return nil
	}
	var points []point
	for _, s := range l.standings {
		points = l.appendPoint(points, s, p.Reach(s.Candidate).Trials)
	}
	if len(points) < 2 {
		return nil
	}
	shown := thin(points, l.limit(min(maxDots, dotsInAll/len(dimensions))))
	out := &parameterPlots{Score: analysis.ScoreTitle(p), Subject: "each parameter", Notes: human.NonEmpty(betterEnd(p), shownOf(len(shown), len(points)))}
	if l.Plan.Reach(points[0].Candidate).Promotions > 0 {
		out.Notes = append(out.Notes, "Those that were dropped met fewer seeds, so their scores are noisier.")
	}
	if missing := len(l.standings) - len(points); missing > 0 {
		out.Notes = append(out.Notes, "Not drawn: "+human.Count(missing, "candidate")+" without a score.")
	}
	if len(dimensions) == 1 {
		out.Subject = dimensions[0].name
	}
	y := l.scoreAxis(points)
	for _, d := range dimensions {
		out.Plots = append(out.Plots, l.parameterPlot(d, y, shown, profile))
	}
	out.Keys = keys(out.Plots...)
	l.omit(len(dimensions), len(l.candidateDimensions), "parameter plot")
	return out
}

func (l *layout) parameterPlot(d *dimension, y *plotAxis, points []point, joined bool) *plot {
	n := len(d.values)
	categories := !d.numeric || n <= fewValues && !joined
	var out *plot
	if step := (n + fewValues - 1) / fewValues; categories {
		out = newPlot(categoryAxis(d.name, n, step, d.ticks(step, longestLabel)), y)
	} else {
		out = newPlot(numberAxis(d.name, d.coordinate(0), d.coordinate(n-1), d.logarithmic), y)
	}
	var line [][2]float64
	furthest := l.Plan.Reach(l.standings[0].Candidate).Promotions
	for _, at := range slices.Backward(points) {
		reach := l.Plan.Reach(at.Candidate)
		value, kind := d.of(reach.FirstTrial), ""
		if value == absent {
			continue
		}
		x := d.coordinate(value)
		if categories {
			x = float64(value) + scatter(at.Candidate)
		}
		if reach.Promotions < furthest {
			kind = []string{"early", "dropped"}[min(reach.Promotions, 1)]
		}
		out.dot(at.Candidate, x, at.score, l.dotClass(at, kind), d.name+"="+d.label(value)+": "+l.describe(at))
		line = append(line, [2]float64{x, at.score})
	}
	if joined {
		slices.SortFunc(line, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
		out.line("", line...)
	}
	return out
}
