package plan

import (
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// A Param is a name and its value as JSON text.
type Param struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Params are a program's parameters, in the plan's order.
type Params []Param

// JSON returns the parameters as one JSON object, with no white space added.
func (ps Params) JSON() string {
	out := append(make([]byte, 0, 24*len(ps)+2), '{')
	for i, p := range ps {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(record.AppendQuoted(out, p.Name), ':'), p.Value...)
	}
	return string(append(out, '}'))
}

// MarshalJSON writes the object that [Params.JSON] returns.
func (ps Params) MarshalJSON() ([]byte, error) { return []byte(ps.JSON()), nil }

// WholeAsIntegers rewrites a value's JSON text with 2 for 2.0 and 0 for -0.0, at any
// depth. Two of a sweep's values are equal as numbers if it gives them one text.
func WholeAsIntegers(value string) string {
	if !strings.Contains(value, ".0") {
		return value
	}
	out, quoted := make([]byte, 0, len(value)), false
	pointZero := func(at int) bool {
		return strings.HasPrefix(value[at:], ".0") && (at+2 == len(value) || strings.IndexByte(",]}", value[at+2]) >= 0)
	}
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\' && i+1 < len(value):
			out, i = append(out, c, value[i+1]), i+1
		case !quoted && pointZero(i):
			i++
		case !quoted && strings.HasPrefix(value[i:], "-0") && pointZero(i+2):
		default:
			out, quoted = append(out, c), quoted != (c == '"')
		}
	}
	return string(out)
}

// gridCandidates returns the number of candidates in the plan's own round.
func (p *Plan) gridCandidates() int {
	if p.Mode == ModeLive || p.IsDriven() {
		return 0
	}
	return max(len(p.Entries), 1) * points(p.CandidateAxes)
}

// Candidates returns the number of candidates so far, without the controls.
func (p *Plan) Candidates() int {
	if len(p.rounds) == 0 {
		return p.gridCandidates()
	}
	last := &p.rounds[len(p.rounds)-1]
	return last.firstCandidate + last.asked()
}

// Scenarios returns the number of scenarios, without seeds.
func (p *Plan) Scenarios() int { return points(p.ScenarioAxes) }

// firstSeeds returns those that each candidate and control starts with.
func (p *Plan) firstSeeds() []string {
	if p.Search != nil && len(p.Search.Halving) > 0 {
		return p.Seeds[:p.Search.Halving[0].Seeds]
	}
	return p.Seeds
}

// TrialsEach returns the number of trials that each candidate and control has in its first round.
func (p *Plan) TrialsEach() int { return p.Scenarios() * max(len(p.firstSeeds()), 1) }

// Trials returns the number of trials so far, without the controls'.
func (p *Plan) Trials() int { return p.AllTrials() - len(p.Controls)*p.TrialsEach() }

// AllTrials returns the number of trials so far, with the controls'. Those follow the plan's own, and come before any added round.
func (p *Plan) AllTrials() int {
	if len(p.rounds) == 0 {
		return (p.gridCandidates() + len(p.Controls)) * p.TrialsEach()
	}
	last := &p.rounds[len(p.rounds)-1]
	return last.firstTrial + (len(last.Promoted)+last.asked())*p.trialsEachIn(last)
}

// ControlTrials returns the range of the controls' trials.
func (p *Plan) ControlTrials() (first, end int) {
	first = p.gridCandidates() * p.TrialsEach()
	return first, first + len(p.Controls)*p.TrialsEach()
}

// IsControl reports whether a trial is a control's.
func (p *Plan) IsControl(trial int) bool {
	if len(p.Controls) == 0 {
		return false
	}
	first, end := p.ControlTrials()
	return trial >= first && trial < end
}

// Graded yields the trials that [Plan.Trials] counts.
func (p *Plan) Graded(yield func(trial int) bool) {
	first, end := p.ControlTrials()
	for trial := range p.AllTrials() {
		if (trial < first || trial >= end) && !yield(trial) {
			return
		}
	}
}

// CandidateOf returns the candidate or control to which a trial belongs. The controls are numbered after the candidates.
func (p *Plan) CandidateOf(trial int) int {
	if i := p.addedAt(trial); i >= 0 {
		r := &p.rounds[i]
		return r.candidate((trial - r.firstTrial) / p.trialsEachIn(r))
	}
	candidate := trial / p.TrialsEach()
	if control := candidate - p.gridCandidates(); control >= 0 {
		return p.Candidates() + control
	}
	return candidate
}

// Entry returns a candidate's or control's file, or nil if the plan has none.
func (p *Plan) Entry(candidate int) *Entry {
	switch control := candidate - p.Candidates(); {
	case control >= 0:
		return &p.Controls[control].Entry
	case len(p.Entries) == 0:
		return nil
	case p.IsDriven():
		r := &p.rounds[p.askedIn(candidate)]
		return &p.Entries[r.entries[candidate-r.firstCandidate]]
	}
	return &p.Entries[candidate/points(p.CandidateAxes)]
}

// CandidateParams returns the parameters that make a candidate or control.
func (p *Plan) CandidateParams(candidate int) Params {
	params := make(Params, 0, 8)
	if p.IsDriven() && candidate < p.Candidates() {
		r := &p.rounds[p.askedIn(candidate)]
		return appendPoint(params, []Axis{*r.Asked}, candidate-r.firstCandidate)
	}
	if entry := p.Entry(candidate); entry != nil {
		params = append(params, Param{Name: "name", Value: quote(entry.Name)})
		if p.Suite != nil {
			return p.Suite.appendParams(params, entry.Place)
		}
	}
	if candidate >= p.Candidates() {
		candidate = 0
	}
	return appendPoint(params, p.CandidateAxes, candidate)
}

// ScenarioOf returns the number of a trial's scenario, and its seed, which is empty if it has none.
func (p *Plan) ScenarioOf(trial int) (scenario int, seed string) {
	seeds := p.firstSeeds()
	if i := p.addedAt(trial); i >= 0 {
		seeds, trial = p.rounds[i].seeds, trial-p.rounds[i].firstTrial
	}
	if len(seeds) == 0 {
		return trial % p.Scenarios(), ""
	}
	return trial / len(seeds) % p.Scenarios(), seeds[trial%len(seeds)]
}

// ScenarioParams returns a trial's scenario and seed.
func (p *Plan) ScenarioParams(trial int) Params {
	scenario, seed := p.ScenarioOf(trial)
	params := appendPoint(make(Params, 0, 4), p.ScenarioAxes, scenario)
	if seed != "" {
		params = append(params, Param{Name: "seed", Value: seed})
	}
	return params
}

// Params returns all that a trial's program sees in params.
func (p *Plan) Params(trial int) Params {
	return append(p.CandidateParams(p.CandidateOf(trial)), p.ScenarioParams(trial)...)
}

// points returns the number of combinations of the axes' rows.
func points(axes []Axis) int {
	n := 1
	for _, axis := range axes {
		n *= axis.Len()
	}
	return n
}

// appendPoint adds one combination of the axes' rows. An index past the last one wraps around.
func appendPoint(params Params, axes []Axis, index int) Params {
	start := len(params)
	for _, axis := range slices.Backward(axes) {
		row := index % axis.Len()
		index /= axis.Len()
		for _, column := range slices.Backward(axis.Columns) {
			if value := column.Values[row]; value != "" {
				params = append(params, Param{Name: column.Name, Value: value})
			}
		}
	}
	slices.Reverse(params[start:])
	return params
}

func quote(s string) string { return string(record.AppendQuoted(make([]byte, 0, len(s)+8), s)) }
