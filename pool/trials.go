package pool

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxFaults is how often rooms may fault again on one trial before it is left for a resume.
// A fault that costs money, a worker or a long wait counts as costlyFault of them.
const maxFaults, costlyFault = 20, 4

// A backlog is the trials in progress, and the harness's position in the plan.
type backlog struct {
	open map[int]*openTrial
	// The trials from next up to end have yet to be opened. The controls come first.
	next, end    int
	pastControls bool
	// waitLists hold the trials that need another run, grouped by the rooms that could
	// make it. There are few groups, so finding a trial for a room is quick.
	waitLists []*waitList
	// turns counts the times that a trial has joined a list.
	turns int
	// triaged counts the mismatches that were run again.
	triaged int
	// overBudget is set when the last call of place skipped a paid room for lack of money.
	overBudget bool
}

// An openTrial is a trial in progress, at one of its stages.
type openTrial struct {
	index       int
	stage       record.Stage
	submissions submissions
	// last is the latest answer to it in this execution.
	last *record.Result
	// busy are the rooms that have a task for it, and faulted those that have faulted on it.
	busy, faulted grade.RoomSet
	faults        int
	// crashed are the rooms whose crashes on it will count against them, if it succeeds elsewhere.
	crashed grade.RoomSet
	// alone is set once a worker has died while running it.
	alone bool
	// triage is set once its mismatch is being looked into, and rerun holds the rooms yet to run it again.
	triage bool
	rerun  grade.RoomSet

	// turn orders the waiting trials, and is 0 for one that is not waiting.
	turn     int
	eligible eligibleRooms
}

// eligibleRooms are those that may make a trial's next run. The preferred ones have an engine that it has not met.
type eligibleRooms struct {
	stage              record.Stage
	allowed, preferred grade.RoomSet
}

// A waitList holds trials with the same eligible rooms, oldest first. A trial
// leaves by changing its turn, which makes its entry stale.
type waitList struct {
	eligible eligibleRooms
	entries  []waitEntry
}

type waitEntry struct {
	trial *openTrial
	turn  int
}

// first drops stale entries, and returns the trial that has waited longest, or nil.
func (l *waitList) first() *openTrial {
	for ; len(l.entries) > 0; l.entries = l.entries[1:] {
		if entry := l.entries[0]; entry.trial.turn == entry.turn {
			return entry.trial
		}
	}
	return nil
}

// addWaiting puts a trial on the list for its eligible rooms, unless it is there.
func (b *backlog) addWaiting(t *openTrial, eligible eligibleRooms) {
	if t.turn != 0 && t.eligible == eligible {
		return
	}
	at := slices.IndexFunc(b.waitLists, func(l *waitList) bool { return l.eligible == eligible })
	if at < 0 {
		b.waitLists = slices.DeleteFunc(b.waitLists, func(l *waitList) bool { return l.first() == nil })
		at, b.waitLists = len(b.waitLists), append(b.waitLists, &waitList{eligible: eligible})
	}
	b.turns++
	t.turn, t.eligible = b.turns, eligible
	b.waitLists[at].entries = append(b.waitLists[at].entries, waitEntry{t, t.turn})
}

// oldest returns the trial that has waited longest among those for which choose finds rooms.
func (b *backlog) oldest(choose func(eligibleRooms) grade.RoomSet) (oldest *openTrial, rooms grade.RoomSet) {
	for _, list := range b.waitLists {
		if chosen := choose(list.eligible); chosen != 0 {
			if t := list.first(); t != nil && (oldest == nil || t.turn < oldest.turn) {
				oldest, rooms = t, chosen
			}
		}
	}
	return oldest, rooms
}

// skipFinished moves past the trials that need nothing, and reports whether there is one to open.
func (h *harness) skipFinished() bool {
	for {
		for ; h.next < h.end; h.next++ {
			outcome := h.tally.Outcome(h.next)
			// The controls have had their turn, and are passed over among the others.
			if h.open[h.next] == nil && h.plan.IsControl(h.next) != h.pastControls && (outcome.Verdict == grade.Incomplete || outcome.Cause == grade.CauseUnknown) {
				return true
			}
		}
		// The other trials start only once every control has given its expected result.
		if h.pastControls || len(h.open) > 0 || h.tally.ControlCounts().Incomplete > 0 || len(h.tally.Surprises()) > 0 {
			return false
		}
		h.pastControls, h.next, h.end = true, 0, h.plan.AllTrials()
	}
}

// exhausted reports whether this execution has nothing left to try.
func (h *harness) exhausted() bool { return len(h.open) == 0 && !h.mustCarry() && !h.skipFinished() }

// trialAt returns a trial's state, opening it if need be.
func (h *harness) trialAt(trial int) *openTrial {
	if h.open[trial] == nil {
		h.open[trial] = &openTrial{index: trial, stage: record.StageProgram, submissions: h.submissions[trial]}
		delete(h.submissions, trial)
	}
	return h.open[trial]
}

// advance decides what a trial does next: wait for a room, wait for its running
// tasks, go to its next stage, go to triage, or close.
func (h *harness) advance(t *openTrial) {
	for {
		if rooms := h.roomsNeeded(t); rooms != 0 {
			h.addWaiting(t, h.eligibleAmong(t, rooms))
			return
		}
		if t.turn = 0; t.busy != 0 {
			return
		}
		switch outcome := h.tally.Outcome(t.index); {
		case outcome.Verdict == grade.Incomplete && outcome.Stage != t.stage:
			t.stage, t.faulted, t.crashed, t.faults, t.alone = outcome.Stage, 0, 0, 0, false
		case outcome.Verdict == grade.Disagreed && !t.triage && h.triaged < h.options.Triage &&
			// A resume keeps no submission for a trial that had agreed before a late answer came.
			// A checker that was given different ones has no difference of its own to explain.
			(outcome.Stage == record.StageProgram || len(t.submissions) == 1):
			t.stage, t.triage, t.faults = outcome.Stage, true, 0
			if t.rerun = h.tally.Triage(t.index, t.stage, h.suited(t)&^h.fleet.failing); t.rerun != 0 {
				h.triaged++
			}
		default:
			if outcome.Verdict == grade.Failed && h.options.Failed != nil {
				h.options.Failed(t.index, outcome, t.last)
			}
			h.restSuspect(outcome.Suspect)
			delete(h.open, t.index)
			return
		}
	}
}

// roomsNeeded returns the rooms from which the trial could use another run.
func (h *harness) roomsNeeded(t *openTrial) grade.RoomSet {
	switch {
	case t.faults >= maxFaults, t.alone && t.busy != 0, t.stage == record.StageChecker && len(t.submissions) == 0,
		h.tally.Declined(t.index) != 0 && h.tally.Outcome(t.index).Cause == grade.CauseUnsupported:
		return 0
	case t.triage:
		return t.rerun & h.suited(t) &^ h.fleet.failing &^ t.busy
	}
	return h.tally.Wanted(t.index, t.stage, t.busy)
}

// suited returns the usable rooms, less those without node if the trial's candidate is kept from them.
func (h *harness) suited(t *openTrial) grade.RoomSet {
	usable := h.fleet.usable[t.stage]
	if h.fleet.withNode == 0 || t.stage != record.StageProgram {
		return usable
	}
	if entry := h.plan.Entry(h.plan.CandidateOf(t.index)); entry != nil && entry.WantsNode {
		return usable & h.fleet.withNode
	}
	return usable
}

// eligibleAmong keeps the suited rooms. It leaves out those with the wrong key, suspects, and those that have faulted on the trial, if a healthy one remains.
func (h *harness) eligibleAmong(t *openTrial, rooms grade.RoomSet) eligibleRooms {
	allowed := rooms & h.suited(t)
	for _, doubtful := range []grade.RoomSet{h.badKeys(t), t.faulted, h.fleet.suspects} {
		if allowed&^doubtful&^h.fleet.failing != 0 {
			allowed &^= doubtful
		}
	}
	preferred := allowed &^ h.tally.SameEngine(t.stage, h.tally.Answered(t.index, t.stage)|t.busy)
	if preferred == 0 || t.triage || h.plan.Agree.Copies == plan.AllCopies {
		preferred = allowed
	}
	return eligibleRooms{stage: t.stage, allowed: allowed, preferred: preferred}
}

// anyPlaceable reports whether some room that is here could take a waiting trial.
func (b *backlog) anyPlaceable() bool {
	t, _ := b.oldest(func(e eligibleRooms) grade.RoomSet { return e.allowed })
	return t != nil
}
