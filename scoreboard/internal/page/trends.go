package page

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// A trend plots one figure night by night. Its coordinates are percentages of the plot, from the top left.
type trend struct {
	Title, Note string
	Low, High   string
	Line        string
	Points      []trendPoint
	// Changes are where a room changed.
	Changes []string
	Dense   bool
}

type trendPoint struct {
	*nightRow
	X, Y, Text string
	// Top and Bottom are those of its interval, if it has one.
	Top, Bottom string
}

// A reading is a night's value between the ends of its interval, and how to say it.
type reading struct {
	low, value, high float64
	text             string
}

func exactly(value float64, text string) *reading { return &reading{value, value, value, text} }

func trendsOf(nights []*nightRow, billed bool) []*trend {
	percent := func(x float64) string { return human.Significant(float64(100*x), 4) + "%" }
	seconds := func(x float64) string { return human.Duration(time.Duration(math.Round(1000*x)) * time.Millisecond) }
	trends := []*trend{
		newTrend(nights, "Agreement.", "Of the trials that two rooms compared and that did not fail, those that agreed.", percent, func(n *nightRow) *reading {
			compared := n.Counts.Agreed + n.Counts.Disagreed
			if compared == 0 {
				return nil
			}
			return exactly(float64(n.Counts.Agreed)/float64(compared), human.Int(n.Counts.Agreed)+" of "+human.Int(compared))
		}),
		newTrend(nights, "Failed trials.", "", human.Number, func(n *nightRow) *reading {
			return exactly(float64(n.Counts.Failed), human.Int(n.Counts.Failed)+" of "+human.Int(n.Counts.Trials))
		}),
		bestTrend(nights),
		newTrend(nights, "Wall time.", "", seconds, func(n *nightRow) *reading { return exactly(human.Seconds(n.Wall), human.Duration(n.Wall)) }),
	}
	if billed {
		trends = append(trends, newTrend(nights, "Estimated cost.", "", human.Dollars, func(n *nightRow) *reading { return exactly(n.CostUSD, human.Dollars(n.CostUSD)) }))
	}
	return slices.DeleteFunc(trends, func(t *trend) bool { return t == nil })
}

// bestTrend plots the nights that score by the latest rule, since another's values are not on the same scale.
func bestTrend(nights []*nightRow) *trend {
	title := ""
	for _, n := range nights {
		if n.Best != nil {
			title = n.Best.Title
		}
	}
	note := "The first candidate’s " + title + ". A bar is its 95% interval over seeds."
	return newTrend(nights, "The best score.", note, func(x float64) string { return human.Significant(x, 4) }, func(n *nightRow) *reading {
		if n.Best == nil || n.Best.Title != title {
			return nil
		}
		r := exactly(n.Best.Value, human.Number(n.Best.Value))
		if in := n.Best.Interval; in != nil {
			r.low, r.high = in[0], in[1]
		}
		return r
	})
}

// newTrend returns nil if no night has a reading.
func newTrend(nights []*nightRow, title, note string, format func(float64) string, read func(*nightRow) *reading) *trend {
	const mostSparse = 60
	low, high := math.Inf(1), math.Inf(-1)
	readings := make([]*reading, len(nights))
	for i, n := range nights {
		if readings[i] = read(n); readings[i] != nil {
			low, high = min(low, readings[i].low), max(high, readings[i].high)
		}
	}
	if low > high {
		return nil
	}
	t := &trend{Title: title, Note: note, High: format(high), Dense: len(nights) > mostSparse}
	if low < high {
		t.Low = format(low)
	}
	y := func(value float64) string { return percentOf(1 - fraction(value, low, high)) }
	var line []string
	for i, n := range nights {
		x := percentOf(fraction(float64(i), 0, float64(len(nights)-1)))
		if n.Changes != nil {
			t.Changes = append(t.Changes, x)
		}
		r := readings[i]
		if r == nil {
			continue
		}
		point := trendPoint{nightRow: n, X: x, Y: y(r.value), Text: r.text}
		if r.low < r.high {
			point.Top, point.Bottom = y(r.high), y(r.low)
		}
		if t.Points = append(t.Points, point); n.State == "" {
			line = append(line, x+","+point.Y)
		}
	}
	t.Line = strings.Join(line, " ")
	return t
}
