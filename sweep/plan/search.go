package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Search makes a plan a study: it says where the candidates come from, and what rounds follow the first.
type Search struct {
	// Method is empty for a grid.
	Method Method `json:"method,omitempty"`
	// Seed is that of the sample.
	Seed int64 `json:"seed,omitempty"`
	// Candidates, if not 0, is how many the sweep file tells an outside program to ask for. Nothing enforces it.
	Candidates int `json:"candidates,omitempty"`
	// Space lists the parameters that were sampled, or that were declared to an outside program.
	Space []Dimension `json:"space,omitempty"`
	// Halving has a rung for each of its rounds, the first included.
	Halving []Rung `json:"halving,omitempty"`
	// Confirm is the last round, if Top is not 0.
	Confirm Confirm `json:"confirm,omitzero"`
}

// A Method says what chooses a study's candidates.
type Method string

// The methods. A sample is drawn when the sweep is loaded, and is the plan's candidate axis.
const (
	Halton Method = "halton"
	Random Method = "random"
	// Driven leaves the choice to an outside program, a round at a time.
	Driven Method = "driven"
)

// A Dimension is one parameter of a search space. It describes; no verdict depends on it.
type Dimension struct {
	// Path is the parameter's name, after those of the maps that it is nested in.
	Path []string `json:"path"`
	// Distribution is as the sweep file names it, such as log_uniform. It is choice for a list or a constant.
	Distribution string `json:"distribution"`
	// Arguments are the distribution's numbers, such as its two ends. Step, if not 0, is what its values are multiples of.
	Arguments []float64 `json:"arguments,omitempty"`
	Step      float64   `json:"step,omitempty"`
	// Values are a choice's JSON texts. Its Arguments, if it has any, are their probabilities.
	Values []string `json:"values,omitempty"`
}

// String describes the dimension's values, as in "uniform(1, 50)".
func (d Dimension) String() string {
	const listed = 8
	if len(d.Values) > listed {
		return fmt.Sprintf("%s, ... (%d values)", strings.Join(d.Values[:listed], ", "), len(d.Values))
	} else if d.Values != nil {
		return strings.Join(d.Values, ", ")
	}
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(d.Arguments), "[]"), " ", ", ")
	if d.Step != 0 {
		return fmt.Sprintf("%s(%s) in steps of %g", d.Distribution, numbers, d.Step)
	}
	return fmt.Sprintf("%s(%s)", d.Distribution, numbers)
}

// A Rung is a round of halving: the best Candidates go on until they have met the first Seeds of the plan's seeds.
type Rung struct {
	Candidates int `json:"candidates"`
	Seeds      int `json:"seeds"`
}

// Confirm runs the Top candidates again, on seeds that are not among the plan's.
type Confirm struct {
	Top   int      `json:"top"`
	Seeds []string `json:"seeds"`
}

// IsDriven reports whether an outside program chooses the candidates.
func (p *Plan) IsDriven() bool { return p.Search != nil && p.Search.Method == Driven }

// LaterRounds returns the most rounds that the plan's own rule adds, and the most trials in them.
func (p *Plan) LaterRounds() (rounds, trials int) {
	if p.Search == nil {
		return 0, 0
	}
	rungs, confirm := p.Search.Halving, p.Search.Confirm
	for i := 1; i < len(rungs); i++ {
		rounds, trials = rounds+1, trials+rungs[i].Candidates*(rungs[i].Seeds-rungs[i-1].Seeds)*p.Scenarios()
	}
	if confirm.Top > 0 {
		rounds, trials = rounds+1, trials+confirm.Top*len(confirm.Seeds)*p.Scenarios()
	}
	return rounds, trials
}

// checkSearch relies on checkAxes.
func (p *Plan) checkSearch() error {
	s := p.Search
	if s == nil {
		return nil
	}
	switch {
	case p.Mode != ModeSweep || p.Scoring.Version == ScoringVersion:
		return errors.New("this plan cannot have a search")
	case !slices.Contains([]Method{"", Halton, Random, Driven}, s.Method):
		return fmt.Errorf("unknown search method %.40q", s.Method)
	case s.Method == Driven && len(s.Halving)+len(p.CandidateAxes) > 0:
		return errors.New("a driven study has no candidate axes, and no halving")
	case slices.ContainsFunc(s.Space, func(d Dimension) bool { return len(d.Path) == 0 || !allJSON(d.Values) }):
		return errors.New("the search space is malformed")
	}
	if err := errors.Join(p.checkHalving(), p.checkConfirm()); err != nil {
		return err
	}
	if _, later := p.LaterRounds(); p.AllTrials()+later > MaxTrials {
		return fmt.Errorf("more than %d trials", MaxTrials)
	}
	return nil
}

func (p *Plan) checkHalving() error {
	rungs := p.Search.Halving
	if len(rungs) == 0 {
		return nil
	}
	ok := rungs[0].Candidates == p.gridCandidates() && rungs[0].Seeds > 0 && rungs[len(rungs)-1].Seeds == len(p.Seeds)
	for i := 1; i < len(rungs); i++ {
		ok = ok && rungs[i].Candidates > 0 && rungs[i].Candidates <= rungs[i-1].Candidates && rungs[i].Seeds > rungs[i-1].Seeds
	}
	if !ok {
		return errors.New("halving must start with every candidate, give fewer of them more seeds in each round, and end with every seed")
	}
	return nil
}

func (p *Plan) checkConfirm() error {
	confirm := p.Search.Confirm
	if confirm.Top == 0 && confirm.Seeds == nil {
		return nil
	}
	if confirm.Top <= 0 || len(confirm.Seeds) == 0 || !allJSON(confirm.Seeds) || confirm.Top > MaxTrials/len(confirm.Seeds)/p.Scenarios() {
		return errors.New("the confirmation is malformed, or has too many trials")
	}
	seeds := slices.Concat(p.Seeds, confirm.Seeds)
	if slices.Sort(seeds); len(slices.Compact(seeds)) != len(p.Seeds)+len(confirm.Seeds) {
		return errors.New("the confirmation's seeds are not fresh")
	}
	return nil
}

func allJSON(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !json.Valid([]byte(text)) })
}
