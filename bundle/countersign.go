package bundle

import (
	"errors"
	"fmt"
	"sort"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A room whose line has a key countersigns all that it says of a run. These rules hold each
// signature to that key. Whether the key is the room's real one is for [Bundle.CheckRoomKeys].

// ConditionsOf returns those under which a plan has a room run a stage of a trial.
func ConditionsOf(p *plan.Plan, room *record.Room, trial int, stage record.Stage, purpose record.Purpose) record.Conditions {
	needs := p.Needs(stage)
	c := record.Conditions{
		Language: needs.Language, Image: needs.Image, Network: room.Network,
		TimeMS: p.TimeLimitOf(trial, stage).Milliseconds(), MemoryBytes: p.Limits.MemoryBytes, OutputBytes: p.Limits.OutputBytes,
	}
	switch {
	case p.IsSession(stage):
		c.Workdir = p.Task.Workdir
	// Triage shares nothing, so that it shows when an earlier run was the cause of a mismatch.
	case p.Task == nil && purpose != record.Triage:
		entry := p.Entry(p.CandidateOf(trial))
		c.Shared, c.WantsNode = p.Fresh == plan.FreshProgram, entry != nil && entry.WantsNode && stage == record.StageProgram
	}
	if p.Suite != nil && p.Task == nil && stage == record.StageProgram {
		c.DeclineCode = p.Suite.DeclineCode
	}
	return c
}

// fixesTrials reports whether a line of this type is the basis of the trials that follow.
func fixesTrials(kind lineType) bool {
	return kind == typePlan || kind == typeTimestamp || kind == typeRound
}

// basisOf returns the digest of the line that fixed a trial. A writer has it only once that line is stored.
func (b *Bundle) basisOf(trial int) record.Digest {
	at := sort.SearchInts(b.basisFrom, trial+1) - 1
	if at >= len(b.bases) {
		return record.Digest{}
	}
	return b.bases[at]
}

// Basis returns the digest of the line that fixed a trial, which its rooms countersign. It is zero until that line is stored.
func (w *Writer) Basis(trial int) record.Digest {
	if len(w.bases) < len(w.basisFrom) {
		w.bases = w.out.storedBases()
	}
	return w.basisOf(trial)
}

// A roomsWord is what is needed, beside a run, to check its countersignature.
type roomsWord struct {
	key   *record.PublicKey
	basis record.Digest
	under record.Conditions
}

// holds reports whether the room signed the run. A reused run was signed in its first place.
func (w *roomsWord) holds(run *Run) bool {
	receipt := &run.Receipt
	if run.original != nil {
		receipt = run.original.receipt
	}
	return receipt.Countersigned(w.key, w.basis, w.under, run.RoomSig)
}

// wordOn returns nil unless the run has its room's signature, under the conditions that this plan sets.
func (b *Bundle) wordOn(run *Run, room *record.Room) *roomsWord {
	word := &roomsWord{room.Key, b.basisOf(run.Trial), ConditionsOf(b.Plan, room, run.Trial, run.Stage, run.Purpose)}
	if run.IsReused() {
		word.basis = run.original.basis
	}
	if word.holds(run) {
		return word
	}
	// A run need not have shared a sandbox because it could.
	if shared := word.under.Shared; shared {
		if word.under.Shared = false; word.holds(run) {
			return word
		}
	}
	return nil
}

// saysSomething reports whether the run is a room's answer, or one of the two silences that a verdict may rest on.
func (r *Run) saysSomething() bool { return r.Ending != "" || r.Unanswered == record.StatusDeclined }

func badCountersignature(format string, run *Run) error {
	return &AnswerError{"its countersignature is missing or wrong", fmt.Sprintf(format, run.Trial, run.Room)}
}

func (b *Bundle) checkCountersignature(run *Run, trusted bool) error {
	at := b.Tally.Room(run.Room)
	if at < 0 {
		return nil // checkRoom refuses it
	}
	room := &b.Tally.Rooms()[at]
	switch {
	case run.RoomSig.IsZero() && room.Key != nil && run.saysSomething():
		return badCountersignature("the run of trial %d lacks the countersignature of the room %.80q", run)
	case run.RoomSig.IsZero():
	// A room signs a cancelled call only to say that its session ran out of time.
	case room.Key == nil, run.Asked != nil, !run.saysSomething() && (run.Unanswered != record.StatusCancelled || run.Session.IsZero()):
		return badCountersignature("the run of trial %d in the room %.80q can have no countersignature", run)
	case !trusted && b.wordOn(run, room) == nil:
		return badCountersignature("the countersignature on trial %d is not the one that the room %.80q gave this run", run)
	}
	return nil
}

// A signedCrash is one that a room has countersigned. Crashes add up, so each may be shown only once.
type signedCrash struct {
	trial int
	sig   record.Countersignature
}

func (b *Bundle) checkCrashedOnce(run *Run) error {
	if run.Ending == record.EndCrash && b.signedCrashes[signedCrash{run.Trial, run.RoomSig}] {
		return badCountersignature("a crash of trial %d in the room %.80q is there twice", run)
	}
	return nil
}

func (b *Bundle) countCountersigned(run *Run) {
	if run.RoomSig.IsZero() {
		return
	}
	if b.Countersigned++; run.Ending == record.EndCrash {
		b.signedCrashes[signedCrash{run.Trial, run.RoomSig}] = true
	}
}

// checkExpiry checks that the room itself said that a session ran out of time.
func (b *Bundle) checkExpiry(s *session) error {
	if b.Tally.Rooms()[s.room].Key != nil && (s.last.Unanswered != record.StatusCancelled || s.last.RoomSig.IsZero()) {
		return errors.New("the close says that the session expired, and its room has not countersigned that")
	}
	return nil
}
