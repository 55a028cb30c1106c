package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

type countedRun struct {
	room int
	trialStage
}

// A handling says that a key's room made a submission, or checked one.
type handling struct {
	key     *record.PublicKey
	stage   record.Stage
	request record.Digest
}

// noteCounted remembers what [Bundle.CheckRoomKeys] needs of a run or session that a verdict rests on.
func (b *Bundle) noteCounted(s *session, checks record.Digest) {
	run, key := s.last, b.Tally.Rooms()[s.room].Key
	if !slices.ContainsFunc(b.firstCounted, func(first countedRun) bool { return first.room == s.room }) {
		b.firstCounted = append(b.firstCounted, countedRun{s.room, trialStage{run.Trial, run.Stage}})
	}
	// A checker's crash is no judgement, until there have been enough to count as a copy.
	if key != nil && b.Plan.Agree.Compare == plan.CompareMetrics && !checks.IsZero() && b.Tally.Answered(run.Trial, run.Stage).Has(s.room) {
		b.handled[run.Trial] = append(b.handled[run.Trial], handling{key, run.Stage, checks})
	}
}

// CheckRoomKeys checks that no verdict rests on the harness's word, nor on one room's where the plan asks for more:
// each run that counts was countersigned by a key that the reader trusts, and a stage's copies by different keys.
func (b *Bundle) CheckRoomKeys(trusts func(*record.PublicKey) bool) error {
	switch {
	case b.Format() == 1:
		return errors.New("a format 1 bundle cannot hold countersignatures")
	case b.Plan.Mode == plan.ModeLive:
		return errors.New("live sessions are not countersigned")
	case len(b.firstCounted) == 0:
		return errors.New("no run counts, so no room has countersigned anything")
	}
	for _, first := range b.firstCounted {
		room := &b.Tally.Rooms()[first.room]
		run := fmt.Sprintf("the %s of trial %d, in the room %.80q,", first.stage, first.trial, room.Name)
		if room.Key == nil {
			return fmt.Errorf("%s is not countersigned", run)
		}
		if !trusts(room.Key) {
			return fmt.Errorf("%s is countersigned by the key %s, which is none of those given", run, room.Key.ID())
		}
	}
	stages := b.Plan.Stages()
	for trial := range b.Plan.AllTrials() {
		for _, stage := range stages {
			if err := b.checkKeysDiffer(trial, stage); err != nil {
				return err
			}
		}
		if err := b.checkOwnSubmissions(trial); err != nil {
			return err
		}
	}
	return nil
}

// keysWanted returns how many different keys these copies need. An extra answer needs none of its own.
func (b *Bundle) keysWanted(copies grade.RoomSet) int {
	return min(copies.Len(), cmp.Or(b.Plan.Agree.Copies, plan.MaxRooms))
}

func (b *Bundle) checkKeysDiffer(trial int, stage record.Stage) error {
	copies, rooms := b.Tally.Answered(trial, stage), b.Tally.Rooms()
	var keys []record.Digest
	var names []string
	for room := range copies.All() {
		// A room whose first counted run is a crash or a decline has been checked too, so each has a key.
		if id := rooms[room].Key.ID(); !slices.Contains(keys, id) {
			keys = append(keys, id)
		}
		names = append(names, rooms[room].Name)
	}
	if len(keys) < b.keysWanted(copies) {
		return fmt.Errorf("the copies of the %s of trial %d, in the rooms %.200q, are not countersigned by different keys", stage, trial, strings.Join(names, ", "))
	}
	return nil
}

// checkOwnSubmissions closes a gap in compare: metrics, under which copies may submit different things. If two rooms
// check each other's, a dishonest one can submit what no program made, and say that the honest submission scores as well.
func (b *Bundle) checkOwnSubmissions(trial int) error {
	all := b.handled[trial]
	if !slices.ContainsFunc(all, func(h handling) bool { return h.request != all[0].request }) {
		return nil
	}
	own := map[record.Digest]bool{}
	for _, made := range all {
		if made.stage == record.StageProgram && slices.ContainsFunc(all, func(h handling) bool {
			return h.stage == record.StageChecker && h.request == made.request && h.key.ID() == made.key.ID()
		}) {
			own[made.key.ID()] = true
		}
	}
	if outcome := b.Tally.Outcome(trial); outcome.Stage == record.StageChecker && outcome.Verdict != grade.Incomplete &&
		len(own) < b.keysWanted(b.Tally.Answered(trial, record.StageProgram)) {
		return fmt.Errorf("the copies of trial %d submitted different things, and not each was checked under the key that submitted it", trial)
	}
	return nil
}
