package pool

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxFaults is how many repeated room faults a trial meets before it is left for a resume.
const maxFaults = 5

// A backlog is the trials that are being worked on, and the place of the next in the plan.
type backlog struct {
	open map[int]*work
	// The trials from next up to end have yet to be looked at. The controls come first.
	next, end    int
	pastControls bool
	// lines hold the work that wants a copy, by the rooms that could give it.
	// There are few kinds of want, so finding work for a room takes no search.
	lines   []*waitingLine
	tickets int
	triaged int
	// overBudget is set when the last round passed over a paid room for lack of money.
	overBudget bool
}

func newBacklog(p *plan.Plan, triaged int) backlog {
	return backlog{open: map[int]*work{}, next: p.Trials(), end: p.AllTrials(), triaged: triaged}
}

// A work is one open trial, at one of its stages.
type work struct {
	trial      int
	stage      record.Stage
	submission string
	// busy are the rooms that have a copy out, and faulted those that have let it down.
	busy, faulted grade.RoomSet
	faults        int
	// alone is set once a worker has died with this trial in hand.
	alone bool
	// triage is set once the mismatch has been looked at, and rerun holds the rooms yet to run it again.
	triage bool
	rerun  grade.RoomSet

	// ticket is its place in the line for want, or 0. An entry with another ticket is stale.
	ticket int
	want   want
}

// A want says which rooms may take the next copy, and which of them are on another engine.
type want struct {
	stage              record.Stage
	allowed, preferred grade.RoomSet
}

type waitingLine struct {
	want
	entries []lineEntry
}

type lineEntry struct {
	work   *work
	ticket int
}

// first returns the work that has waited longest, or nil.
func (l *waitingLine) first() *work {
	for ; len(l.entries) > 0; l.entries = l.entries[1:] {
		if entry := l.entries[0]; entry.work.ticket == entry.ticket {
			return entry.work
		}
	}
	return nil
}

func (b *backlog) enqueue(w *work, wanted want) {
	if w.ticket != 0 && w.want == wanted {
		return
	}
	at := slices.IndexFunc(b.lines, func(l *waitingLine) bool { return l.want == wanted })
	if at < 0 {
		b.lines = slices.DeleteFunc(b.lines, func(l *waitingLine) bool { return l.first() == nil })
		at, b.lines = len(b.lines), append(b.lines, &waitingLine{want: wanted})
	}
	b.tickets++
	w.ticket, w.want = b.tickets, wanted
	b.lines[at].entries = append(b.lines[at].entries, lineEntry{w, w.ticket})
}

// oldest returns the work that has waited longest among those for which choose finds rooms.
func (b *backlog) oldest(choose func(want) grade.RoomSet) (oldest *work, rooms grade.RoomSet) {
	for _, line := range b.lines {
		if chosen := choose(line.want); chosen != 0 {
			if w := line.first(); w != nil && (oldest == nil || w.ticket < oldest.ticket) {
				oldest, rooms = w, chosen
			}
		}
	}
	return oldest, rooms
}

// skipFinished moves past the trials that need nothing, and reports whether one is next.
func (h *harness) skipFinished() bool {
	for {
		for ; h.next < h.end; h.next++ {
			outcome := h.tally.Outcome(h.next)
			if h.open[h.next] == nil && (outcome.Verdict == grade.Incomplete || outcome.Cause == grade.CauseUnknown) {
				return true
			}
		}
		// The batch is not spent until the controls have behaved.
		if h.pastControls || len(h.open) > 0 || h.tally.ControlCounts().Incomplete > 0 || len(h.tally.Surprises()) > 0 {
			return false
		}
		h.pastControls, h.next, h.end = true, 0, h.plan.Trials()
	}
}

// exhausted reports whether this execution has nothing left to try.
func (h *harness) exhausted() bool { return len(h.open) == 0 && !h.skipFinished() }

// workOn returns a trial's work, opening it if need be.
func (h *harness) workOn(trial int) *work {
	if h.open[trial] == nil {
		h.open[trial] = &work{trial: trial, stage: record.StageProgram, submission: h.submissions[trial]}
		delete(h.submissions, trial)
	}
	return h.open[trial]
}

// advance finds what a trial needs next: a copy, an answer, its next stage, triage or nothing.
func (h *harness) advance(w *work) {
	for {
		if rooms := h.wanted(w); rooms != 0 {
			h.enqueue(w, h.narrow(w, rooms))
			return
		}
		if w.ticket = 0; w.busy != 0 {
			return
		}
		switch outcome := h.tally.Outcome(w.trial); {
		case outcome.Verdict == grade.Incomplete && outcome.Stage != w.stage:
			w.stage, w.faulted, w.faults, w.alone = outcome.Stage, 0, 0, false
		case outcome.Verdict == grade.Disagreed && !w.triage && h.triaged < h.options.Triage &&
			// A resume keeps no submission for a trial that had agreed before a late answer came.
			(outcome.Stage == record.StageProgram || w.submission != ""):
			w.stage, w.triage, w.faults = outcome.Stage, true, 0
			if w.rerun = h.tally.Triage(w.trial, w.stage, h.fleet.usable[w.stage]&^h.fleet.failing); w.rerun != 0 {
				h.triaged++
			}
		default:
			delete(h.open, w.trial)
			return
		}
	}
}

// wanted returns the rooms that could give the trial's next run.
func (h *harness) wanted(w *work) grade.RoomSet {
	switch {
	case w.faults >= maxFaults, w.alone && w.busy != 0:
		return 0
	case w.triage:
		return w.rerun & h.fleet.usable[w.stage] &^ h.fleet.failing &^ w.busy
	}
	return h.tally.Wanted(w.trial, w.stage, w.busy)
}

// narrow leaves out the rooms that have let the trial down, while a sound one remains.
func (h *harness) narrow(w *work, rooms grade.RoomSet) want {
	allowed := rooms & h.fleet.usable[w.stage]
	if allowed&^w.faulted&^h.fleet.failing != 0 {
		allowed &^= w.faulted
	}
	preferred := allowed &^ h.tally.SameEngine(w.stage, h.tally.Answered(w.trial, w.stage)|w.busy)
	if preferred == 0 || w.triage || h.plan.Agree.Copies == plan.AllCopies {
		preferred = allowed
	}
	return want{stage: w.stage, allowed: allowed, preferred: preferred}
}
