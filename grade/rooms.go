package grade

import (
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A RoomSet is a set of a batch's rooms, by their index in [Tally.Rooms].
type RoomSet uint64

// Has reports whether the room is in the set.
func (s RoomSet) Has(room int) bool { return s&(1<<room) != 0 }

// With returns the set with the room added.
func (s RoomSet) With(room int) RoomSet { return s | 1<<room }

// Len returns the number of rooms in the set.
func (s RoomSet) Len() int { return bits.OnesCount64(uint64(s)) }

// All yields the rooms in order.
func (s RoomSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// A grouping holds, for each room, the rooms that share something with it, such as its engine.
type grouping []RoomSet

func groupBy[K comparable](rooms []record.Room, key func(*record.Room) K) grouping {
	groups := make(grouping, len(rooms))
	for i := range rooms {
		for j := range rooms {
			if key(&rooms[i]) == key(&rooms[j]) {
				groups[i] = groups[i].With(j)
			}
		}
	}
	return groups
}

// of returns every room that is in a group with one of the set.
func (g grouping) of(set RoomSet) RoomSet {
	var all RoomSet
	for room := range set.All() {
		all |= g[room]
	}
	return all
}

// count returns how many groups the set's rooms are in.
func (g grouping) count(set RoomSet) int {
	n := 0
	for ; set != 0; n++ {
		set &^= g[bits.TrailingZeros64(uint64(set))]
	}
	return n
}

// Rooms lists the rooms that have joined, in the order in which they did.
func (t *Tally) Rooms() []record.Room { return t.rooms }

// Names returns the names of the rooms in a set.
func (t *Tally) Names(set RoomSet) (names []string) {
	for i, room := range t.rooms {
		if set.Has(i) {
			names = append(names, room.Name)
		}
	}
	return names
}

// Room returns a room's index in [Tally.Rooms], or -1.
func (t *Tally) Room(name string) int {
	return slices.IndexFunc(t.rooms, func(room record.Room) bool { return room.Name == name })
}

// AddRoom adds a room, or updates the one of that name. A room's provider, tier
// and engines cannot change within a batch, since verdicts depend on them.
func (t *Tally) AddRoom(room record.Room) error {
	if at := t.Room(room.Name); at >= 0 {
		old := t.rooms[at]
		if old.Provider != room.Provider || old.Isolation != room.Isolation || !maps.Equal(old.Engines, room.Engines) {
			return fmt.Errorf("the batch already has a room %q with another provider, tier or engine; give this one a new name", room.Name)
		}
		if old.Network != room.Network && !t.firstScoring() {
			return fmt.Errorf("the batch already has a room %q with another setting of network; give this one a new name", room.Name)
		}
		if !old.Key.Equal(room.Key) {
			return fmt.Errorf("the batch already has a room %q that countersigns otherwise; give its workers the -key that they had, or give this one a new name", room.Name)
		}
		t.rooms[at] = room
		return nil
	}
	if len(t.rooms) == plan.MaxRooms {
		return fmt.Errorf("a batch can use at most %d rooms", plan.MaxRooms)
	}
	t.rooms = append(t.rooms, room)
	for i := range t.stages {
		s := &t.stages[i]
		if room.Lacks(t.plan.Needs(s.name)) == "" {
			s.qualified = s.qualified.With(len(t.rooms) - 1)
		}
		s.sameEngine = groupBy(t.rooms, func(r *record.Room) record.Engine { return r.Engines[s.language] })
		switch t.plan.Agree.DifferBy {
		case plan.ByEngine:
			s.sameCopy = s.sameEngine
		case plan.ByProvider:
			s.sameCopy = groupBy(t.rooms, func(r *record.Room) string { return r.Provider })
		case plan.ByRoom:
			s.sameCopy = groupBy(t.rooms, func(r *record.Room) string { return r.Name })
		}
	}
	return nil
}

// Copies returns how many copies of a stage the rooms can give under the pairing rule.
func (t *Tally) Copies(stage record.Stage, rooms RoomSet) int {
	return t.stage(stage).sameCopy.count(rooms)
}

// SameEngine returns the rooms that run a stage on an engine of one of the given rooms.
func (t *Tally) SameEngine(stage record.Stage, rooms RoomSet) RoomSet {
	return t.stage(stage).sameEngine.of(rooms)
}

// Roster returns the rooms that must each answer a stage under copies: all.
// It is empty until it has been fixed.
func (t *Tally) Roster(stage record.Stage) RoomSet { return t.stage(stage).roster }

// FixRoster sets a stage's roster, once.
func (t *Tally) FixRoster(stage record.Stage, rooms RoomSet) error {
	s := t.stage(stage)
	switch {
	case t.plan.Agree.Copies != plan.AllCopies || s.roster != 0:
		return fmt.Errorf("the %s stage's rooms cannot be fixed here", stage)
	case s.sameCopy.count(rooms) < 2:
		return fmt.Errorf("the %s stage has fewer than two rooms that differ by %s", stage, t.plan.Agree.DifferBy)
	}
	s.roster = rooms
	return nil
}
