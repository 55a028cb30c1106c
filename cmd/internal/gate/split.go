package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// An answer is what one room made of a trial that disagreed.
type answer struct {
	room   string
	engine record.Engine
	// output means nothing if the room varies, which is to give more than one. Its level is then the lowest.
	output record.Digest
	level  level
	varies bool
	// graded is false for a room that ran only for triage.
	graded, repeated bool
}

func (a answer) agrees(b answer) bool {
	return a.room == b.room || !a.varies && !b.varies && a.output == b.output
}

// A split is a mismatch, room by room.
type split struct {
	stage   record.Stage
	answers []answer
}

// A side is the rooms that agree with each other.
type side []answer

// sides returns the sides, best first.
func (s split) sides() (sides []side) {
	for _, a := range s.answers {
		if at := slices.IndexFunc(sides, func(others side) bool { return a.agrees(others[0]) }); at >= 0 {
			sides[at] = append(sides[at], a)
		} else {
			sides = append(sides, side{a})
		}
	}
	slices.SortStableFunc(sides, compareSides)
	return sides
}

// compareSides puts the higher level first, and then the majority.
func compareSides(a, b side) int {
	return cmp.Or(cmp.Compare(b[0].level, a[0].level), cmp.Compare(len(b), len(a)))
}

func (s side) rooms() (names []string) {
	for _, a := range s {
		names = append(names, a.room)
	}
	return names
}

func (s split) String() string {
	var texts []string
	for _, rooms := range s.sides() {
		remark := map[level]string{failing: " (failed)", unusable: " (bad output)", notPassing: " (did not pass)"}[rooms[0].level]
		if rooms[0].varies {
			remark = " (varied)"
		}
		texts = append(texts, strings.Join(rooms.rooms(), ", ")+remark)
	}
	return strings.Join(texts, " against ")
}

// apart names the rooms outside the best side. It is the least list for which confinedTo holds.
func (s split) apart() (names []string) {
	for i, rooms := range s.sides() {
		if i > 0 || rooms[0].varies {
			names = append(names, rooms.rooms()...)
		}
	}
	return names
}

// confinedTo reports whether all the other rooms gave one answer, which none of these bettered.
func (s split) confinedTo(rooms []string) bool {
	others := slices.DeleteFunc(slices.Clone(s.answers), func(a answer) bool { return slices.Contains(rooms, a.room) })
	return !slices.ContainsFunc(others, func(a answer) bool {
		return a.varies || !a.agrees(others[0]) || a.level < s.sides()[0][0].level
	})
}

// beyond says how a split is worse than the baseline's, or returns "". isNew tells the rooms that the baseline lacks.
func (s split) beyond(was split, isNew func(room string) bool) string {
	if s.stage != was.stage {
		return fmt.Sprintf("it was the %s that disagreed", was.stage)
	}
	type change struct{ was, now answer }
	var changes []change
	for _, now := range s.answers {
		before, found := was.expected(now, isNew(now.room))
		switch {
		case !now.graded && (!found || before.room != now.room):
			// Which mismatches get triage is a matter of chance.
			continue
		case !found:
			return now.room + " had no part in it"
		case now.level < before.level:
			return now.room + " does worse"
		case now.varies && before.repeated && !before.varies:
			return now.room + " no longer repeats its answer"
		}
		for _, other := range changes {
			// Rooms that failed alike never agreed on an answer, and one that rises may leave the others.
			if !before.varies && before.agrees(other.was) && before.level > failing && now.level == other.now.level && !now.agrees(other.now) {
				return fmt.Sprintf("%s now differs from %s", now.room, other.now.room)
			}
		}
		changes = append(changes, change{before, now})
	}
	return ""
}

// expected returns the answer that a room must live up to: its own, or else that of
// the rooms with its engine, or else the best. A new room may not join a losing side.
func (s split) expected(now answer, isNew bool) (answer, bool) {
	if at := slices.IndexFunc(s.answers, func(a answer) bool { return a.room == now.room }); at >= 0 {
		return s.answers[at], true
	}
	sides := s.sides()
	ofEngine := slices.DeleteFunc(slices.Clone(sides), func(rooms side) bool {
		return !slices.ContainsFunc(rooms, func(a answer) bool { return a.engine == now.engine })
	})
	if len(ofEngine) == 1 && (!isNew || compareSides(ofEngine[0], sides[0]) == 0) {
		return ofEngine[0][0], true
	}
	return sides[0][0], len(sides) == 1 || sides[0][0].varies || compareSides(sides[0], sides[1]) < 0
}
