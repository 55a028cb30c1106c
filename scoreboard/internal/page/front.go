package page

import (
	"math"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A frontPlot shows the Pareto front, two of the sweep's metrics at a time.
type frontPlot struct {
	Plot *plot
	// Names are those of the metrics, in the order of the plot's axes.
	Names    []string
	Size, Of int
	Notes    []string
	Keys     map[string]bool
}

// A tradeOff is a candidate with a value of each metric.
type tradeOff struct {
	point
	values []float64
}

func (l *layout) frontPlot() *frontPlot {
	const maxAxes = 16
	if !l.ranked.HasFront() {
		return nil
	}
	rules := head(l.Plan.Metrics(), maxAxes)
	front, rest := l.tradeOffs(rules)
	if len(front) == 0 || len(front)+len(rest) < 2 {
		return nil
	}
	out := &frontPlot{Size: len(front), Of: len(front) + len(rest)}
	for _, rule := range rules {
		out.Names = append(out.Names, rule.Name)
	}
	out.Names = textLabels(out.Names, human.MaxValueBytes)
	var axes []*plotAxis
	for i, rule := range rules {
		var values []float64
		for _, at := range slices.Concat(front, rest) {
			values = append(values, at.values[i])
		}
		axes = append(axes, scoreAxis(out.Names[i]+" ("+analysis.BestEnd(rule.Goal)+" is best)", values))
	}
	out.Plot = &plot{X: axes, Y: slices.Concat(axes[1:], axes[:1])}
	limit := l.limit(min(maxDots, 2000/len(rules)))
	front = spaced(front, max(limit-len(rest), limit*2/3, 1))
	rest = thin(rest, limit-len(front))
	if shown := len(front) + len(rest); shown < out.Of {
		out.Notes = append(out.Notes, "The plot has a sample: "+human.Int(len(front))+" on the front, and "+human.Int(len(rest))+" of the others.")
	}
	if analysis.Narrows(l.Plan) {
		out.Notes = append(out.Notes, "Candidates that were dropped met fewer seeds, and may be on it by luck.")
	}
	for i, at := range slices.Backward(slices.Concat(front, rest)) {
		kind := "beaten"
		if i < len(front) {
			kind = "front"
		}
		l.addTradeOff(out, at, kind)
	}
	if len(rules) == 2 {
		out.Plot.line("", staircase(front, rules[0].Goal)...)
	}
	out.Keys = keys(out.Plot)
	l.omit(len(rules), len(l.Plan.Metrics()), "plotted metric")
	return out
}

// tradeOffs returns the ranked candidates that have every metric, best first.
func (l *layout) tradeOffs(rules []plan.Metric) (front, rest []tradeOff) {
	for _, s := range l.standings {
		at := tradeOff{point: point{Standing: s, trials: l.Plan.Reach(s.Candidate).Trials}}
		for _, rule := range rules {
			at.values = append(at.values, l.ranked.Reduced(rule.Name, s.Candidate))
		}
		if l.ranked.OnFront(s.Candidate) {
			front = append(front, at)
		} else if s.Rank > 0 && !slices.ContainsFunc(at.values, math.IsNaN) {
			rest = append(rest, at)
		}
	}
	return front, rest
}

func (l *layout) addTradeOff(out *frontPlot, at tradeOff, kind string) {
	var facts, places []string
	for i, value := range at.values {
		facts, places = append(facts, out.Names[i]+" "+human.Number(value)), append(places, percentOf(out.Plot.X[i].at(value)))
	}
	detail := plain.Clip(l.names.Candidate(at.Candidate), 60) + ": " + strings.Join(facts, ", ")
	if out.Plot.dot(at.Candidate, at.values[0], at.values[1], l.dotClass(at.point, kind), detail); len(places) > 2 {
		out.Plot.Dots[len(out.Plot.Dots)-1].Places = strings.Join(places, " ")
	}
}

// staircase traces the edge of what a front of two metrics beats. goal is the first metric's.
func staircase(front []tradeOff, goal plan.Goal) (steps [][2]float64) {
	front = slices.SortedFunc(slices.Values(front), func(a, b tradeOff) int { return slices.Compare(a.values, b.values) })
	if goal == plan.Maximize {
		slices.Reverse(front)
	}
	for i, at := range front {
		if i > 0 {
			steps = append(steps, [2]float64{at.values[0], front[i-1].values[1]})
		}
		steps = append(steps, [2]float64(at.values))
	}
	return steps
}
