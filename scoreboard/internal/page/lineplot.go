package page

import (
	"math"
	"strconv"

	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// A linePlot shows the metric against the one parameter that a sweep varies.
// Its coordinates are percentages of the plot, from the top left.
type linePlot struct {
	X, Y, Note string
	Points     []plotPoint
	XTicks     []plotTick
	YTicks     []plotTick
}

type plotPoint struct {
	X, Y, Detail string
	// Hollow marks a candidate that did not pass every trial.
	Hollow bool
}

type plotTick struct{ At, Text string }

// percentOf writes a fraction as a percentage, without its sign.
func percentOf(fraction float64) string {
	return strconv.FormatFloat(math.Round(1000*fraction)/10, 'f', -1, 64)
}

func (l *layout) linePlot() *linePlot {
	const maxPoints, mostTicks = 100, 6
	p := l.Plan
	if !analysis.HasMetric(p) || len(l.candidateDimensions) != 1 || !l.candidateDimensions[0].numeric {
		return nil
	}
	x := newScale(l.candidateDimensions[0], maxPoints)
	cells := l.fillCells(x, noScale)
	values := newShading(p, cells).values
	if len(values) < 2 {
		return nil
	}
	low, high := values[0], values[len(values)-1]
	out := &linePlot{X: x.name, Y: analysis.MetricTitle(p), Note: x.note()}
	out.YTicks = []plotTick{{"0", human.Compact(high)}, {"50", human.Compact(float64(low/2) + float64(high/2))}, {"100", human.Compact(low)}}
	for bin := range cells {
		at := percentOf(float64(2*bin+1) / float64(2*x.bins))
		if bin%((x.bins+mostTicks-1)/mostTicks) == 0 {
			out.XTicks = append(out.XTicks, plotTick{at, x.tick(bin)})
		}
		if c := &cells[bin]; c.scored > 0 {
			out.Points = append(out.Points, plotPoint{
				X: at, Y: percentOf(1 - fraction(c.metric, low, high)), Hollow: c.passed < c.trials,
				Detail: l.names.Candidate(c.candidate) + ": " + human.Number(c.metric),
			})
		}
	}
	return out
}
