package grade

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/sweep/plan"
)

// Settled reports whether every trial so far has its copies, the controls' too, or is one that the rooms cannot run.
func (t *Tally) Settled() bool {
	incomplete := t.counts.Incomplete + t.controls.Incomplete
	return incomplete == 0 || incomplete == t.Unsupported()
}

// Promoted returns, in rising order, the candidates that the plan's own rule takes into
// its next round. It is empty when there is no such round, or nothing has scored.
func (t *Tally) Promoted() (best []int) {
	most := t.plan.Promotes()
	if most == 0 {
		return nil
	}
	standings := t.Standings()
	for _, s := range standings {
		// One that was dropped does not come back.
		if len(best) < most && s.Scored > 0 && t.plan.Reach(s.Candidate).Promotions == t.plan.Reach(standings[0].Candidate).Promotions {
			best = append(best, s.Candidate)
		}
	}
	slices.Sort(best)
	return best
}

// AddRound adds a round to the plan and to the tally, if the results so far call for it.
func (t *Tally) AddRound(r plan.Round) error {
	switch {
	case !t.Settled():
		return errors.New("a round begins while earlier trials are incomplete")
	case len(t.Surprises()) > 0:
		return errors.New("a round begins after a control gave the wrong result")
	case r.Asked == nil && !slices.Equal(r.Promoted, t.Promoted()):
		return fmt.Errorf("round %d does not promote the candidates that ranked highest", t.plan.Rounds())
	}
	if err := t.plan.AddRound(r); err != nil {
		return err
	}
	added := t.plan.Trials() - t.counts.Trials
	t.counts.Trials, t.counts.Incomplete = t.counts.Trials+added, added
	for i := range t.stages {
		s := &t.stages[i]
		s.pages = append(s.pages, make([]*[pageSize]copies, t.plan.AllTrials()/pageSize+1-len(s.pages))...)
	}
	return nil
}
