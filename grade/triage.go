package grade

import "github.com/fanseal/fanseal/record"

// A mismatch records which rooms gave which answer to a stage whose copies differ.
// All failures count as one answer, the zero digest.
type mismatch struct {
	gave map[record.Digest]RoomSet
	// graded are the rooms whose copies count. seen also has those that ran only
	// for triage. twice are those that answered more than once.
	graded, seen, twice RoomSet
}

// newMismatch starts from the copies before the mismatch, which were all alike.
func newMismatch(before *copies) *mismatch {
	return &mismatch{
		gave:   map[record.Digest]RoomSet{before.output: before.answered},
		graded: before.answered, seen: before.answered,
	}
}

func (m *mismatch) observe(a Attempt, answer record.Digest) {
	if m == nil || a.Ending == "" {
		return
	}
	m.gave[answer] = m.gave[answer].With(a.Room)
	if m.seen.Has(a.Room) {
		m.twice = m.twice.With(a.Room)
	}
	m.seen = m.seen.With(a.Room)
	if a.Purpose != record.Triage {
		m.graded = m.graded.With(a.Room)
	}
}

// unstable returns the rooms that gave more than one answer.
func (m *mismatch) unstable() RoomSet {
	var once, more RoomSet
	for _, rooms := range m.gave {
		more |= once & rooms
		once |= rooms
	}
	return more
}

// alike reports whether the rooms all gave one answer.
func (m *mismatch) alike(rooms RoomSet) bool {
	answers := 0
	for _, gave := range m.gave {
		if gave&rooms != 0 {
			answers++
		}
	}
	return answers <= 1
}

// outlier returns the one room that differs from two or more others that agree, or -1.
func (m *mismatch) outlier(among RoomSet) int {
	for room := range among.All() {
		if rest := among &^ RoomSet(0).With(room); rest.Len() >= 2 && m.alike(rest) {
			return room
		}
	}
	return -1
}

// onlyWorking reports whether every other room failed.
func (m *mismatch) onlyWorking(room int) bool {
	return m.seen&^m.gave[record.Digest{}] == RoomSet(0).With(room)
}

func (c *copies) hitLimit() bool { return !c.differ && c.failures&^limitFailures == 0 }

// explain gives the cause of a mismatch, and the room to suspect.
func (t *Tally) explain(trial int, s *stage) (Cause, string) {
	m := s.mismatches[trial]
	switch {
	case s.at(trial).hitLimit():
		return CauseLimit, ""
	case m.unstable() != 0:
		return CauseNondeterministic, ""
	case m.graded&^m.twice != 0:
		return CauseUnknown, ""
	}
	for room := range m.seen.All() {
		sameEngine := s.sameEngine[room] & m.seen
		if m.alike(sameEngine) {
			continue
		}
		for _, among := range []RoomSet{sameEngine, m.seen} {
			if suspect := m.outlier(among); suspect >= 0 && (t.firstScoring() || !m.onlyWorking(suspect)) {
				return CauseRoom, t.rooms[suspect].Name
			}
		}
		return CauseRoom, ""
	}
	return CauseEngine, ""
}

// Triage returns the usable rooms in which a stage should run again to explain its
// mismatch. They are each room that gave a copy, and a second room for each of
// their engines. If there is no such second room, any other room is added.
func (t *Tally) Triage(trial int, name record.Stage, usable RoomSet) RoomSet {
	s := t.stage(name)
	m := s.mismatches[trial]
	if m == nil || s.at(trial).hitLimit() || m.unstable() != 0 {
		return 0
	}
	wanted := m.graded &^ m.twice & usable
	asked := m.seen
	addOneOf := func(rooms RoomSet) {
		for room := range (rooms & usable &^ asked).All() {
			wanted, asked = wanted.With(room), asked.With(room)
			return
		}
	}
	for room := range m.graded.All() {
		if (s.sameEngine[room] & asked).Len() == 1 {
			addOneOf(s.sameEngine[room])
		}
	}
	if asked == m.graded {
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
		for trial := range t.plan.Graded {
			answered, m := s.at(trial).answered, s.mismatches[trial]
			for a := range answered.All() {
				for b := range (answered &^ RoomSet(0).With(a)).All() {
					matrix[a][b].Shared++
					if m == nil || m.alike(RoomSet(0).With(a).With(b)) {
						matrix[a][b].Same++
					}
				}
			}
		}
	}
	return matrix
}
