package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Namer names candidates and trials by the parameters that tell them apart.
type Namer struct {
	plan *plan.Plan
	// Constant marks the parameters that have one value, and Rounded those that are shown to six digits.
	Constant, Rounded map[string]bool
	// leaves names the members of each parameter whose values are maps.
	leaves map[string][]string
}

// NewNamer looks through the plan's parameters.
func NewNamer(p *plan.Plan) Namer {
	n := Namer{plan: p, Constant: map[string]bool{}, Rounded: map[string]bool{}, leaves: map[string][]string{}}
	for _, axis := range slices.Concat(CandidateAxes(p), p.ScenarioAxes) {
		for _, whole := range axis.Columns {
			for _, column := range n.withLeaves(whole) {
				n.Constant[column.Name] = !slices.ContainsFunc(column.Values, func(v string) bool { return v != column.Values[0] })
				n.Rounded[column.Name] = worthRounding(column.Values)
			}
		}
	}
	return n
}

// Candidate returns a name such as "kp=5, kd=1" or "lqr.js".
func (n Namer) Candidate(candidate int) string {
	if n.plan.Suite != nil {
		entry := &n.plan.Entries[candidate]
		return strings.Join(human.NonEmpty(human.Long(entry.Name), human.Short(entry.Mode)), ", ")
	}
	params := n.plan.CandidateParams(candidate)
	if n.plan.Entry(candidate) == nil {
		return cmp.Or(n.varying(params), "the program")
	}
	name := human.Value(params[0].Value)
	if rest := n.varying(params[1:]); rest != "" && candidate < n.plan.Candidates() {
		return name + ", " + rest
	}
	return name
}

// Trial names a trial by its candidate and its scenario.
func (n Namer) Trial(trial int) string {
	return strings.Join(human.NonEmpty(n.Candidate(n.plan.CandidateOf(trial)), n.varying(n.plan.ScenarioParams(trial))), "; ")
}

// varying writes the parameters that are not constant, on one short line.
func (n Namer) varying(params plan.Params) string {
	const maxBytes = 240
	params = n.Round(slices.DeleteFunc(n.Flatten(params), func(p plan.Param) bool { return n.Constant[p.Name] }))
	var parts []string
	for _, param := range params[:min(len(params), maxBytes/4)] {
		parts = append(parts, human.Short(param.Name)+"="+human.Value(param.Value))
	}
	return plain.Clip(strings.Join(parts, ", "), maxBytes)
}

// Round rounds the Rounded parameters in place.
func (n Namer) Round(params plan.Params) plan.Params {
	for i, param := range params {
		if n.Rounded[param.Name] {
			params[i].Value = roundValue(param.Value)
		}
	}
	return params
}

// roundValue rounds a long fraction, such as a point of a logspace, to six digits.
func roundValue(value string) string {
	const longest = 12
	if len(value) > longest && strings.Contains(value, ".") {
		if x, ok := human.ParseNumber(value); ok {
			return strconv.FormatFloat(x, 'g', 6, 64)
		}
	}
	return value
}

// worthRounding reports whether rounding shortens some value and makes no two equal.
func worthRounding(values []string) bool {
	if !slices.ContainsFunc(values, func(value string) bool { return roundValue(value) != value }) {
		return false
	}
	originals := map[string]string{}
	for _, value := range values {
		rounded := roundValue(value)
		if other, seen := originals[rounded]; seen && other != value {
			return false
		}
		originals[rounded] = value
	}
	return true
}
