package pool

import (
	"errors"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An Ask is an outside program's request for a round of a driven study.
type Ask struct {
	Candidates []plan.Params
	// Answer is called once the candidates' runs are stored, or with the reason why they cannot run.
	// It may read the bundle until it returns. If the batch stops first, it is never called.
	Answer func(*bundle.Bundle, error)
}

// A study is the harness's state between rounds.
type study struct {
	// asks is nil once the outside program has finished, and if there is none.
	asks <-chan Ask
	// asking is the one whose round is running.
	asking *Ask
}

// nextRound is called when no trial is left to try. It adds the round that the plan
// asks for, or answers the outside program. It reports whether the batch can be sealed.
func (h *harness) nextRound() (done bool, err error) {
	switch {
	case len(h.tally.Surprises()) > 0:
		return true, nil
	case !h.tally.Settled():
		return false, &PausedError{Cause: grade.CauseRoomFault, Detail: "some trials met a room fault every time; the last: " + h.lastFault}
	case h.plan.IsDriven() && h.options.Asks == nil:
		return false, &PausedError{Cause: grade.CauseCancelled, Detail: "only the program that drives this study can go on with it"}
	case h.asking != nil && !h.writer.Status().Stored:
		// What the program is told must survive a crash.
		h.writer.Flush()
		return false, nil
	case h.asking != nil:
		h.publish()
		h.asking.Answer(h.writer.Bundle, nil)
		h.asking = nil
		return false, nil
	case h.asks != nil:
		return false, nil
	}
	promoted := h.tally.Promoted()
	if len(promoted) == 0 {
		return true, nil
	}
	return false, h.addRound(plan.Round{Promoted: promoted})
}

func (h *harness) addRound(r plan.Round) error {
	if err := h.writer.AddRound(r); err != nil {
		return err
	}
	h.end = h.plan.AllTrials()
	return nil
}

// awaitsAsk reports whether nothing can happen until the outside program asks.
func (h *harness) awaitsAsk() bool { return h.asks != nil && h.asking == nil && h.exhausted() }

func (h *harness) onAsk(ask Ask) {
	var err error
	// The order of names is part of a request, so an old batch's is kept.
	var order []string
	if h.matcher != nil && h.matcher.Old.Plan.Candidates() > 0 {
		for _, param := range h.matcher.Old.Plan.CandidateParams(0) {
			order = append(order, param.Name)
		}
	}
	if round := h.plan.Ask(ask.Candidates, order...); round.Asked != nil && h.plan.Confirmed() {
		err = errors.New("the study has chosen its finalists, and takes no new candidates")
	} else if round.Asked != nil {
		err = h.addRound(round)
	}
	if err != nil {
		ask.Answer(h.writer.Bundle, err)
		return
	}
	h.asking = &ask
}

// sealable reports whether nothing more is to run, or a control has stopped the batch.
func (h *harness) sealable() bool {
	mayBeAsked := h.plan.IsDriven() && (h.asks != nil || h.options.Asks == nil)
	return len(h.tally.Surprises()) > 0 || h.tally.Settled() && !mayBeAsked && len(h.tally.Promoted()) == 0
}
