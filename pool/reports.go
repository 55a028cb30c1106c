package pool

import (
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// onReport takes a worker's word on a task. Workers run strangers' code, so
// nothing in a report is trusted, and nothing in one can end the batch.
func (h *harness) onReport(report *Report) error {
	a, late := h.tasks[report.Task], false
	if a == nil {
		a, late = h.retired[report.Task], true
	}
	switch {
	case a == nil || !a.sent:
		return nil
	case report.Room != a.room.about.Name:
		if !h.meddlers[report.Room] {
			h.meddlers[report.Room] = true
			h.notice("ignored a report from the room %s for a task of the room %s", report.Room, a.room.about.Name)
		}
		return nil
	case report.Claimed != "":
		if !late && a.worker == "" {
			a.worker, a.startedMS = report.Claimed, time.Now().UnixMilli()
			a.renew(time.Now())
		}
		return nil
	}
	if !saneMS(report.BilledMS) || !a.room.about.Paid() {
		report.BilledMS = 0
	}
	switch {
	case late:
		return h.onLateReport(a, report)
	case report.Call < a.calls && !report.Done:
		return nil // delivered twice
	case report.Failure != nil:
		return h.onFailure(a, report)
	}
	run, err := h.checkAnswer(a, report)
	if err != nil {
		return h.reject(a, err)
	}
	if err := h.store(a, run, report, a.reservation); err != nil || !report.Done {
		return err
	}
	wasFailing := a.room.failing()
	a.room.answered(run.Duration()*time.Duration(a.calls), run.Answer.Size()+len(a.work.submission))
	a.work.rerun &^= grade.RoomSet(0).With(a.room.index)
	h.finish(a)
	if wasFailing {
		h.notice("the room %s is working again", a.room.about.Name)
		return h.reckon()
	}
	return nil
}

func saneMS(ms int64) bool { return ms >= 0 && ms <= 2*plan.MaxTimeMS }

// saneTimes reports whether a worker's times can be those of one run.
func saneTimes(r *record.Record) bool {
	return r != nil && r.StartedMS > 0 && r.EndedMS >= r.StartedMS && saneMS(r.EndedMS-r.StartedMS)
}

// checkAnswer recomputes both digests from the harness's own copy of the
// request, and returns the run to sign.
func (h *harness) checkAnswer(a *assignment, report *Report) (*bundle.Run, error) {
	claimed, about := report.Record, &a.room.about
	if !saneTimes(claimed) || report.Result == nil || report.Call != a.calls {
		return nil, errors.New("it is incomplete or out of order")
	}
	request, err := a.task.Recipes[a.calls].Request(h.plan.Sources)
	if err != nil {
		return nil, err
	}
	last := a.calls == len(a.task.Recipes)-1 || a.calls == 0 && report.Ending != record.EndOK
	switch {
	case claimed.Request != request.Digest():
		return nil, errors.New("it is for another request")
	case claimed.Result != report.Result.Digest():
		return nil, errors.New("its result does not match its record")
	case claimed.Provider != about.Provider || claimed.Isolation != about.Isolation:
		return nil, fmt.Errorf("it states the provider %.40q and the tier %s, which are not its room's", claimed.Provider, claimed.Isolation)
	case report.Done != last || report.Expired:
		return nil, errors.New("it ends the task at the wrong call")
	}
	if err := report.Result.Check(request, report.Ending, h.plan.Limits.OutputBytes); err != nil {
		return nil, err
	}
	run := h.newRun(a, claimed)
	run.Request, run.Result, run.Ending, run.Answer = claimed.Request, claimed.Result, report.Ending, report.Result
	return run, nil
}

// newRun returns the next run of an assignment, with what the worker may state taken from claimed.
func (h *harness) newRun(a *assignment, claimed *record.Record) *bundle.Run {
	about, trial := &a.room.about, a.work.trial
	run := &bundle.Run{Receipt: record.Receipt{
		Record: record.Record{
			Provider: about.Provider, Isolation: about.Isolation,
			Environment: claimed.Environment, Policy: claimed.Policy, Instance: claimed.Instance,
			StartedMS: claimed.StartedMS, EndedMS: claimed.EndedMS,
		},
		Trial: trial, Stage: a.stage, Purpose: a.purpose, Room: about.Name, Engine: about.Engines[a.task.Needs.Language],
		Copy: h.tally.Answered(trial, a.stage).Len(), Attempt: h.tally.Attempts(trial, a.stage) + 1,
	}}
	if a.task.Workdir != "" {
		run.Session, run.Sequence = record.Sum([]byte(a.task.ID)), a.calls+1
		if a.calls > 0 {
			run.Previous, run.Copy, run.Attempt = a.previous.RecordDigest, a.previous.Copy, a.previous.Attempt
		}
	}
	return run
}

// store signs a run, and with a task's last report closes its session and settles its reservation.
func (h *harness) store(a *assignment, run *bundle.Run, report *Report, settles int) error {
	session := !run.Session.IsZero()
	if !session {
		run.Settles, run.BilledMS = settles, report.BilledMS
	}
	if err := h.writer.AddRun(run); err != nil {
		return err
	}
	if text, ok := h.writer.Submission(run); ok && a.work.submission == "" {
		a.work.submission = text
	}
	if !session {
		a.calls = 1
		return nil
	}
	a.calls, a.previous = a.calls+1, run.Receipt
	if run.Answer != nil && !report.Done {
		return nil
	}
	return h.writer.CloseSession(bundle.SessionEnd{
		Session: run.Session, Expired: report.Expired, Billed: time.Duration(report.BilledMS) * time.Millisecond, Settles: settles,
	})
}

func (h *harness) storeUnanswered(a *assignment, report *Report, status record.Status, note string, settles int) error {
	claimed := report.Record
	if !saneTimes(claimed) {
		claimed = &record.Record{
			Environment: a.room.about.Environment, Policy: a.room.about.Policy,
			StartedMS: a.startedMS, EndedMS: max(a.startedMS, time.Now().UnixMilli()),
		}
	}
	request, err := a.task.Recipes[a.calls].Request(h.plan.Sources)
	if err != nil {
		return err
	}
	run := h.newRun(a, claimed)
	run.Request, run.Unanswered, run.Note = request.Digest(), status, note
	if status == record.StatusCrashed {
		run.Ending = record.EndCrash
	}
	return h.store(a, run, report, settles)
}

// reject records an answer that failed a check, but not as a result.
func (h *harness) reject(a *assignment, reason error) error {
	note := "its answer was rejected: " + reason.Error()
	if err := h.storeUnanswered(a, &Report{}, record.StatusRejected, note, 0); err != nil {
		return err
	}
	h.blame(a, note)
	h.finish(a)
	return h.reckon()
}

// blame counts a fault against the room. It counts against the trial only if it
// is not its first there, so that many bad rooms cannot keep it from a sound one.
func (h *harness) blame(a *assignment, trouble string) {
	if a.work.faulted.Has(a.room.index) {
		a.work.faults++
	}
	a.work.faulted = a.work.faulted.With(a.room.index)
	h.strike(a.room, trouble)
}

func (h *harness) strike(r *room, trouble string) {
	wasFailing := r.failing()
	r.strike(time.Now(), trouble)
	h.lastFault = r.about.Name + ": " + trouble
	if r.failing() && !wasFailing {
		h.notice("resting the room %s: %s", r.about.Name, trouble)
	}
}

func (h *harness) onFailure(a *assignment, report *Report) error {
	f, r := report.Failure, a.room
	report.Expired = report.Expired && a.task.Workdir != ""
	status := record.StatusRoomFault
	switch {
	case report.Expired:
		status, f.Message = record.StatusCancelled, "the session's time limit was reached"
		a.work.rerun &^= grade.RoomSet(0).With(r.index)
	case f.RoomDown:
		r.strikes = max(r.strikes, strikesToRest-1)
		h.strike(r, f.Message)
	case f.Kind == providers.Cancelled:
		status = record.StatusCancelled
		if !h.stopping {
			h.strike(r, f.Message)
		}
	case f.Kind == providers.Crashed:
		status, f.Ran = record.StatusCrashed, true
		a.work.rerun &^= grade.RoomSet(0).With(r.index)
	case f.Kind == providers.Busy:
		r.wait(time.Now(), f.RetryAfterMS, f.Message)
	case f.Kind == providers.Refused || f.Kind == providers.Unusable:
		r.admitted = false
		h.withdraw(func(other *assignment) bool { return other.room == r && other != a })
		if err := h.sitOut(r.about, f.Message); err != nil {
			return err
		}
	default:
		h.blame(a, f.Message)
	}

	var err error
	if f.Ran || a.calls > 0 || report.Expired {
		err = h.storeUnanswered(a, report, status, f.Message, a.reservation)
	} else {
		err = h.release(a, report.BilledMS)
	}
	h.finish(a)
	return errors.Join(err, h.reckon())
}

// onLateReport stores the answer to a task that was given up for lost: it cost money, and is evidence.
func (h *harness) onLateReport(a *assignment, report *Report) error {
	delete(h.retired, a.task.ID)
	if report.Failure != nil {
		return h.release(a, report.BilledMS)
	}
	a.calls = 0
	run, err := h.checkAnswer(a, report)
	if err != nil {
		h.notice("a late answer from the room %s was rejected: %v", report.Room, err)
		return nil
	}
	submission := a.work.submission
	if a.work = h.workOn(a.work.trial); a.work.submission == "" {
		a.work.submission = submission
	}
	defer h.advance(a.work)
	return h.store(a, run, report, a.reservation)
}
