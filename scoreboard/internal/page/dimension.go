package page

import (
	"cmp"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A dimension is a parameter that takes more than one value.
type dimension struct {
	name string
	// values are its distinct JSON texts: numbers in rising order, anything else in plan order.
	values  []string
	numeric bool
	// number gives a trial's candidate, or its scenario. The parameter's axis moves to its next row every stride of those.
	// byRow gives each row's index in values.
	number func(trial int) int
	stride int
	byRow  []int32
}

// of returns the index in values of a trial's value.
func (d *dimension) of(trial int) int { return int(d.byRow[d.number(trial)/d.stride%len(d.byRow)]) }

// coordinate places a value on a chart's axis: a number at itself, and anything else at its index.
func (d *dimension) coordinate(value int) float64 {
	if x, ok := human.ParseNumber(d.values[value]); ok && d.numeric {
		return x
	}
	return float64(value)
}

func (d *dimension) label(value int) string { return cmp.Or(human.Value(d.values[value]), "(none)") }

func newDimension(column plan.Column, number func(int) int, stride int) *dimension {
	d := &dimension{name: human.Short(column.Name), numeric: true, number: number, stride: stride, byRow: make([]int32, len(column.Values))}
	numbers, rows := make([]float64, len(column.Values)), make([]int32, len(column.Values))
	for row := 0; row < len(rows) && d.numeric; row++ {
		rows[row] = int32(row)
		numbers[row], d.numeric = human.ParseNumber(column.Values[row])
	}
	if !d.numeric {
		indexes := map[string]int32{}
		for row, value := range column.Values {
			if _, ok := indexes[value]; !ok {
				indexes[value], d.values = int32(len(d.values)), append(d.values, value)
			}
			d.byRow[row] = indexes[value]
		}
		return d
	}
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Or(cmp.Compare(numbers[a], numbers[b]), cmp.Compare(a, b)) })
	for i, row := range rows {
		if i == 0 || numbers[row] != numbers[rows[i-1]] {
			d.values = append(d.values, column.Values[row])
		}
		d.byRow[row] = int32(len(d.values) - 1)
	}
	return d
}

// maxDimensions bounds how many of the candidates' parameters the charts use, and likewise the scenarios'.
const maxDimensions = 8

// axisDimensions returns the columns that vary. span is the number of their combinations.
func axisDimensions(axes []plan.Axis, number func(int) int, span int) []*dimension {
	var all []*dimension
	for _, axis := range axes {
		span /= axis.Len()
		for _, column := range axis.Columns {
			if len(all) == maxDimensions {
				return all
			}
			if d := newDimension(column, number, span); len(d.values) > 1 {
				all = append(all, d)
			}
		}
	}
	return all
}

// dimensionsOf returns what varies between candidates, and between one
// candidate's trials. Candidate files come in the order of the standings.
func dimensionsOf(p *plan.Plan, standings []grade.Standing) (candidate, scenario []*dimension) {
	if p.Mode == plan.ModeLive {
		return nil, nil
	}
	if len(p.Entries) > 1 && len(standings) > 0 {
		files, indexes := &dimension{name: "name", number: p.CandidateOf, stride: 1, byRow: make([]int32, len(standings))}, map[*plan.Entry]int32{}
		for _, s := range standings {
			entry := p.Entry(s.Candidate)
			if _, seen := indexes[entry]; !seen {
				indexes[entry], files.values = int32(len(files.values)), append(files.values, p.CandidateParams(s.Candidate)[0].Value)
			}
			files.byRow[s.Candidate] = indexes[entry]
		}
		candidate = append(candidate, files)
	}
	span := p.Candidates()
	if !p.IsDriven() {
		span /= max(len(p.Entries), 1)
	}
	candidate = append(candidate, axisDimensions(analysis.CandidateAxes(p), p.CandidateOf, span)...)
	scenario = axisDimensions(p.ScenarioAxes, func(trial int) int { number, _ := p.ScenarioOf(trial); return number }, p.Scenarios())
	if len(p.Seeds) > 1 && len(candidate)+len(scenario) < 2 && !analysis.HasRounds(p) {
		scenario = append(scenario, newDimension(plan.Column{Name: "seed", Values: p.Seeds}, itself, 1))
	}
	return candidate, scenario
}

func itself(trial int) int { return trial }

// A scale fits a dimension into a number of bins. Numbers share a bin with their
// neighbours; other values past the last bin are left out.
type scale struct {
	*dimension
	bins, perBin int
}

// noScale is the second axis of a map that has only one.
var noScale = scale{&dimension{values: []string{""}, number: itself, stride: 1, byRow: []int32{0}}, 1, 1}

func newScale(d *dimension, most int) scale {
	if !d.numeric {
		return scale{d, min(len(d.values), most), 1}
	}
	perBin := (len(d.values) + most - 1) / most
	return scale{d, (len(d.values) + perBin - 1) / perBin, perBin}
}

// bin returns a trial's bin, which is s.bins or more if it is left out.
func (s scale) bin(trial int) int { return s.of(trial) / s.perBin }

// tick is a bin's label on an axis: its first value, shortened.
func (s scale) tick(bin int) string {
	const longest = 7
	value := s.values[bin*s.perBin]
	if x, ok := human.ParseNumber(value); ok && len(value) > longest {
		return human.Compact(x)
	}
	return s.label(bin * s.perBin)
}

// describe says in full which values a bin holds.
func (s scale) describe(bin int) string {
	first, last := bin*s.perBin, min((bin+1)*s.perBin, len(s.values))-1
	switch {
	case s == noScale:
		return ""
	case first == last:
		return s.name + "=" + s.label(first)
	}
	return s.name + " from " + s.label(first) + " to " + s.label(last)
}

// note says what the scale merged or left out, or returns "".
func (s scale) note() string {
	switch {
	case s.bins == len(s.values):
		return ""
	case s.numeric:
		return "The " + human.Int(len(s.values)) + " values of " + s.name + " are taken " + human.Int(s.perBin) + " at a time."
	}
	return "The first " + human.Int(s.bins) + " of the " + human.Int(len(s.values)) + " values of " + s.name + " are shown."
}
