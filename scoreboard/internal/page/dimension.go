package page

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A dimension is a parameter that takes more than one value.
type dimension struct {
	name string
	// values are its distinct JSON texts: numbers in rising order, anything else in plan order.
	values []string
	// numeric is set if all are numbers, and logarithmic if those are best shown on such an axis.
	numeric, logarithmic bool
	// number gives a trial's candidate, or its scenario. The parameter's axis moves to its next row every stride of those.
	// byRow gives each row's index in values.
	number func(trial int) int
	stride int
	byRow  []int32
}

// absent stands for the index of a numeric parameter that a candidate lacks.
const absent = -1

// of returns the index in values of a trial's value, or absent.
func (d *dimension) of(trial int) int { return int(d.byRow[d.number(trial)/d.stride%len(d.byRow)]) }

// coordinate places a value on a chart's axis: a number at itself, and anything else at its index.
func (d *dimension) coordinate(value int) float64 {
	if x, ok := human.ParseNumber(d.values[value]); ok && d.numeric {
		return x
	}
	return float64(value)
}

func (d *dimension) label(value int) string {
	if d.numeric && len(d.values[value]) > 12 && len(d.values) > fewValues {
		return human.Number(d.coordinate(value))
	}
	return cmp.Or(human.Value(d.values[value]), "(none)")
}

// ticks returns labels for every step-th value, which are short and all differ.
func (d *dimension) ticks(step, longest int) []string {
	var texts []string
	var numbers []float64
	for value := 0; value < len(d.values); value += step {
		texts, numbers = append(texts, cmp.Or(plan.Argument(d.values[value]), "(none)")), append(numbers, d.coordinate(value))
	}
	if d.numeric {
		return numberLabels(numbers)
	}
	return textLabels(texts, longest)
}

// fewValues is the most that an axis labels one by one.
const fewValues = 12

func newDimension(column plan.Column, number func(int) int, stride int) *dimension {
	d := &dimension{name: column.Name, numeric: true, number: number, stride: stride, byRow: make([]int32, len(column.Values))}
	numbers := make([]float64, len(column.Values))
	var rows []int32
	for row := 0; row < len(numbers) && d.numeric; row++ {
		if d.byRow[row] = absent; column.Values[row] != "" {
			rows = append(rows, int32(row))
			numbers[row], d.numeric = human.ParseNumber(column.Values[row])
		}
	}
	// Beside a few numbers, having none is one more choice.
	d.numeric = d.numeric && (len(rows) == len(numbers) || len(rows) > fewValues)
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
	low, middle, high := d.coordinate(0), d.coordinate((len(d.values)-1)/2), d.coordinate(len(d.values)-1)
	d.logarithmic = low > 0 && high/low >= 100 && high/middle > 4
	return d
}

// maxDimensions bounds how many of the candidates' parameters the plots use, and likewise the scenarios'.
const maxDimensions = 24

// axisDimensions returns the columns that vary. span is the number of their combinations.
func axisDimensions(p *plan.Plan, axes []plan.Axis, number func(int) int, span int) []*dimension {
	var all []*dimension
	for _, axis := range axes {
		span /= axis.Len()
		for _, column := range axis.Columns {
			for _, leaf := range leaves(column, isSample(p)) {
				if len(all) == maxDimensions {
					return all
				}
				if d := newDimension(leaf, number, span); len(d.values) > 1 {
					d.follow(p.Search)
					all = append(all, d)
				}
			}
		}
	}
	return all
}

// isSample reports whether the candidates were drawn or asked for, and so do not fill a grid.
func isSample(p *plan.Plan) bool { return p.Search != nil && p.Search.Method != "" }

// follow takes the kind of axis from the parameter's distribution, if it has one.
func (d *dimension) follow(search *plan.Search) {
	if search == nil || !d.numeric {
		return
	}
	for _, declared := range search.Space {
		if strings.Join(declared.Path, ".") == d.name && declared.Values == nil {
			d.logarithmic = strings.Contains(declared.Distribution, "log_") && d.coordinate(0) > 0
		}
	}
}

// leaves splits a column of maps into one for each path. A grid's stays whole, unless it has every combination of them.
func leaves(column plan.Column, sampled bool) []plan.Column {
	byKey := map[string][]string{}
	for row, value := range column.Values {
		var fields map[string]json.RawMessage
		if value != "" && (value[0] != '{' || json.Unmarshal([]byte(value), &fields) != nil) {
			return []plan.Column{column}
		}
		for key, field := range fields {
			if byKey[key] == nil {
				if len(byKey) == 4*maxDimensions {
					return []plan.Column{column}
				}
				byKey[key] = make([]string, len(column.Values))
			}
			byKey[key][row] = string(field)
		}
	}
	var all []plan.Column
	combinations := 1
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, leaves(plan.Column{Name: column.Name + "." + key, Values: byKey[key]}, sampled)...)
		combinations = min(combinations*len(distinct(byKey[key])), len(column.Values)+1)
	}
	if !sampled && combinations > len(column.Values) {
		return []plan.Column{column}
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
	candidate = append(candidate, axisDimensions(p, analysis.CandidateAxes(p), p.CandidateOf, span)...)
	scenario = axisDimensions(p, p.ScenarioAxes, func(trial int) int { number, _ := p.ScenarioOf(trial); return number }, p.Scenarios())
	if len(p.Seeds) > 1 && len(candidate)+len(scenario) < 2 && !analysis.HasRounds(p) {
		scenario = append(scenario, newDimension(plan.Column{Name: "seed", Values: p.Seeds}, itself, 1))
	}
	all := slices.Concat(candidate, scenario)
	for i, name := range textLabels(namesOf(all), human.MaxValueBytes) {
		all[i].name = name
	}
	return candidate, scenario
}

func namesOf(dimensions []*dimension) (names []string) {
	for _, d := range dimensions {
		names = append(names, d.name)
	}
	return names
}

func itself(trial int) int { return trial }
