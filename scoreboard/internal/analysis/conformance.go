package analysis

import (
	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// TestsRooms reports whether the plan is a suite with no entrants.
func TestsRooms(p *plan.Plan) bool { return p.Suite != nil && len(p.Suite.Entrants) == 0 }

// A RoomResult is what became of a trial in one room.
type RoomResult string

// The results. A room that has none was not asked, or has not answered yet.
const (
	Passed   RoomResult = "passed"
	Failed   RoomResult = "failed"
	Declined RoomResult = "declined"
)

// Results counts them. The JSON export writes it as it is.
type Results struct {
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
	Declined int `json:"declined"`
}

// All adds them up.
func (r Results) All() int { return r.Passed + r.Failed + r.Declined }

// Add counts one.
func (r *Results) Add(result RoomResult) {
	switch result {
	case Passed:
		r.Passed++
	case Failed:
		r.Failed++
	case Declined:
		r.Declined++
	}
}

// Conformance is each room's own result in each trial of a suite that tests the rooms.
type Conformance struct {
	bundle *bundle.Bundle
	// Rooms are those that can take the first stage, by their index in the tally's.
	Rooms []int
	// good and bad have, by trial, the rooms that ended a copy so. A room in both has failed.
	good, bad []grade.RoomSet
}

func newConformance(b *bundle.Bundle) *Conformance {
	c := &Conformance{bundle: b, good: make([]grade.RoomSet, b.Trials()), bad: make([]grade.RoomSet, b.Trials())}
	for i, room := range b.Tally.Rooms() {
		if room.Lacks(b.Plan.Needs(record.StageProgram)) == "" {
			c.Rooms = append(c.Rooms, i)
		}
	}
	return c
}

// add takes a run. A crash counts only if the tally says that the room has answered.
func (c *Conformance) add(run *bundle.Run) {
	p, tally := c.bundle.Plan, c.bundle.Tally
	if run.Stage != record.StageProgram || run.Purpose == record.Triage || run.Answer == nil || !IsLastCall(p, run) {
		return
	}
	sets := c.bad
	if p.Checker == nil && passes(p, run) || p.Checker != nil && Passes(tally.Outcome(run.Trial)) {
		sets = c.good
	}
	sets[run.Trial] = sets[run.Trial].With(tally.Room(run.Room))
}

// Of returns a trial's result in a room, or "". What the plan says that no room can run is declined in all.
func (c *Conformance) Of(trial, room int) RoomResult {
	b := c.bundle
	switch {
	case b.Plan.Problem(trial).Unsupported != "" || b.Tally.Declined(trial).Has(room):
		return Declined
	case !b.Tally.Answered(trial, record.StageProgram).Has(room):
		return ""
	case (c.good[trial] &^ c.bad[trial]).Has(room):
		return Passed
	}
	return Failed
}

// Total counts a room's results.
func (c *Conformance) Total(room int) (total Results) {
	for trial := range c.good {
		total.Add(c.Of(trial, room))
	}
	return total
}
