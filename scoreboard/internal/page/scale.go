package page

import "github.com/fanseal/fanseal/scoreboard/internal/human"

// A scale fits a dimension into the bins along one side of a heat map. Numbers share a
// bin with their neighbours; other values past the last bin are left out.
type scale struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric"`
	// Scenario is set if the dimension varies between one candidate's trials.
	Scenario bool `json:"scenario"`
	// Ticks label the bins, and Places say in full what they hold.
	Ticks  []string `json:"ticks"`
	Places []string `json:"places"`
	// Note says what was merged or left out.
	Note string `json:"note"`

	dimension *dimension
	perBin    int
}

// noScale is the second side of a map that has only one.
var noScale = &scale{Ticks: []string{""}, Places: []string{""}, dimension: &dimension{number: itself, stride: 1, byRow: []int32{0}}, perBin: 1}

func newScale(d *dimension, most int, scenario bool) *scale {
	s, n := &scale{Name: d.name, Numeric: d.numeric, Scenario: scenario, dimension: d, perBin: 1}, len(d.values)
	switch {
	case n <= most:
	case d.numeric:
		s.perBin = (n + most - 1) / most
		s.Note = "The " + human.Int(n) + " values of " + d.name + " are taken " + human.Int(s.perBin) + " at a time, labelled by the lowest."
	default:
		s.Note = "The first " + human.Int(most) + " of the " + human.Int(n) + " values of " + d.name + " are shown."
		d, n = &dimension{name: d.name, values: d.values[:most]}, most
	}
	s.Ticks = d.ticks(s.perBin, 2*longestLabel)
	for first := 0; first < n; first += s.perBin {
		if last := min(first+s.perBin, n) - 1; last > first {
			s.Places = append(s.Places, d.name+" from "+d.label(first)+" to "+d.label(last))
		} else {
			s.Places = append(s.Places, d.name+"="+d.label(first))
		}
	}
	return s
}

func (s *scale) bins() int { return len(s.Ticks) }

// bin returns a trial's, which is s.bins() if it is left out.
func (s *scale) bin(trial int) int {
	if value := s.dimension.of(trial); value != absent {
		return min(value/s.perBin, s.bins())
	}
	return s.bins()
}
