package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An assessment is what the gate makes of one trial.
type assessment struct {
	category category
	detail   string
	// before is the trial's number in the baseline, and known its index in Options.Known. Either may be -1.
	before, known int
}

func (r *Result) assess(trial int) assessment {
	a := assessment{before: -1, known: -1}
	now, was := r.batch.Tally.Outcome(trial), grade.Outcome{}
	if old := r.options.Baseline; old != nil {
		if before, ok := r.baselineTrials[keyOf(r.batch.Plan.Params(trial))]; ok {
			a.before, was = before, old.Tally.Outcome(before)
		}
	}
	a.detail = "cause " + string(now.Cause)
	switch now.Verdict {
	case grade.Incomplete:
		a.category = incomplete
	case grade.Failed:
		if a.category = failed; was.Verdict == grade.Agreed {
			a.category, a.detail = regression, "it scored, and now fails with "+a.detail
		}
	case grade.Disagreed:
		params := r.batch.Plan.Params(trial)
		a.known = slices.IndexFunc(r.options.Known, func(k Known) bool { return k.covers(params, now.Cause) })
		if a.category = mismatch; now.Suspect != "" {
			a.detail += ": " + now.Suspect
		}
		if a.known >= 0 {
			a.category, a.detail = accepted, r.options.Known[a.known].reason
		} else if was.Verdict == grade.Disagreed {
			a.category = oldMismatch
		}
	case grade.Agreed:
		if a.detail = ""; was.Verdict == grade.Agreed {
			a.category, a.detail = r.compareScores(trial, a.before, now.Score, was.Score)
		}
	}
	return a
}

func (r *Result) compareScores(trial, before int, now, was grade.Score) (category, string) {
	old := r.options.Baseline
	rule, oldRule := r.batch.Plan.Scoring, old.Plan.Scoring
	if rule.Pass == oldRule.Pass && was.Passed && !now.Passed {
		return regression, rule.Pass + " was true, and is now false"
	}
	change := ""
	if sameMetric(rule, oldRule) && now.Value != was.Value {
		change = fmt.Sprintf("%s went from %g to %g", rule.Metric.Name, was.Value, now.Value)
		loss := was.Value - now.Value
		if rule.Metric.Goal == plan.Minimize {
			loss = -loss
		}
		if loss > r.options.Tolerance {
			return regression, change
		}
	}
	for _, stage := range r.batch.Plan.Stages() {
		if slices.Contains(old.Plan.Stages(), stage) && r.batch.Tally.Output(trial, stage) != old.Tally.Output(before, stage) {
			return changedBytes, cmp.Or(change, "the "+string(stage)+" printed something else")
		}
	}
	return unremarkable, ""
}

func sameMetric(a, b plan.Scoring) bool {
	return a.Metric.Name == b.Metric.Name && a.Metric.Goal == b.Metric.Goal
}
