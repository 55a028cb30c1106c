package scoreboard

import (
	"math"
	"strconv"
)

// A profile plots the metric against the one parameter that a sweep varies.
// Its coordinates are percentages of the plot, from the top left.
type profile struct {
	X, Y, Note string
	Points     []profilePoint
	XTicks     []profileTick
	YTicks     []profileTick
}

type profilePoint struct {
	X, Y, Detail string
	// Hollow marks a candidate that did not pass every trial.
	Hollow bool
}

type profileTick struct{ At, Text string }

// percentOf writes a fraction as a percentage, without its sign.
func percentOf(fraction float64) string {
	return strconv.FormatFloat(math.Round(1000*fraction)/10, 'f', -1, 64)
}

func (v *viewer) profile() *profile {
	const maxPoints, mostTicks = 100, 6
	p := v.Plan
	if !hasMetric(p) || len(v.candidateDimensions) != 1 || !v.candidateDimensions[0].numeric {
		return nil
	}
	x := newScale(v.candidateDimensions[0], maxPoints)
	cells := v.fillCells(x, noScale)
	values := newShading(p, cells).values
	if len(values) < 2 {
		return nil
	}
	low, high := values[0], values[len(values)-1]
	out := &profile{X: x.name, Y: metricTitle(p), Note: x.note()}
	out.YTicks = []profileTick{{"0", compact(high)}, {"50", compact(float64(low/2) + float64(high/2))}, {"100", compact(low)}}
	for bin := range cells {
		at := percentOf(float64(2*bin+1) / float64(2*x.bins))
		if bin%((x.bins+mostTicks-1)/mostTicks) == 0 {
			out.XTicks = append(out.XTicks, profileTick{at, x.tick(bin)})
		}
		if c := &cells[bin]; c.scored > 0 {
			out.Points = append(out.Points, profilePoint{
				X: at, Y: percentOf(1 - fraction(c.metric, low, high)), Hollow: c.passed < c.trials,
				Detail: v.names.candidate(c.candidate) + ": " + number(c.metric),
			})
		}
	}
	return out
}
