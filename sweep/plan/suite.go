package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A Suite makes each of a plan's entries one trial of a problem. Such a plan has no axes, seeds, controls or search.
type Suite struct {
	// Format names the reader that made it, for people. No rule depends on it.
	Format   string    `json:"format"`
	Problems []Problem `json:"problems"`
	// Entrants is empty for a suite that tests the rooms themselves.
	Entrants []Entrant `json:"entrants,omitempty"`
	// PassAt lists each k of pass@k. The first ranks.
	PassAt []int `json:"pass_at,omitempty"`
	// DeclineCode, if not 0, is the exit code by which a first stage says that its room cannot run it, and on stderr why.
	DeclineCode int `json:"decline_code,omitempty"`
}

// A Problem is one of a suite's questions, with what its trials need.
type Problem struct {
	// Source has its name, and the text that stands for it as its authors wrote it.
	Source
	// Unsupported says why no room can run it. Its trials are then never tried.
	Unsupported string `json:"unsupported,omitempty"`
	// Parts fill [SlotProblem].
	Parts []Part `json:"parts,omitempty"`
	// Before and After are a session's calls around the attempt's, in place of the task's first and last. Both are set, or neither.
	Before []Template `json:"before,omitempty"`
	After  []Template `json:"after,omitempty"`
	// SessionMS, if set, is a limit below the task's.
	SessionMS int64 `json:"session_ms,omitempty"`
}

// An Entrant is a model or an agent whose samples are graded.
type Entrant struct {
	Name string `json:"name"`
	// Reference is set if its samples are the problems' own solutions. A problem that one of them fails is broken.
	Reference bool `json:"reference,omitempty"`
}

// A Place says which of a suite's trials an entry is.
type Place struct {
	// Problem and Entrant are indexes in the suite's lists. Sample counts an entrant's samples of the problem, from 0.
	Problem int `json:"problem,omitempty"`
	Entrant int `json:"entrant,omitempty"`
	Sample  int `json:"sample,omitempty"`
	// Mode tells apart the trials of a problem that is run in several ways.
	Mode string `json:"mode,omitempty"`
}

// MaxPassAt bounds both each k of pass@k and how many there are.
const MaxPassAt = 10_000

// Problem returns a trial's, or nil if the plan has no suite. In a suite, a trial has its entry's number.
func (p *Plan) Problem(trial int) *Problem {
	if p.Suite == nil {
		return nil
	}
	return &p.Suite.Problems[p.Entries[trial].Problem]
}

// Sandboxes lists those that the problem's calls start, in order.
func (p *Problem) Sandboxes() (all []*record.Sandbox) {
	for _, call := range slices.Concat(p.Before, p.After) {
		if call.Sandbox != nil {
			all = append(all, call.Sandbox)
		}
	}
	return all
}

// TimeLimitOf is [Plan.TimeLimit] for one trial, whose problem may have a lower one.
func (p *Plan) TimeLimitOf(trial int, stage record.Stage) time.Duration {
	if problem := p.Problem(trial); problem != nil && problem.SessionMS > 0 && p.IsSession(stage) {
		return time.Duration(problem.SessionMS) * time.Millisecond
	}
	return p.TimeLimit(stage)
}

func (s *Suite) appendParams(params Params, place Place) Params {
	params = append(params, Param{Name: "problem", Value: quote(s.Problems[place.Problem].Name)})
	if len(s.Entrants) > 0 {
		params = append(params, Param{Name: "entrant", Value: quote(s.Entrants[place.Entrant].Name)}, Param{Name: "sample", Value: strconv.Itoa(place.Sample)})
	}
	if place.Mode != "" {
		params = append(params, Param{Name: "mode", Value: quote(place.Mode)})
	}
	return params
}

func (p *Plan) checkSuite() error {
	s := p.Suite
	switch {
	case s == nil && slices.ContainsFunc(p.entries(), func(e *Entry) bool { return e.Place != Place{} }):
		return errors.New("an entry names a problem, and the plan has no suite")
	case s == nil:
		return nil
	case p.Mode != ModeSweep || p.Scoring.Version == ScoringVersion || p.Search != nil || len(p.Entries) == 0,
		len(p.CandidateAxes)+len(p.ScenarioAxes)+len(p.Seeds)+len(p.Controls) > 0:
		return errors.New("a suite has entries, and no axes, seeds, controls or search")
	case len(s.PassAt) > MaxPassAt, slices.ContainsFunc(s.PassAt, func(k int) bool { return k < 1 || k > MaxPassAt }),
		(len(s.PassAt) == 0) != (len(s.Entrants) == 0), s.DeclineCode < 0 || s.DeclineCode > 255:
		return errors.New("the suite's pass_at or decline_code is out of range")
	}
	for i := range s.Problems {
		problem := &s.Problems[i]
		if (len(problem.Before) == 0) != (len(problem.After) == 0) || problem.SessionMS < 0 ||
			p.Task == nil && (problem.SessionMS != 0 || len(problem.Before) > 0) || p.Task != nil && problem.SessionMS > p.Task.SessionMS {
			return fmt.Errorf("the problem %.80q does not fit the plan's task", problem.Name)
		}
	}
	// In this order no sample can be left out, or counted twice.
	last := Place{Problem: -1}
	for i := range p.Entries {
		at, next := p.Entries[i].Place, 0
		same := at.Problem == last.Problem && at.Entrant == last.Entrant
		if same {
			next = last.Sample + 1
		}
		if at.Problem < max(last.Problem, 0) || at.Problem >= len(s.Problems) || at.Entrant < 0 || at.Entrant >= max(len(s.Entrants), 1) ||
			at.Problem == last.Problem && at.Entrant < last.Entrant || at.Sample != next {
			return fmt.Errorf("the entry %.80q is out of order, or not of the suite", p.Entries[i].Name)
		}
		last = at
	}
	return nil
}
