package pool

import (
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A submission is a first stage's success, which a checker has yet to judge.
type submission struct {
	run *bundle.Run
	// request is the digest of the checker's request, where a trial may have several submissions.
	request record.Digest
	// rooms are those that submitted it.
	rooms grade.RoomSet
	// checking counts the tasks that have it now.
	checking int
}

// submissions are one trial's. There is only one, unless the plan compares metrics.
type submissions []*submission

// unjudged holds, by trial, the stored submissions that a checker may yet need.
type unjudged map[int]submissions

// keep takes note of a run that the bundle has.
func (u unjudged) keep(b *bundle.Bundle, run *bundle.Run) {
	if b.Plan.Checker == nil {
		return
	}
	u[run.Trial] = u[run.Trial].with(b, run)
	// A late success can undo a checker's failure by crashes.
	if o := b.Tally.Outcome(run.Trial); o.Verdict.Scores() || o.Verdict == grade.Failed && o.Cause != grade.CauseChecker {
		delete(u, run.Trial)
	}
}

// with adds what a stored run submits, if that is new.
func (all submissions) with(b *bundle.Bundle, run *bundle.Run) submissions {
	several := b.Plan.Agree.Compare == plan.CompareMetrics
	if len(all) > 0 && !several {
		return all
	}
	if _, ok := b.Submission(run); !ok {
		return all
	}
	added := &submission{run: run, rooms: grade.RoomSet(0).With(b.Tally.Room(run.Room))}
	if several {
		added.request = checkerRequest(b.Plan, run)
	}
	if at := slices.IndexFunc(all, func(s *submission) bool { return s.request == added.request }); at >= 0 {
		all[at].rooms |= added.rooms
		return all
	}
	return append(all, added)
}

// checkerRequest returns the digest of the request that a submitting run makes for the checker.
func checkerRequest(p *plan.Plan, run *bundle.Run) (digest record.Digest) {
	recipe, _ := p.CheckerRecipe(run.Trial, run.Answer)
	// The bundle makes the same request of this run, and reports the error.
	if request, err := recipe.Request(p.Sources); err == nil {
		digest = request.Digest()
	}
	return digest
}

// next returns the one for a checker's next copy: one from the rooms that have its key,
// or else one that nobody has checked or is checking, or else the first.
func (all submissions) next(unchecked []record.Digest, sameKey grade.RoomSet) *submission {
	if at := slices.IndexFunc(all, func(s *submission) bool { return s.rooms&sameKey != 0 }); at >= 0 {
		return all[at]
	}
	return all[max(0, slices.IndexFunc(all, func(s *submission) bool { return s.checking == 0 && slices.Contains(unchecked, s.request) }))]
}

// size is about what a checker's task holds of them.
func (all submissions) size() int {
	if len(all) == 0 {
		return 0
	}
	return all[0].run.Answer.Size()
}
