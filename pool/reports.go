package pool

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// onReport handles one report. Workers run strangers' code, so nothing in a
// report is trusted, and nothing in one can end the batch.
func (h *harness) onReport(report *Report) error {
	a, late := h.tasks[report.Task], false
	if a == nil {
		a, late = h.lost[report.Task], true
	}
	switch {
	case a == nil || !a.sent:
		return nil
	case report.Room != a.room.about.Name:
		if !h.warnedRooms[report.Room] {
			h.warnedRooms[report.Room] = true
			h.notice("ignored a report from the room %s for a task of the room %s", report.Room, a.room.about.Name)
		}
		return nil
	case report.Claimed != "":
		if !late && a.worker == "" {
			a.worker, a.startedMS = report.Claimed, time.Now().UnixMilli()
			a.resetDeadline(time.Now())
		}
		return nil
	}
	if !plausibleMS(report.BilledMS) || !a.room.about.Paid() {
		report.BilledMS = 0
	}
	// The first release's workers name no engine, and their embedded ones lack some of what a later runtime calls.
	// They also pass over the fields of a request that they do not know.
	if report.Engine == "" && report.Result != nil && (usesFormat2(&a.task.Recipes[0]) || report.Ending == record.EndExit && h.plan.Runtime > 1 && !a.room.about.Projects) {
		report.Failure = &Failure{Kind: providers.Unusable, Ran: true, Message: "its worker is too old for this program; upgrade it"}
	}
	report.markDecline(a.task.declineCode)
	switch {
	case late:
		return h.onLateReport(a, report)
	case report.Call < a.calls && !report.Done:
		return nil // delivered twice
	case report.Failure != nil:
		return h.onFailure(a, report)
	}
	rejected, err := h.storeAnswer(a, report)
	if rejected != "" {
		return h.reject(a, rejected)
	}
	if err != nil || !report.Done {
		return err
	}
	wasFailing := a.room.failing()
	a.room.answered(report.Record.Duration()*time.Duration(a.calls), report.Result.Size()+a.trial.submissions.size())
	a.trial.rerun &^= grade.RoomSet(0).With(a.room.index)
	othersCrashed := a.trial.crashed != 0 && report.Ending == record.EndOK
	if othersCrashed {
		h.blameCrashes(a)
	}
	h.finish(a)
	if wasFailing {
		h.notice("the room %s is working again", a.room.about.Name)
	}
	if wasFailing || othersCrashed {
		return h.updateUsableRooms()
	}
	return nil
}

func usesFormat2(r *plan.Recipe) bool {
	return len(r.Env)+len(r.Folders)+len(r.Outputs) > 0 || slices.ContainsFunc(r.Files, func(f plan.FileTemplate) bool { return !f.Digest.IsZero() })
}

func plausibleMS(ms int64) bool { return ms >= 0 && ms <= 2*plan.MaxTimeMS }

// plausibleTimes reports whether a worker's times can be those of one run.
func plausibleTimes(r *record.Record) bool {
	return r != nil && r.StartedMS > 0 && r.EndedMS >= r.StartedMS && plausibleMS(r.EndedMS-r.StartedMS)
}

// storeAnswer stores a report's answer, or says why it is rejected. It checks the report
// against its task, and the bundle's writer checks the digests and the result.
func (h *harness) storeAnswer(a *assignment, report *Report) (rejected string, err error) {
	reported, about := report.Record, &a.room.about
	last := a.calls == len(a.task.Recipes)-1 || a.calls == 0 && report.Ending != record.EndOK
	switch {
	case !plausibleTimes(reported) || report.Result == nil || report.Call != a.calls:
		return "it is incomplete or out of order", nil
	case reported.Provider != about.Provider || reported.Isolation != about.Isolation:
		return fmt.Sprintf("it states the provider %.40q and the tier %s, which are not its room's", reported.Provider, reported.Isolation), nil
	case report.Engine != "" && report.Engine != about.Engines[a.task.Needs.Language]:
		return fmt.Sprintf("it states the engine %.40q, which is not its room's", report.Engine), nil
	case report.Done != last || report.Expired:
		return "it ends the task at the wrong call", nil
	}
	run := h.newRun(a, reported)
	run.Request, run.Result, run.Ending, run.Answer = reported.Request, reported.Result, report.Ending, report.Result
	err = h.store(a, run, report, a.reservation)
	if wrong, ok := errors.AsType[*bundle.AnswerError](err); ok {
		return wrong.Reason, nil
	}
	return "", err
}

// newRun returns the next run of an assignment. From the worker's record it takes only what the harness cannot know.
func (h *harness) newRun(a *assignment, reported *record.Record) *bundle.Run {
	about, trial := &a.room.about, a.trial.index
	run := &bundle.Run{Receipt: record.Receipt{
		Record: record.Record{
			Provider: about.Provider, Isolation: about.Isolation,
			Environment: reported.Environment, Policy: reported.Policy, Instance: reported.Instance,
			StartedMS: reported.StartedMS, EndedMS: reported.EndedMS,
		},
		Trial: trial, Stage: a.stage, Purpose: a.purpose, Room: about.Name, Engine: about.Engines[a.task.Needs.Language],
		Copy: h.tally.Answered(trial, a.stage).Len(), Attempt: h.tally.Attempts(trial, a.stage) + 1,
	}}
	if place := a.task.Place; place != nil {
		run.Copy, run.Attempt = place.Copy, place.Attempt
	}
	if a.task.Workdir != "" {
		run.Session, run.Sequence = sessionOf(a.task), a.calls+1
		if a.calls > 0 {
			run.Previous, run.Copy, run.Attempt = a.previous.RecordDigest, a.previous.Copy, a.previous.Attempt
		}
	}
	return run
}

// store signs a run. On a task's last report it also closes the session and settles the given reservation, if any.
func (h *harness) store(a *assignment, run *bundle.Run, report *Report, reservation int) error {
	session := !run.Session.IsZero()
	run.CPUMicros = max(report.CPUMicros, 0)
	if !session {
		run.Settles, run.BilledMS = reservation, report.BilledMS
	}
	// The writer knows which runs need a countersignature, but not yet that a session has expired.
	if a.task.Place != nil && report.Expired && report.RoomSig.IsZero() {
		return &bundle.AnswerError{Reason: "it is not countersigned"}
	}
	// A crash that is put down to the room is no longer the run that the room signed.
	if a.task.Place != nil && run.Unanswered != record.StatusRoomFault {
		run.RoomSig = report.RoomSig
	}
	if err := h.writer.AddRun(run); err != nil {
		return err
	}
	a.trial.submissions, a.trial.last = a.trial.submissions.with(h.writer.Bundle, run), run.Answer
	if a.check != nil && run.Ending == record.EndOK {
		a.check.run = run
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
		Session: run.Session, Expired: report.Expired, Billed: time.Duration(report.BilledMS) * time.Millisecond, Settles: reservation,
	})
}

// storeUnanswered stores a run that has no result.
func (h *harness) storeUnanswered(a *assignment, report *Report, status record.Status, note string, reservation int) error {
	reported := report.Record
	if !plausibleTimes(reported) {
		reported = &record.Record{
			Environment: a.room.about.Environment, Policy: a.room.about.Policy,
			StartedMS: a.startedMS, EndedMS: max(a.startedMS, time.Now().UnixMilli()),
		}
	}
	request, err := a.task.Recipes[a.calls].Request(h.plan.Sources)
	if err != nil {
		return err
	}
	run := h.newRun(a, reported)
	run.Request, run.Unanswered, run.Note = request.Digest(), status, note
	if status == record.StatusCrashed {
		run.Ending = record.EndCrash
	}
	return h.store(a, run, report, reservation)
}

// reject stores a run whose answer failed a check, without the answer.
func (h *harness) reject(a *assignment, reason string) error {
	note := "its answer was rejected: " + reason
	if err := h.storeUnanswered(a, &Report{}, record.StatusRejected, note, 0); err != nil {
		return err
	}
	h.blame(a, costlyFault, note)
	h.finish(a)
	return h.updateUsableRooms()
}

// onLateReport stores the answer to a task that was counted as lost: it cost money, and is evidence.
func (h *harness) onLateReport(a *assignment, report *Report) error {
	delete(h.lost, a.task.ID)
	if report.Failure != nil {
		return h.release(a, report.BilledMS)
	}
	a.calls = 0
	if rejected, err := h.storeAnswer(a, report); err != nil {
		return err
	} else if rejected != "" {
		h.notice("a late answer from the room %s was rejected: %s", report.Room, rejected)
		return nil
	}
	submitted := a.trial.submissions
	if a.trial = h.trialAt(a.trial.index); len(a.trial.submissions) == 0 {
		a.trial.submissions = submitted
	}
	h.advance(a.trial)
	return nil
}
