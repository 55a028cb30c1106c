package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
)

// A Round adds trials to a study. One of its fields is set.
type Round struct {
	// Promoted are earlier candidates that go on, in rising order.
	Promoted []int `json:"promoted,omitempty"`
	// Asked has a row for each candidate that an outside program adds. If the plan has entries, its first column is their name.
	Asked *Axis `json:"asked,omitempty"`
}

// An added is a round that has its place in the plan.
type added struct {
	Round
	// firstCandidate is the number of the first that was asked, and entries has each one's index in Plan.Entries.
	firstTrial, firstCandidate int
	entries                    []int
	seeds                      []string
	confirms                   bool
}

func (r *added) asked() int {
	if r.Asked == nil {
		return 0
	}
	return r.Asked.Len()
}

func (r *added) candidate(i int) int {
	if r.Asked == nil {
		return r.Promoted[i]
	}
	return r.firstCandidate + i
}

// place returns a candidate's position in the round, if it is there.
func (r *added) place(candidate int) (int, bool) {
	if r.Asked == nil {
		return slices.BinarySearch(r.Promoted, candidate)
	}
	return candidate - r.firstCandidate, candidate >= r.firstCandidate && candidate < r.firstCandidate+r.asked()
}

func (p *Plan) trialsEachIn(r *added) int { return p.Scenarios() * max(len(r.seeds), 1) }

// Rounds returns the number of rounds so far. The plan itself is the first, unless it is driven.
func (p *Plan) Rounds() int { return p.number(len(p.rounds)) }

// number returns that of the round p.rounds[i]. The plan's own is at -1.
func (p *Plan) number(i int) int {
	if p.IsDriven() {
		return max(i, 0)
	}
	return i + 1
}

// Confirmed reports whether the round that confirms the finalists has been added. No other can follow it.
func (p *Plan) Confirmed() bool { return len(p.rounds) > 0 && p.rounds[len(p.rounds)-1].confirms }

// Promotes returns how many candidates the plan's own rule takes into the next round, or 0 if it has no more rounds.
func (p *Plan) Promotes() int {
	switch {
	case p.Search == nil || p.Confirmed():
		return 0
	case p.Rounds() < len(p.Search.Halving):
		return p.Search.Halving[p.Rounds()].Candidates
	}
	return p.Search.Confirm.Top
}

// AddRound appends a round. It checks the round's form, and not that the best were promoted. The plan keeps r.
func (p *Plan) AddRound(r Round) error {
	next := added{Round: r, firstTrial: p.AllTrials(), firstCandidate: p.Candidates(), seeds: p.Seeds}
	var points map[string]int
	var err error
	if r.Asked != nil {
		points, err = p.checkAsked(&next)
	} else {
		err = p.checkPromoted(&next)
	}
	if err != nil {
		return err
	}
	if len(r.Promoted)+next.asked() > (MaxTrials-next.firstTrial)/p.trialsEachIn(&next) {
		return fmt.Errorf("the study would have more than %d trials", MaxTrials)
	}
	if p.rounds = append(p.rounds, next); p.asked == nil {
		p.asked = map[string]int{}
	}
	maps.Copy(p.asked, points)
	return nil
}

func (p *Plan) checkPromoted(r *added) error {
	if len(r.Promoted) == 0 || len(r.Promoted) > p.Promotes() {
		return fmt.Errorf("the round promotes %d candidates, and the plan allows %d", len(r.Promoted), p.Promotes())
	}
	previous := -1
	for _, candidate := range r.Promoted {
		if candidate <= previous || candidate >= p.Candidates() {
			return errors.New("the promoted candidates are out of order, or not the plan's")
		}
		previous = candidate
	}
	if rungs, n := p.Search.Halving, p.Rounds(); n < len(rungs) {
		r.seeds = p.Seeds[rungs[n-1].Seeds:rungs[n].Seeds]
	} else {
		r.seeds, r.confirms = p.Search.Confirm.Seeds, true
	}
	return nil
}

// checkAsked returns the new candidates by their points.
func (p *Plan) checkAsked(r *added) (map[string]int, error) {
	if !p.IsDriven() || p.Confirmed() || r.Promoted != nil {
		return nil, errors.New("the study takes no new candidates")
	}
	if err := r.Asked.check(); err != nil {
		return nil, err
	}
	names := map[string]bool{"seed": len(p.Seeds)+len(p.Search.Confirm.Seeds) > 0}
	for _, axis := range append([]Axis{*r.Asked}, p.ScenarioAxes...) {
		for _, column := range axis.Columns {
			if names[column.Name] {
				return nil, fmt.Errorf("the name %.40q is used twice", column.Name)
			}
			names[column.Name] = true
		}
	}
	points := make(map[string]int, r.asked())
	for row := range r.asked() {
		params := appendPoint(nil, []Axis{*r.Asked}, row)
		point := params.point()
		if _, twice := points[point]; twice || p.Find(params) >= 0 {
			return nil, fmt.Errorf("the candidate %.200s has been asked before", params.JSON())
		}
		points[point] = r.firstCandidate + row
		if len(p.Entries) == 0 {
			continue
		}
		var name string
		column := r.Asked.Columns[0]
		_ = json.Unmarshal([]byte(column.Values[row]), &name) // anything but a string names no entry
		entry := slices.IndexFunc(p.Entries, func(e Entry) bool { return e.Name == name })
		if entry < 0 || column.Name != "name" {
			return nil, fmt.Errorf("the candidate %.200s names no file of the plan", params.JSON())
		}
		r.entries = append(r.entries, entry)
	}
	return points, nil
}

// point is the same for parameters that differ only in their order, or as 2 does from 2.0.
func (ps Params) point() string {
	return WholeAsIntegers(Params(slices.SortedFunc(slices.Values(ps), func(a, b Param) int { return cmp.Compare(a.Name, b.Name) })).JSON())
}

// Find returns the number of the candidate that was asked with these parameters, or -1.
func (p *Plan) Find(params Params) int {
	if candidate, ok := p.asked[params.point()]; ok {
		return candidate
	}
	return -1
}

// Ask returns the round that adds those of the candidates that are new, each once. Its Asked is nil if none is.
// Their names are put in one order, so that a point always makes the same request: the file's, those in first, the declared, and the rest.
func (p *Plan) Ask(candidates []Params, first ...string) Round {
	var fresh []Params
	seen, values := map[string]bool{}, map[string][]string{}
	for _, params := range candidates {
		if point := params.point(); !seen[point] && p.Find(params) < 0 {
			seen[point], fresh = true, append(fresh, params)
		}
	}
	for row, params := range fresh {
		for _, param := range params {
			if values[param.Name] == nil {
				values[param.Name] = make([]string, len(fresh))
			}
			values[param.Name][row] = param.Value
		}
	}
	if len(fresh) == 0 {
		return Round{}
	}
	var order []string
	if len(p.Entries) > 0 {
		order = append(order, "name")
	}
	order = append(order, first...)
	for _, d := range p.Search.Space {
		order = append(order, d.Path[0])
	}
	table := new(Axis)
	for _, name := range append(order, slices.Sorted(maps.Keys(values))...) {
		if column, given := values[name]; given {
			table.Columns = append(table.Columns, Column{Name: name, Values: column})
			delete(values, name)
		}
	}
	return Round{Asked: table}
}

// AskedAxis returns every candidate that has been asked, as one table without their files' names.
func (p *Plan) AskedAxis() (table Axis) {
	at := map[string]int{}
	for _, r := range p.rounds {
		if r.Asked == nil {
			continue
		}
		for _, column := range r.Asked.Columns[min(len(p.Entries), 1):] {
			if _, known := at[column.Name]; !known {
				at[column.Name], table.Columns = len(table.Columns), append(table.Columns, Column{column.Name, make([]string, p.Candidates())})
			}
			copy(table.Columns[at[column.Name]].Values[r.firstCandidate:], column.Values)
		}
	}
	return table
}

// addedAt returns the index in p.rounds of a trial's round, or -1 for the plan's own trials and the controls'.
func (p *Plan) addedAt(trial int) int {
	return sort.Search(len(p.rounds), func(i int) bool { return p.rounds[i].firstTrial > trial }) - 1
}

// askedIn returns the index in p.rounds of the round in which a driven study's candidate was asked.
func (p *Plan) askedIn(candidate int) int {
	return sort.Search(len(p.rounds), func(i int) bool { return p.rounds[i].firstCandidate > candidate }) - 1
}

// RoundOf returns the number of a trial's round. That of a control's is 0.
func (p *Plan) RoundOf(trial int) int { return p.number(p.addedAt(trial)) }

// A stint is a candidate's or a control's trials in one round, which have consecutive numbers.
type stint struct {
	round, first, trials int
	confirms             bool
}

// appendStints adds those of a candidate or control, in order. There is at least one.
func (p *Plan) appendStints(stints []stint, candidate int) []stint {
	if control := candidate - p.Candidates(); control >= 0 {
		return append(stints, stint{first: (p.gridCandidates() + control) * p.TrialsEach(), trials: p.TrialsEach()})
	}
	add := func(i int) {
		r := &p.rounds[i]
		if at, ok := r.place(candidate); ok {
			each := p.trialsEachIn(r)
			stints = append(stints, stint{p.number(i), r.firstTrial + at*each, each, r.confirms})
		}
	}
	if p.IsDriven() {
		if add(p.askedIn(candidate)); p.Confirmed() {
			add(len(p.rounds) - 1)
		}
		return stints
	}
	stints = append(stints, stint{first: candidate * p.TrialsEach(), trials: p.TrialsEach()})
	for i := range p.rounds {
		add(i)
	}
	return stints
}

// ranked returns the stints on which a candidate is ranked.
func ranked(stints []stint) []stint {
	if last := len(stints) - 1; stints[last].confirms {
		return stints[last:]
	}
	return stints
}

// TrialsOf yields the trials on which a candidate or control is ranked: a finalist's fresh ones, and all of any other.
func (p *Plan) TrialsOf(candidate int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, s := range ranked(p.appendStints(make([]stint, 0, 4), candidate)) {
			for trial := s.first; trial < s.first+s.trials; trial++ {
				if !yield(trial) {
					return
				}
			}
		}
	}
}

// A Reach is how far a candidate or control has come.
type Reach struct {
	// Round is the last that it took part in, and Promotions counts the rounds in which it had to earn a place.
	Round, Promotions int
	Finalist          bool
	// Trials counts those of [Plan.TrialsOf], and FirstTrial is the first of them.
	Trials, FirstTrial int
}

// Reach returns that of a candidate or control.
func (p *Plan) Reach(candidate int) Reach {
	stints := p.appendStints(make([]stint, 0, 4), candidate)
	last := stints[len(stints)-1]
	reach := Reach{Round: last.round, Promotions: len(stints) - 1, Finalist: last.confirms, FirstTrial: ranked(stints)[0].first}
	for _, s := range ranked(stints) {
		reach.Trials += s.trials
	}
	return reach
}
