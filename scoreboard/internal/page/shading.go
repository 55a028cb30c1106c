package page

import (
	"math"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// darkest is the last of the shades in assets/heatmap.css.
const darkest = 8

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

func newShading(metrics []float64, minimize bool) shading {
	s := shading{values: distinct(metrics), minimize: minimize}
	if len(s.values) > 3 {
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
		shade = at * darkest / last
	}
	if s.minimize {
		return darkest - shade
	}
	return shade
}

// legend returns the metric at the palest shade, the middle and the darkest.
func (s shading) legend() []string {
	low, high := s.values[0], s.values[len(s.values)-1]
	middle := human.Compact(grade.Reduce(plan.Mean, []float64{low, high}))
	if s.byOrder {
		middle = human.Compact(s.values[len(s.values)/2]) + " (median)"
	}
	if s.minimize {
		low, high = high, low
	}
	return []string{human.Compact(low), middle, human.Compact(high)}
}
