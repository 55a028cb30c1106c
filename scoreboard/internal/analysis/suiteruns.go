package analysis

import (
	"cmp"
	"maps"
	"slices"
	"unique"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
)

// SuiteRuns gathers what only the runs can tell of a suite. It holds a trial only until its last run.
type SuiteRuns struct {
	// Conformance is nil for a suite with entrants.
	*Conformance

	board   *Leaderboard
	bundle  *bundle.Bundle
	all     bool
	open    map[int]*Trial
	reasons map[int]unique.Handle[string]
	// images has, by problem, each environment in which a call was answered.
	images map[int][]string
}

// NewSuiteRuns returns one to which every run must be added. Unless all is set, it keeps only the reasons of flaws.
// It is nil for a plan without a suite.
func NewSuiteRuns(b *bundle.Bundle, all bool) *SuiteRuns {
	if b.Plan.Suite == nil {
		return nil
	}
	s := &SuiteRuns{board: NewLeaderboard(b), bundle: b, all: all, open: map[int]*Trial{}, reasons: map[int]unique.Handle[string]{}, images: map[int][]string{}}
	if TestsRooms(b.Plan) {
		s.Conformance = newConformance(b)
	}
	return s
}

// Add takes a run, in the bundle's order. It does nothing if s is nil.
func (s *SuiteRuns) Add(run *bundle.Run) {
	if s == nil {
		return
	}
	b, problem := s.bundle, s.bundle.Plan.Entries[run.Trial].Problem
	if s.Conformance != nil {
		s.add(run)
	}
	if run.Sequence > 0 && run.Answer != nil && run.Environment != "" && !slices.Contains(s.images[problem], run.Environment) {
		s.images[problem] = append(s.images[problem], run.Environment)
	}
	t := s.open[run.Trial]
	if t == nil && !s.explains(run.Trial, problem) {
		return
	}
	if t == nil {
		t = NewTrial(b, run.Trial, 0, 0)
		s.open[run.Trial] = t
	}
	if t.Add(run); t.runs == b.RunsOf(t.Number) {
		s.reasons[t.Number] = unique.Make(t.Reason())
		delete(s.open, t.Number)
	}
}

func (s *SuiteRuns) explains(trial, problem int) bool {
	if s.all {
		return !Passes(s.bundle.Tally.Outcome(trial)) || s.bundle.Tally.Declined(trial) != 0
	}
	first, flawed := s.board.Unsupported[problem]
	if !flawed {
		first, flawed = s.board.Broken[problem]
	}
	return flawed && first == trial
}

// Reason is [Trial.Reason], once the trial's runs have been added.
func (s *SuiteRuns) Reason(trial int) string {
	if reason, ok := s.reasons[trial]; ok {
		return reason.Value()
	}
	return NewTrial(s.bundle, trial, 0, 0).Reason()
}

// A Flaw is a problem that is broken or unsupported. The JSON export writes it as it is.
type Flaw struct {
	Problem string `json:"problem"`
	Reason  string `json:"reason"`
	// Trial is the first that shows it, or nil if the problem has none.
	Trial *int `json:"trial"`
}

// Flaws lists them in the suite's order.
func (s *SuiteRuns) Flaws() (broken, unsupported []Flaw) {
	list := func(trials map[int]int) []Flaw {
		flaws := []Flaw{}
		for _, problem := range slices.Sorted(maps.Keys(trials)) {
			about := &s.board.Problems[problem]
			flaw := Flaw{Problem: about.Name, Reason: plain.Line(about.Unsupported, reasonBytes)}
			if trial := trials[problem]; trial >= 0 {
				flaw.Trial, flaw.Reason = &trial, cmp.Or(flaw.Reason, s.Reason(trial))
			}
			flaws = append(flaws, flaw)
		}
		return flaws
	}
	return list(s.board.Broken), list(s.board.Unsupported)
}

// A System is how a problem with a system of its own was run. The JSON export writes it as it is.
type System struct {
	Problem  string   `json:"problem"`
	Verifier Verifier `json:"verifier"`
	// Images are the environments that its runs name.
	Images  []string `json:"images"`
	Network bool     `json:"network"`
	// Sandbox is the attempt's.
	Sandbox *record.Sandbox `json:"-"`
}

// Systems lists them in the suite's order.
func (s *SuiteRuns) Systems() (systems []System) {
	networked := networked(s.bundle)
	for i := range s.board.Problems {
		problem := &s.board.Problems[i]
		if sandboxes := problem.Sandboxes(); len(sandboxes) > 0 {
			systems = append(systems, System{problem.Name, VerifierOf(problem), append([]string{}, s.images[i]...), networked[i], sandboxes[0]})
		}
	}
	return systems
}
