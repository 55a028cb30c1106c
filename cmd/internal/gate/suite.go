package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// This file has what only a suite's trials need: rooms may decline them, and their names repeat their parameters.

// describeTrial gives the parameters by which people know a trial.
func describeTrial(p *plan.Plan, trial int) string {
	if p.Suite != nil {
		return describe(p.Params(trial)[1:])
	}
	return describe(p.Params(trial))
}

func (n *night) isUnsupported(trial int) bool {
	return n.Plan.Suite != nil && n.Tally.Outcome(trial).Cause == grade.CauseUnsupported
}

// unable names the rooms that cannot run a trial.
func (n *night) unable(trial int) []string {
	if problem := n.Plan.Problem(trial); problem != nil && problem.Unsupported != "" {
		return n.Tally.Names(^grade.RoomSet(0))
	}
	return n.Tally.Names(n.Tally.Declined(trial))
}

// lostRooms names the rooms that gave a trial its verdict in the baseline and cannot run it tonight, by their names then and now.
func (r *Result) lostRooms(trial int, before []link) (then, now []string) {
	if len(before) == 0 || r.baseline.Tally.Outcome(before[0].before).Verdict == grade.Incomplete {
		return nil, nil
	}
	unable := r.batch.unable(trial)
	ran := r.baseline.Tally.Names(r.baseline.Tally.Answered(before[0].before, record.StageProgram))
	if lost := slices.DeleteFunc(slices.Clone(ran), func(room string) bool { return !slices.Contains(unable, room) }); len(lost) > 0 {
		return lost, lost
	}
	if r.batch.isUnsupported(trial) {
		return ran, unable // the rooms have other names
	}
	return nil, nil
}

// assessInSuite amends the assessment of a suite's trial.
func (r *Result) assessInSuite(trial int, a *assessment) {
	switch now := r.batch.Tally.Outcome(trial); {
	case now.Cause == grade.CauseUnsupported:
		a.category, a.detail = unsupported, r.batch.Plan.Problem(trial).Unsupported
	case a.category == unremarkable && !now.Passed:
		a.category = notPassed
	}
	var ran []string
	if ran, a.lost = r.lostRooms(trial, a.before); len(a.lost) > 0 && !slices.Contains(reds, a.category) {
		how := "it ran on " + plain.List(ran, "and") + " in the baseline"
		if a.category == unsupported {
			how = joinDetails(how, a.detail)
		}
		a.category, a.detail = lostSupport, how
		for i, k := range r.options.Known {
			excused := k.rooms == nil || !slices.ContainsFunc(a.lost, func(room string) bool { return !slices.Contains(k.rooms, room) })
			if k.cause == grade.CauseUnsupported && k.covers(r.batch.Plan, trial, k.cause) && excused {
				a.category, a.detail, a.known = accepted, k.reason, i
				break
			}
		}
	}
	if a.category != accepted {
		a.detail = joinDetails(a.detail, r.reasons[trial])
	}
}

func joinDetails(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// readReasons keeps a room's words on each trial that it declined or, if the suite tests the rooms themselves, did not pass.
func (r *Result) readReasons(ctx context.Context) error {
	b, mostBytes := r.batch, maxTextBytes/3
	r.reasons = map[int]string{}
	ofRooms := len(b.Plan.Suite.Entrants) == 0
	wanted := func(trial int) bool {
		return b.Tally.Declined(trial) != 0 || ofRooms && !b.Tally.Outcome(trial).Passed
	}
	declines := map[int]string{}
	err := b.Scan(ctx, wanted, func(run *bundle.Run) error {
		// The least of the texts is kept, since the order of the runs is a matter of chance.
		keep := func(texts map[int]string, words string) {
			line, _, _ := strings.Cut(strings.TrimSpace(words), "\n")
			if text := run.Room + ": " + plain.Clip(line, mostBytes); line != "" {
				texts[run.Trial] = min(cmp.Or(texts[run.Trial], text), text)
			}
		}
		if run.Unanswered == record.StatusDeclined {
			keep(declines, run.Note)
		} else if ofRooms && run.Answer != nil {
			keep(r.reasons, string(run.Answer.Last().Stderr))
		}
		return nil
	})
	for trial, words := range declines {
		if r.reasons[trial] == "" || b.isUnsupported(trial) {
			r.reasons[trial] = words
		}
	}
	return err
}
