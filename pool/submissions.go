package pool

import (
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A submission is a first stage's success, which a checker has yet to judge.
type submission struct {
	run *bundle.Run
	// request is the digest of the checker's request, where a trial may have several submissions.
	request record.Digest
	// checking counts the tasks that have it now.
	checking int
}

// submissions are one trial's. There is only one, unless the plan compares metrics.
type submissions []*submission

// with adds what a stored run submits, if that is new.
func (all submissions) with(b *bundle.Bundle, run *bundle.Run) submissions {
	several := b.Plan.Agree.Compare == plan.CompareMetrics
	if len(all) > 0 && !several {
		return all
	}
	if _, ok := b.Submission(run); !ok {
		return all
	}
	added := &submission{run: run}
	if several {
		recipe, _ := b.Plan.CheckerRecipe(run.Trial, run.Answer)
		// The bundle has made the same request of this run already.
		if request, err := recipe.Request(b.Plan.Sources); err == nil {
			added.request = request.Digest()
		}
	}
	if slices.ContainsFunc(all, func(s *submission) bool { return s.request == added.request }) {
		return all
	}
	return append(all, added)
}

// next returns the one for a checker's next copy: one that nobody has checked or is checking, or else the first.
func (all submissions) next(unchecked []record.Digest) *submission {
	return all[max(0, slices.IndexFunc(all, func(s *submission) bool { return s.checking == 0 && slices.Contains(unchecked, s.request) }))]
}

// size is about what a checker's task holds of them.
func (all submissions) size() int {
	if len(all) == 0 {
		return 0
	}
	return all[0].run.Answer.Size()
}
