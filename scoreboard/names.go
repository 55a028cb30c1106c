package scoreboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A namer names candidates by what tells them apart, leaving out the constants.
type namer struct {
	plan     *plan.Plan
	constant map[string]bool
	// rounds marks the parameters whose long fractions are shown rounded.
	rounds map[string]bool
}

func newNamer(p *plan.Plan) namer {
	n := namer{plan: p, constant: map[string]bool{}, rounds: map[string]bool{}}
	for _, axis := range slices.Concat(p.CandidateAxes, p.ScenarioAxes) {
		for _, column := range axis.Columns {
			n.constant[column.Name] = !slices.ContainsFunc(column.Values, func(v string) bool { return v != column.Values[0] })
			n.rounds[column.Name] = gainsByRounding(column.Values)
		}
	}
	return n
}

func (n namer) candidate(candidate int) string {
	params := n.plan.CandidateParams(candidate)
	if n.plan.Entry(candidate) == nil {
		return cmp.Or(n.varying(params), "the program")
	}
	name := shortValue(params[0].Value)
	if rest := n.varying(params[1:]); rest != "" && candidate < n.plan.Candidates() {
		return name + ", " + rest
	}
	return name
}

func (n namer) scenario(trial int) string { return n.varying(n.plan.ScenarioParams(trial)) }

func (n namer) varying(params plan.Params) string {
	return assignments(n.brief(slices.DeleteFunc(params, func(p plan.Param) bool { return n.constant[p.Name] })))
}

// assignments writes parameters as "kp=5, kd=1", on one short line.
func assignments(params plan.Params) string {
	const maxBytes = 240
	var parts []string
	for _, param := range params[:min(len(params), maxBytes/4)] {
		parts = append(parts, short(param.Name)+"="+shortValue(param.Value))
	}
	return plain.Clip(strings.Join(parts, ", "), maxBytes)
}

// brief rounds params in place, for reading.
func (n namer) brief(params plan.Params) plan.Params {
	for i, param := range params {
		if n.rounds[param.Name] {
			params[i].Value = briefValue(param.Value)
		}
	}
	return params
}

// briefValue rounds a long fraction, such as a point of a logspace, to six digits.
func briefValue(value string) string {
	const longest = 12
	if len(value) > longest && strings.Contains(value, ".") {
		if x, ok := asNumber(value); ok {
			return strconv.FormatFloat(x, 'g', 6, 64)
		}
	}
	return value
}

// gainsByRounding reports whether rounding shortens some value and keeps all of them apart.
func gainsByRounding(values []string) bool {
	if !slices.ContainsFunc(values, func(value string) bool { return briefValue(value) != value }) {
		return false
	}
	originals := map[string]string{}
	for _, value := range values {
		brief := briefValue(value)
		if other, seen := originals[brief]; seen && other != value {
			return false
		}
		originals[brief] = value
	}
	return true
}
