package page

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// A plot is what the template "plot" draws. Its coordinates are percentages, from the left and from the top.
type plot struct {
	// X and Y show their first axis. A script may show another.
	X, Y  []*plotAxis
	Lines []plotLine
	// Dots are drawn in order, so the best come last.
	Dots []plotDot
}

type plotLine struct{ Class, Points string }

// A plotDot stands for a candidate.
type plotDot struct {
	Candidate           int
	X, Y, Class, Detail string
	// Places has its position along each axis, if there is a choice of them.
	Places string
}

type plotAxis struct {
	Title string
	Ticks []plotTick
	// Slanted is set if the ticks' labels would not fit side by side.
	// Wide is set if they need more room than usual beside the plot.
	Slanted, Wide, Logarithmic bool
	// Values beyond low and high stand at the edge.
	low, high float64
}

type plotTick struct {
	Text, X, Y string
	// Edge marks the place of the values that are off the scale.
	Edge bool
}

func newPlot(x, y *plotAxis) *plot { return &plot{X: []*plotAxis{x}, Y: []*plotAxis{y}} }

func (p *plot) dot(candidate int, x, y float64, class, detail string) {
	p.Dots = append(p.Dots, plotDot{Candidate: candidate, X: percentOf(p.X[0].at(x)), Y: percentOf(1 - p.Y[0].at(y)), Class: class, Detail: detail})
}

func (p *plot) line(class string, points ...[2]float64) {
	var texts []string
	for _, point := range points {
		texts = append(texts, percentOf(p.X[0].at(point[0]))+","+percentOf(1-p.Y[0].at(point[1])))
	}
	p.Lines = append(p.Lines, plotLine{class, strings.Join(slices.Compact(texts), " ")})
}

// at places a value from 0 to 1. The scale leaves a margin at each end for what is off it.
func (a *plotAxis) at(value float64) float64 {
	const margin = 0.07
	switch {
	case value < a.low:
		return 0
	case value > a.high:
		return 1
	}
	return margin + float64((1-2*margin)*fraction(a.warp(value), a.warp(a.low), a.warp(a.high)))
}

func (a *plotAxis) warp(value float64) float64 {
	if a.Logarithmic {
		return math.Round(1e7 * math.Log(max(value, 1e-300))) // its last bits depend on the processor
	}
	return value
}

func (a *plotAxis) addTick(text string, at float64) {
	a.Ticks = append(a.Ticks, plotTick{Text: text, X: percentOf(at), Y: percentOf(1 - at), Edge: at == 0 || at == 1})
}

func (a *plotAxis) setTicks(values []float64, labels []string) *plotAxis {
	for i, value := range values {
		a.addTick(labels[i], a.at(value))
	}
	a.Slanted, a.Wide = len(labels)*(widest(labels)+1) > 32, widest(labels) > 7
	return a
}

// numberAxis runs from low to high, with ticks at round numbers.
func numberAxis(title string, low, high float64, logarithmic bool) *plotAxis {
	a := &plotAxis{Title: title, low: low, high: high, Logarithmic: logarithmic}
	var ticks []float64
	if logarithmic {
		ticks = powerTicks(low, high)
	}
	if len(ticks) < 2 {
		ticks = evenTicks(low, high, 0)
	}
	return a.setTicks(ticks, numberLabels(ticks))
}

// countAxis is [numberAxis] for whole numbers from 0.
func countAxis(title string, last int) *plotAxis {
	ticks := evenTicks(0, float64(last), 1)
	return (&plotAxis{Title: title, high: float64(last)}).setTicks(ticks, numberLabels(ticks))
}

// categoryAxis has a category at each whole number from 0, and a label for every step-th.
func categoryAxis(title string, categories, step int, labels []string) *plotAxis {
	ticks := make([]float64, len(labels))
	for i := range ticks {
		ticks[i] = float64(i * step)
	}
	return (&plotAxis{Title: title, low: -0.4, high: float64(categories) - 0.6}).setTicks(ticks, labels)
}

// scoreAxis fits one or more scores, so that a few far from the rest do not flatten it.
// It is logarithmic if they span a wide range, and leaves off what is far outside their quartiles.
func scoreAxis(title string, scores []float64) *plotAxis {
	all := distinct(scores)
	kept, last := all, len(all)-1
	shape := plotAxis{Logarithmic: all[0] > 0 && all[last-last/10]/all[0] > 5 && fraction(all[last/2], all[0], all[last-last/10]) < 0.35}
	if len(all) > 4 {
		lower, upper := shape.warp(all[last/4]), shape.warp(all[last-last/4])
		reach := float64(3 * (upper - lower))
		kept = slices.DeleteFunc(slices.Clone(all), func(x float64) bool { return shape.warp(x) < lower-reach || shape.warp(x) > upper+reach })
	}
	a := numberAxis(title, kept[0], kept[len(kept)-1], shape.Logarithmic)
	if all[0] < a.low {
		a.addTick("lower", 0)
	}
	if all[last] > a.high {
		a.addTick("higher", 1)
	}
	return a
}

// timesTenTo is exact, where math.Pow is not.
func timesTenTo(digits float64, exponent int) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatFloat(digits, 'f', -1, 64)+"e"+strconv.Itoa(exponent), 64)
	return x
}

const mostTicks = 6

// evenTicks returns the multiples of a round step, which is at least leastStep.
func evenTicks(low, high, leastStep float64) []float64 {
	_, exponent := scientific(max(float64(high/10)-float64(low/10), leastStep), 3)
	for _, digits := range []float64{1, 2, 5, 10, 20, 50} {
		step := timesTenTo(digits, exponent)
		first, last := math.Ceil(low/step), math.Floor(high/step)
		if low < high && exponent > -300 && last > first && last-first < mostTicks && max(last, -first) < 1e14 {
			var ticks []float64
			for n := first; n <= last; n++ {
				ticks = append(ticks, max(low, min(timesTenTo(n*digits, exponent), high)))
			}
			return ticks
		}
	}
	return distinct([]float64{low, high})
}

// powerTicks returns powers of ten, and round numbers between them if there is room.
func powerTicks(low, high float64) (ticks []float64) {
	_, first := scientific(low, 17)
	_, last := scientific(high, 17)
	for _, multiples := range [][]float64{{1, 2, 5}, {1, 3}, {1}} {
		ticks = nil
		for exponent := first; exponent <= last; exponent += 1 + (last-first)/(mostTicks+1) {
			for _, digits := range multiples {
				if x := timesTenTo(digits, exponent); x >= low && x <= high {
					ticks = append(ticks, x)
				}
			}
		}
		if len(ticks)*(widest(numberLabels(ticks))+1) <= 28 {
			break
		}
	}
	return ticks
}

// scatter returns a number from -1/3 to 1/3 that moves a candidate's dot clear of the others in its category.
func scatter(candidate int) float64 {
	const goldenRatio = 0x9e3779b9
	return float64(int32(uint32(candidate)*goldenRatio)/(1<<22)) / 1536
}

// shownOf says in a caption that only some candidates are drawn, or returns "".
func shownOf(shown, total int) string {
	if shown >= total {
		return ""
	}
	return "Of " + human.Count(total, "candidate") + ", " + human.Int(shown) + " are drawn: the best, and an even sample of the rest."
}

// percentOf writes a fraction as a percentage, without its sign.
func percentOf(fraction float64) string {
	return strconv.FormatFloat(math.Round(1000*fraction)/10, 'f', -1, 64)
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
