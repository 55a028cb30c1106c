package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

// A history is what the baseline says of one of tonight's mismatches.
type history struct {
	// category is the mismatch's, unless it is worse or known.
	category category
	// spread says how it goes beyond the baseline's split, and fell that no room does as well. Either may be empty.
	spread, fell string
}

func (r *Result) historyOf(trial int, rooms split, before []link) history {
	var h history
	verdicts := map[grade.Verdict]bool{}
	for _, l := range before {
		verdict := r.baseline.Tally.Outcome(l.before).Verdict
		verdicts[verdict] = true
		if how := r.fell(trial, l.before, rooms); how != "" {
			h.fell = how + r.whichFile(trial, l)
		}
		if verdict != grade.Disagreed {
			continue
		}
		was := r.baseline.split(l.before)
		how := rooms.beyond(was, func(room string) bool { return r.baseline.Tally.Room(room) < 0 })
		if how = cmp.Or(how, r.slipped(trial, []link{l}, rooms, nil)); how != "" {
			h.spread = fmt.Sprintf("%s, where the baseline has %s%s", how, was, r.whichFile(trial, l))
		}
	}
	switch {
	case !slices.ContainsFunc(before, isSure) || verdicts[grade.Agreed] || verdicts[grade.Unchecked] || verdicts[grade.Incomplete]:
		h.category = mismatch
	case verdicts[grade.Disagreed]:
		h.category = oldMismatch
	default:
		h.category = wasFailure
	}
	return h
}

// fell says how a mismatch is worse in every room than a trial of the baseline, or returns "".
func (r *Result) fell(trial, before int, rooms split) string {
	if r.batch.best(trial) < r.baseline.best(before) {
		return "no room does as well as in the baseline"
	}
	if change, worse := r.metricChange(trial, before, anyRoom); worse {
		return change + ", at best"
	}
	// The checker judges no submission of a mismatch, so only the baseline's is known to be as good.
	// Where only metrics are compared, submissions differ anyway.
	unjudged := r.batch.Plan.Checker != nil && !r.byMetrics() && rooms.stage == record.StageProgram && r.baseline.Tally.Outcome(before).Verdict.Scores()
	if unjudged && r.batch.Tally.Split(trial, rooms.stage).Gave[r.baseline.Tally.Output(before, rooms.stage)] == 0 {
		return "no room submits what scored in the baseline"
	}
	return ""
}

// slipped says which room of a mismatch has a worse metric than its own in the baseline, or returns "".
func (r *Result) slipped(trial int, before []link, rooms split, excused []string) string {
	for _, l := range before {
		for _, a := range rooms.answers {
			if change, worse := r.metricChange(trial, l.before, a.room); worse && !slices.Contains(excused, a.room) {
				return change + " in " + a.room
			}
		}
	}
	return ""
}

// assessMismatch accepts a split that a known difference describes, or that is no worse than the baseline.
func (r *Result) assessMismatch(trial int, now grade.Outcome, a *assessment) {
	rooms := r.batch.split(trial)
	h := r.historyOf(trial, rooms, a.before)
	worse := cmp.Or(h.spread, h.fell)
	for i, k := range r.options.Known {
		if !k.covers(r.batch.Plan, trial, now.Cause) {
			continue
		}
		// An entry without rooms stands for the baseline's split, if that has one.
		fits := k.rooms == nil && h.spread == "" || k.rooms != nil && rooms.confinedTo(k.rooms)
		if fits && k.rooms != nil {
			slipped := r.slipped(trial, a.before, rooms, k.rooms)
			fits, worse = slipped == "", cmp.Or(worse, slipped)
		}
		if a.known = i; fits && h.fell == "" {
			a.category, a.detail = accepted, k.reason
			return
		}
		if h.category == mismatch {
			worse = cmp.Or(worse, fmt.Sprintf("%s lets only %s stand apart", k.source, strings.Join(k.rooms, ", ")))
		}
	}
	if a.category, a.detail = h.category, "cause "+string(now.Cause); now.Suspect != "" {
		a.detail += ": " + now.Suspect
	}
	if a.detail += "; " + rooms.String(); worse != "" {
		if a.detail += "; " + worse; h.category != mismatch || a.known >= 0 {
			a.category = worseMismatch
		}
	}
	if difference := r.differences[trial]; difference != "" {
		a.detail += "; " + difference
	}
}

// readDifferences finds where the copies differ, in the mismatches that will be listed.
func (r *Result) readDifferences(ctx context.Context) (err error) {
	var (
		trials []int
		listed [categories]int
	)
	for trial := range r.batch.Plan.Graded {
		if r.batch.Tally.Outcome(trial).Verdict != grade.Disagreed {
			continue
		}
		if c := r.assess(trial).category; c != accepted && listed[c] < maxListed {
			listed[c]++
			trials = append(trials, trial)
		}
	}
	r.differences, err = scoreboard.Differences(ctx, r.batch.Bundle, trials)
	return err
}
