package pool

import (
	"errors"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// blame counts a fault against the room, and against the trial if that room has faulted
// on it before. That way broken rooms cannot use up a trial's tries before a healthy one gets it.
func (h *harness) blame(a *assignment, weight int, reason string) {
	if a.room.about.Paid() {
		weight = costlyFault
	}
	if a.trial.faulted.Has(a.room.index) {
		a.trial.faults += weight
	}
	a.trial.faulted = a.trial.faulted.With(a.room.index)
	h.countFault(a.room, reason)
}

func (h *harness) countFault(r *room, reason string) {
	wasFailing := r.failing()
	r.addFault(time.Now(), reason)
	h.lastFault = r.about.Name + ": " + reason
	if r.failing() && !wasFailing {
		h.notice("resting the room %s: %s", r.about.Name, reason)
	}
}

// onFailure decides what a failure means for the room, and stores a run if anything ran.
func (h *harness) onFailure(a *assignment, report *Report) error {
	f, r := report.Failure, a.room
	report.Expired = report.Expired && a.task.Workdir != ""
	status := record.StatusRoomFault
	switch {
	case report.Expired:
		status, f.Message = record.StatusCancelled, "the session's time limit was reached"
		a.trial.rerun &^= grade.RoomSet(0).With(r.index)
	case f.RoomDown:
		r.faultsInARow = max(r.faultsInARow, faultsBeforeRest-1)
		if f.Ran {
			h.blame(a, 1, f.Message)
		} else {
			h.countFault(r, f.Message)
		}
	case f.Kind == providers.Cancelled:
		status = record.StatusCancelled
		if !h.stopping {
			h.countFault(r, f.Message)
		}
	case f.Kind == providers.Crashed && a.task.NoRetest:
		// Nothing has shown that the room is sound, so the crash cannot count against the program.
		f.Ran, r.retests = true, true
		h.blame(a, 1, f.Message)
	case f.Kind == providers.Crashed:
		status, f.Ran = h.onCrash(a, f.Message), true
	case f.Kind == providers.Busy:
		r.restWhileFull(time.Now(), f.RetryAfterMS, f.Message)
	case f.Kind == providers.Declined && h.plan.Suite != nil && a.stage == record.StageProgram:
		status, f.Ran = record.StatusDeclined, true
		a.trial.rerun &^= grade.RoomSet(0).With(r.index)
	case f.Kind == providers.Refused || f.Kind == providers.Unusable:
		r.admitted = false
		h.withdraw(func(other *assignment) bool { return other.room == r && other != a })
		if err := h.sitOut(r.about, f.Message); err != nil {
			return err
		}
	default:
		h.blame(a, 1, f.Message)
	}

	var err error
	if f.Ran || a.calls > 0 || report.Expired {
		err = h.storeUnanswered(a, report, status, f.Message, a.reservation)
		if wrong, ok := errors.AsType[*bundle.AnswerError](err); ok {
			return h.reject(a, wrong.Reason)
		}
	} else {
		err = h.release(a, report.BilledMS)
	}
	h.finish(a)
	return errors.Join(err, h.updateUsableRooms())
}

// onCrash decides whose doing a crash may be, and returns the status to store. While no room has
// succeeded it may be the program's, and the tally bounds the tries. A failing room's never is.
func (h *harness) onCrash(a *assignment, reason string) record.Status {
	t, r := a.trial, a.room
	switch {
	case h.plan.Scoring.Version == plan.ScoringVersion:
		t.rerun &^= grade.RoomSet(0).With(r.index) // every crash counts, in triage too
	case r.failing():
		h.blame(a, 1, reason)
		return record.StatusRoomFault
	case h.tally.Output(t.index, a.stage).IsZero():
		t.faulted, t.crashed, r.restReason = t.faulted.With(r.index), t.crashed.With(r.index), reason
	default:
		h.blame(a, 1, reason)
	}
	return record.StatusCrashed
}

// blameCrashes counts a fault against each other room that crashed on a trial which has now succeeded.
func (h *harness) blameCrashes(a *assignment) {
	for _, r := range h.fleet.joined {
		if r != a.room && a.trial.crashed.Has(r.index) {
			h.countFault(r, r.restReason)
		}
	}
	a.trial.crashed = 0
}

// restSuspect spares later trials the room that triage has named, if it named one. The next poll applies it.
func (h *harness) restSuspect(name string) {
	r, now := h.fleet.rooms[name], time.Now()
	if r == nil || now.Before(r.suspectUntil) {
		return
	}
	r.suspectUntil = now.Add(suspectRest)
	h.notice("the room %s differs from the others with its engine, so they are used where they can be", name)
}
