package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
)

// checkRooms checks a bundle against the keys of -room-pub, and says what they prove of it.
func checkRooms(b *bundle.Bundle, keys Trust) (notes []string, err error) {
	if !keys.Given {
		if b.Countersigned == 0 {
			return nil, nil
		}
		note := "its rooms countersigned " + plain.Count(b.Countersigned, "run") + ", with keys that were not checked; pass them with -room-pub"
		if doubt := b.CheckRoomKeys(func(*record.PublicKey) bool { return true }); doubt != nil {
			note = "it is only partly countersigned, whatever the keys: " + doubt.Error()
		}
		return []string{note}, nil
	}
	if err := b.CheckRoomKeys(keys.has); err != nil {
		return nil, fmt.Errorf("-room-pub: %w", err)
	}
	notes = append(notes, "every run that counts is countersigned, and a trial's copies by different keys")
	if b.Plan.Agree.Draft() {
		notes[0] = "every run that counts is countersigned, but in a draft one room's key decides a trial"
	}
	unused := maps.Clone(keys.ids)
	for i, room := range b.Tally.Rooms() {
		switch name := plain.Line(room.Name, 80); {
		case b.Usage[i].Runs == 0:
		case keys.has(room.Key):
			notes = append(notes, fmt.Sprintf("the room %s by %s (%s)%s", name, keys.ids[room.Key.ID()], room.Key.ID().Short(), ifHarnessKey(room.Key, b.Key)))
			delete(unused, room.Key.ID())
		case b.Triaged > 0:
			notes = append(notes, "the room "+name+" has none of those keys, so what its triage says of a mismatch's cause is not proved")
		}
	}
	for _, whose := range slices.Sorted(maps.Values(unused)) {
		notes = append(notes, "warning: "+whose+" countersigned nothing, so its owner vouches for no run")
	}
	if lost := b.Tally.Counts().Disagreed + b.Tally.ControlCounts().Disagreed + b.Tally.Unsupported(); lost > 0 {
		notes = append(notes, plain.Count(lost, "trial")+" disagreed or could not run, which one dishonest room could bring about")
	}
	return notes, nil
}

func ifHarnessKey(room, harness *record.PublicKey) string {
	if room.Equal(harness) {
		return "; warning: that is the harness's own key, so this room is no second witness"
	}
	return ""
}

// checkReceiptRooms is [checkRooms] for one trial's runs. Without the plan it cannot tell an extra answer from a copy, and takes it for one.
func checkReceiptRooms(runs []*bundle.Run, keys Trust) error {
	counted := slices.DeleteFunc(slices.Clone(runs), func(run *bundle.Run) bool {
		return run.Purpose == record.Triage || run.Ending == "" && run.Unanswered != record.StatusDeclined
	})
	if len(counted) == 0 {
		return fmt.Errorf("no run of trial %d counts, so no room has countersigned anything", runs[0].Trial)
	}
	type stageKey struct {
		stage record.Stage
		key   record.Digest
	}
	roomOf := map[stageKey]string{}
	for _, run := range counted {
		if !keys.has(run.RoomKey) {
			return fmt.Errorf("the %s of trial %d, in the room %.80q, is not countersigned by any of the keys given", run.Stage, run.Trial, run.Room)
		}
		signed := stageKey{run.Stage, run.RoomKey.ID()}
		if other, seen := roomOf[signed]; seen && other != run.Room {
			return fmt.Errorf("the copies of the %s of trial %d, in the rooms %.80q and %.80q, are not countersigned by different keys", run.Stage, run.Trial, other, run.Room)
		}
		roomOf[signed] = run.Room
	}
	return nil
}
