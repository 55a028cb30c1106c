package grade

import (
	"github.com/fanseal/fanseal/record"
)

// A split is the evidence about one mismatch: which rooms gave which answer.
// Every failure is the same answer, the zero digest.
type split struct {
	gave map[record.Digest]RoomSet
	// graded are the rooms whose copies count; seen adds those that triage
	// brought in; twice are those that answered more than once.
	graded, seen, twice RoomSet
}

// newSplit starts from the copies before the mismatch, which were all alike.
func newSplit(before *copies) *split {
	return &split{
		gave:   map[record.Digest]RoomSet{before.output: before.answered},
		graded: before.answered, seen: before.answered,
	}
}

func (s *split) observe(a Attempt) {
	if s == nil || a.Ending == "" {
		return
	}
	var answer record.Digest
	if a.Ending == record.EndOK {
		answer = a.Result.Compared()
	}
	s.gave[answer] = s.gave[answer].With(a.Room)
	if s.seen.Has(a.Room) {
		s.twice = s.twice.With(a.Room)
	}
	s.seen = s.seen.With(a.Room)
	if a.Purpose != record.Triage {
		s.graded = s.graded.With(a.Room)
	}
}

// unstable returns the rooms that gave more than one answer.
func (s *split) unstable() RoomSet {
	var once, more RoomSet
	for _, rooms := range s.gave {
		more |= once & rooms
		once |= rooms
	}
	return more
}

// alike reports whether the rooms all gave one answer.
func (s *split) alike(rooms RoomSet) bool {
	answers := 0
	for _, gave := range s.gave {
		if gave&rooms != 0 {
			answers++
		}
	}
	return answers <= 1
}

// outlier returns the room without which two or more others agree, or -1.
func (s *split) outlier(among RoomSet) int {
	for room := range among.All() {
		if rest := among &^ RoomSet(0).With(room); rest.Len() >= 2 && s.alike(rest) {
			return room
		}
	}
	return -1
}

func (c *copies) hitLimit() bool { return !c.differ && c.failures&^limitFailures == 0 }

// explain gives the cause of a mismatch, and the room to suspect.
func (t *Tally) explain(trial int, s *stage) (Cause, string) {
	evidence := s.splits[trial]
	switch {
	case s.at(trial).hitLimit():
		return CauseLimit, ""
	case evidence.unstable() != 0:
		return CauseNondeterministic, ""
	case evidence.graded&^evidence.twice != 0:
		return CauseUnknown, ""
	}
	for room := range evidence.seen.All() {
		family := s.sameEngine[room] & evidence.seen
		if evidence.alike(family) {
			continue
		}
		for _, among := range []RoomSet{family, evidence.seen} {
			if suspect := evidence.outlier(among); suspect >= 0 {
				return CauseRoom, t.rooms[suspect].Name
			}
		}
		return CauseRoom, ""
	}
	return CauseEngine, ""
}

// Triage returns the rooms in which a stage should run again to explain its
// mismatch: each room that gave a copy, a second room of each of their engines,
// and failing that any third. Only usable rooms are chosen.
func (t *Tally) Triage(trial int, name record.Stage, usable RoomSet) RoomSet {
	s := t.stage(name)
	evidence := s.splits[trial]
	if evidence == nil || s.at(trial).hitLimit() || evidence.unstable() != 0 {
		return 0
	}
	wanted := evidence.graded &^ evidence.twice & usable
	witnesses := evidence.seen
	addOneOf := func(rooms RoomSet) {
		for room := range (rooms & usable &^ witnesses).All() {
			wanted, witnesses = wanted.With(room), witnesses.With(room)
			return
		}
	}
	for room := range evidence.graded.All() {
		if (s.sameEngine[room] & witnesses).Len() == 1 {
			addOneOf(s.sameEngine[room])
		}
	}
	if witnesses == evidence.graded {
		addOneOf(usable)
	}
	return wanted
}

// Agreement counts, for two rooms, the stages that both answered and those of
// them on which they gave the same answer. Two failures are the same answer.
type Agreement struct{ Shared, Same int }

// Agreements returns the agreement of every pair of rooms, without controls and triage.
func (t *Tally) Agreements() [][]Agreement {
	matrix := make([][]Agreement, len(t.rooms))
	for i := range matrix {
		matrix[i] = make([]Agreement, len(t.rooms))
	}
	for i := range t.stages {
		s := &t.stages[i]
		for trial := range t.trials {
			answered, evidence := s.at(trial).answered, s.splits[trial]
			for a := range answered.All() {
				for b := range (answered &^ RoomSet(0).With(a)).All() {
					matrix[a][b].Shared++
					if evidence == nil || evidence.alike(RoomSet(0).With(a).With(b)) {
						matrix[a][b].Same++
					}
				}
			}
		}
	}
	return matrix
}
