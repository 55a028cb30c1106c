package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxLabelBytes bounds what is kept of a session's label.
const maxLabelBytes = 1000

// A session is a chain of calls that has no close line yet.
type session struct {
	// last is the newest call.
	last *Run
	room int
	// checkerRequest is that of the newest call's line.
	checkerRequest record.Digest
}

// purposeOf returns that of a trial's runs, triage aside.
func (b *Bundle) purposeOf(trial int) record.Purpose {
	if b.Plan.IsControl(trial) {
		return record.Control
	}
	return record.Grading
}

// checkPlace checks that the plan has a place for the run.
func (b *Bundle) checkPlace(run *Run) error {
	p := b.Plan
	live := p.Mode == plan.ModeLive
	switch {
	case run.Batch != b.Batch || run.Plan != b.PlanDigest:
		return errors.New("the receipt belongs to another batch")
	case run.Trial < 0 || run.Trial >= plan.MaxTrials || !live && run.Trial >= p.AllTrials():
		return fmt.Errorf("the plan has no trial %d", run.Trial)
	case !slices.Contains(p.Stages(), run.Stage):
		return fmt.Errorf("the plan has no stage %.40q", run.Stage)
	case run.Purpose != b.purposeOf(run.Trial) && run.Purpose != record.Triage:
		return fmt.Errorf("trial %d cannot have a run for the purpose %.40q", run.Trial, run.Purpose)
	case live != (run.Asked != nil), live && !run.Asked.WellFormed():
		return errors.New("the calls of a live bundle, and no others, carry their requests")
	case p.IsSession(run.Stage) == run.Session.IsZero(), run.Session.IsZero() != (run.Sequence == 0):
		return errors.New("a task's calls, and no other runs, belong to a session")
	case run.Sequence < 0 || !live && run.Sequence > p.Calls(run.Trial, run.Stage):
		return fmt.Errorf("the attempt has no call %d", run.Sequence)
	case (run.Answer == nil) == (run.Unanswered == ""):
		return errors.New("a run has either an answer or a reason for none")
	case run.Unanswered == record.StatusDeclined && (p.Suite == nil || run.Stage != record.StageProgram):
		return errors.New("a room can decline only the first stage of a suite's trial")
	case p.Suite != nil && p.Problem(run.Trial).Unsupported != "":
		return fmt.Errorf("the plan says that no room can run trial %d", run.Trial)
	case run.EndedMS < run.StartedMS || !validMS(run.EndedMS-run.StartedMS) || run.CPUMicros < 0:
		return errors.New("the run's times are out of range")
	}
	return nil
}

// An AnswerError is a run that does not hold together: its digests are not those
// of its request and answer, or its answer cannot be one to that request.
type AnswerError struct {
	// Reason says what is wrong with the answer, such as "it is for another request".
	Reason  string
	message string
}

func (e *AnswerError) Error() string { return cmp.Or(e.message, e.Reason) }

func wrongRequest(format string, trial int) error {
	return &AnswerError{"it is for another request", fmt.Sprintf(format, trial)}
}

// check applies the rules that need only the plan and the rooms, so many runs can be checked at once.
// With trusted set it takes the run's own digests as they are stated.
func (l *runLine) check(b *Bundle, trusted bool) error {
	if err := cmp.Or(b.checkPlace(l.Run), checkOriginal(l.Run, trusted)); err != nil {
		return err
	}
	if !trusted {
		if err := b.checkDigests(l.Run); err != nil {
			return err
		}
	}
	if err := b.checkCountersignature(l.Run, trusted); err != nil {
		return err
	}
	request, err := b.checkerRequest(l.Run)
	if request != nil {
		l.checkerRequest = request.Digest()
	}
	return err
}

// checkDigests recomputes the run's digests from the plan and the answer.
func (b *Bundle) checkDigests(run *Run) error {
	if run.Stage == record.StageChecker {
		// The request holds an earlier run's submission, so checkOrder checks its digest.
		t := &b.Plan.Checker.Template
		return checkAnswer(run, &record.Request{Kind: t.Kind, Steps: t.Steps, Artifacts: t.Artifacts}, b.Plan.Limits.OutputBytes)
	}
	request, err := b.Request(run, nil)
	if err != nil {
		return err
	}
	if request.Digest() != run.Request {
		return wrongRequest("the request that was signed is not the one for trial %d", run.Trial)
	}
	return checkAnswer(run, request, b.Plan.Limits.OutputBytes)
}

// checkAnswer checks that a run's receipt is for its answer, or for none if it has none.
func checkAnswer(run *Run, request *record.Request, outputLimit int64) error {
	if run.Answer == nil {
		var ending record.Ending
		if run.Unanswered == record.StatusCrashed {
			ending = record.EndCrash
		}
		if !run.Result.IsZero() || run.Ending != ending || run.Unanswered == "" {
			return errors.New("the receipt is for an answer that is not there")
		}
		return nil
	}
	if run.Answer.Digest() != run.Result {
		return &AnswerError{"its result does not match its record", fmt.Sprintf("the answer to trial %d is not the one that was signed", run.Trial)}
	}
	if err := run.Answer.Check(request, run.Ending, outputLimit); err != nil {
		return &AnswerError{Reason: err.Error()}
	}
	return nil
}

func (l *runLine) apply(b *Bundle) error {
	run := l.Run
	room, err := b.checkRoom(run)
	if err != nil {
		return err
	}
	if err := b.checkOrder(run); err != nil {
		return err
	}
	if err := cmp.Or(b.checkStoredOnce(run), b.checkReusedOnce(run), b.checkCrashedOnce(run)); err != nil {
		return err
	}
	if err := b.settle(run.Settles, room, run.BilledMS); err != nil {
		return err
	}
	eachOutput([]*Run{run}, func(file *record.File) { b.outputs[idOf(file)] = true })
	b.Runs++
	b.countReused(run)
	b.countCountersigned(run)
	b.noteStart(run)
	b.runsOf.set(run.Trial, b.runsOf.get(run.Trial)+1)
	b.Usage[room].Runs++
	if run.Answer != nil && !run.Repeats() {
		b.Usage[room].Observe(run.Duration())
	}
	current := &session{last: run, room: room, checkerRequest: l.checkerRequest}
	if run.Session.IsZero() {
		b.finish(current, run.Ending)
		return nil
	}
	b.sessions[run.Session] = current
	if b.Plan.Mode == plan.ModeLive {
		b.liveSessions = max(b.liveSessions, run.Trial+1)
		if run.Asked.Label != "" {
			b.labels[run.Trial] = plain.Clip(run.Asked.Label, maxLabelBytes)
		}
	}
	return nil
}

// checkRoom checks a run against its room's line and the plan's floor.
func (b *Bundle) checkRoom(run *Run) (int, error) {
	index, err := b.room(run.Room)
	if err != nil {
		return 0, err
	}
	room, needs := &b.Tally.Rooms()[index], b.Plan.Needs(run.Stage)
	if run.Provider != room.Provider || run.Isolation != room.Isolation || run.Engine != room.Engines[needs.Language] {
		return 0, fmt.Errorf("the run's provider, tier or engine is not that of the room %q", room.Name)
	}
	if reason := room.Lacks(needs); reason != "" {
		return 0, fmt.Errorf("the room %q may not take this run: %s", room.Name, reason)
	}
	return index, nil
}

// checkOrder checks a run against the roster, submission or call that must come before it.
func (b *Bundle) checkOrder(run *Run) error {
	if b.Plan.Mode == plan.ModeSweep && b.Plan.Agree.Copies == plan.AllCopies && b.Tally.Roster(run.Stage) == 0 {
		return errors.New("a run comes before the rooms of copies: all were fixed")
	}
	if run.Stage == record.StageChecker && !b.submitted(run.Trial, run.Request) {
		return wrongRequest("the checker was not given what the first stage of trial %d submitted", run.Trial)
	}
	open := b.sessions[run.Session]
	if open == nil {
		if run.Sequence > 1 || !run.Previous.IsZero() {
			return fmt.Errorf("call %d of a session comes without the calls before it", run.Sequence)
		}
		if b.Plan.Mode == plan.ModeLive && run.Trial > b.liveSessions {
			return errors.New("a live bundle's sessions are numbered in order")
		}
		return nil
	}
	last := open.last
	switch {
	case run.Sequence != last.Sequence+1 || run.Previous != last.RecordDigest:
		return fmt.Errorf("call %d of a session does not follow call %d", run.Sequence, last.Sequence)
	case run.Trial != last.Trial || run.Room != last.Room || run.Purpose != last.Purpose:
		return errors.New("a session moves to another trial or room")
	// In a live session, other calls may have been under way.
	case last.Answer == nil && (run.Asked == nil || b.Format() == 1), last.Sequence == 1 && last.Ending != record.EndOK:
		return errors.New("a session goes on after a call that ended it")
	}
	return nil
}

// submitted reports whether a trial's checker may be given this request.
func (b *Bundle) submitted(trial int, request record.Digest) bool {
	return !request.IsZero() && request == b.checkerRequests.get(trial) || slices.Contains(b.otherCheckerRequests[trial], request)
}

func (l *closeLine) apply(b *Bundle) error {
	open := b.sessions[l.Session]
	if open == nil {
		return errors.New("the close is for a session that is not open")
	}
	last := open.last
	if l.Calls != last.Sequence || l.Last != last.RecordDigest {
		return fmt.Errorf("the close names %d calls, and does not match the %d before it", l.Calls, last.Sequence)
	}
	if l.Expired {
		if err := b.checkExpiry(open); err != nil {
			return err
		}
	}
	if err := b.settle(l.Settles, open.room, l.BilledMS); err != nil {
		return err
	}
	delete(b.sessions, l.Session)
	if b.Plan.Mode == plan.ModeLive {
		return nil
	}
	// A session that was cut short through no fault of the attempt has no ending.
	var ending record.Ending
	switch {
	case l.Expired:
		ending, b.expired[l.Session] = record.EndTimeout, true
	case last.Answer == nil, last.Sequence == b.Plan.Calls(last.Trial, last.Stage),
		last.Sequence == 1 && last.Ending != record.EndOK:
		ending = last.Ending
	}
	b.finish(open, ending)
	return nil
}

// finish adds a run to the tally. A session counts as one run: its last call.
func (b *Bundle) finish(s *session, ending record.Ending) {
	run := s.last
	triage := run.Purpose == record.Triage
	if ending == "" && run.Unanswered != record.StatusDeclined || ending == record.EndCrash || !triage && b.Tally.Answered(run.Trial, run.Stage).Has(s.room) {
		b.Usage[s.room].Wasted += max(run.Sequence, 1)
	}
	if triage {
		b.triaged[trialStage{run.Trial, run.Stage}] = true
		b.Triaged = len(b.triaged)
	}
	checks := s.checkerRequest
	switch {
	case run.Stage == record.StageChecker:
		checks = run.Request
	case ending != record.EndOK || checks.IsZero() || b.submitted(run.Trial, checks):
	case b.checkerRequests.get(run.Trial).IsZero():
		b.checkerRequests.set(run.Trial, checks)
	case b.Plan.Agree.Compare == plan.CompareMetrics:
		b.otherCheckerRequests[run.Trial] = append(b.otherCheckerRequests[run.Trial], checks)
	}
	b.Tally.Add(grade.Attempt{
		Trial: run.Trial, Stage: run.Stage, Purpose: run.Purpose, Room: s.room, Ending: ending, Result: run.Answer, Checks: checks,
		Declined: run.Unanswered == record.StatusDeclined && ending == "",
	})
	if !triage && (ending != "" || run.Unanswered == record.StatusDeclined) {
		b.noteCounted(s, checks)
	}
}
