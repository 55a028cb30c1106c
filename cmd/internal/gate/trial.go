package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An assessment is what the gate makes of one trial.
type assessment struct {
	category category
	detail   string
	// before are its trials in the baseline. It must be no worse than any of them.
	before []link
	// known is the index in Options.Known of the entry that is about it, or -1.
	known int
	// lost names the rooms that ran it in the baseline, and no longer can.
	lost []string
}

func (r *Result) assess(trial int) assessment {
	a := r.assessVerdict(trial)
	if r.batch.Plan.Suite != nil {
		r.assessInSuite(trial, &a)
	}
	return a
}

func (r *Result) assessVerdict(trial int) assessment {
	a := assessment{known: -1}
	if r.baseline != nil {
		a.before = r.join.trials(trial)
	}
	switch now := r.batch.Tally.Outcome(trial); now.Verdict {
	case grade.Incomplete:
		a.category, a.detail = incomplete, "cause "+string(now.Cause)
		return a
	case grade.Disagreed:
		r.assessMismatch(trial, now, &a)
		return a
	case grade.Failed:
		a.category, a.detail = failed, "cause "+string(now.Cause)
	case grade.Unchecked:
		a.category, a.detail = unchecked, "it ran once, and nothing has checked it"
	case grade.Agreed:
	}
	for _, l := range a.before {
		if c, detail := r.compare(trial, l.before); c == regression || c == changedBytes && !l.doubtful && a.category != unchecked {
			if a.category, a.detail = c, detail+r.whichFile(trial, l); c == regression {
				break
			}
		}
	}
	return a
}

// compare compares a trial that scored or failed with one of the baseline.
func (r *Result) compare(trial, before int) (category, string) {
	now, was := r.batch.Tally.Outcome(trial), r.baseline.Tally.Outcome(before)
	switch {
	case now.Verdict == grade.Failed && was.Verdict.Scores():
		return regression, "it scored, and now fails with cause " + string(now.Cause)
	case now.Verdict == grade.Failed && was.Verdict == grade.Disagreed:
		return regression, "it was a mismatch, and now fails in every room with cause " + string(now.Cause)
	case !now.Verdict.Scores():
		return unremarkable, ""
	case r.batch.levelOf(now.Score) < r.baseline.best(before):
		if was.Verdict == grade.Disagreed {
			return regression, "it was a mismatch, and now " + r.batch.Plan.Scoring.Pass + " is false in every room"
		}
		return regression, r.batch.Plan.Scoring.Pass + " was true, and is now false"
	}
	change, worse := r.metricChange(trial, before, anyRoom)
	if worse {
		return regression, change
	}
	if !was.Verdict.Scores() {
		return unremarkable, ""
	}
	if r.byMetrics() {
		if change = cmp.Or(change, r.otherMetrics(trial, before)); change != "" {
			return changedBytes, change
		}
		return unremarkable, ""
	}
	for _, stage := range r.batch.Plan.Stages() {
		if slices.Contains(r.baseline.Plan.Stages(), stage) && r.batch.Tally.Output(trial, stage) != r.baseline.Tally.Output(before, stage) {
			return changedBytes, cmp.Or(change, "the "+string(stage)+" printed something else"+r.orFiles(stage))
		}
	}
	return unremarkable, ""
}

// orFiles is for a stage that keeps files, since the digest of its output covers those too.
func (r *Result) orFiles(stage record.Stage) string {
	if p := r.batch.Plan; stage == record.StageProgram && p.Program != nil && len(p.Program.Template.Outputs) > 0 {
		return ", or left other files"
	}
	return ""
}

// metricChange compares tonight's best value in a room with the baseline's worst. It returns "" if they are level.
func (r *Result) metricChange(trial, before int, room string) (change string, worse bool) {
	return r.changeFrom(r.baseline.Plan.Scoring.Metric.Name, r.baseline.metrics(before, room), r.batch.metrics(trial, room))
}

// changeFrom compares tonight's values with earlier ones of the named metric.
func (r *Result) changeFrom(name string, earlier, tonight []float64) (change string, worse bool) {
	metric := r.batch.Plan.Scoring.Metric
	if metric.Name != name || len(tonight) == 0 || len(earlier) == 0 {
		return "", false
	}
	now, was := slices.Max(tonight), slices.Min(earlier)
	loss := was - now
	if metric.Goal == plan.Minimize {
		now, was = slices.Min(tonight), slices.Max(earlier)
		loss = now - was
	}
	if r.withinRule(now, was) {
		return "", false
	}
	return fmt.Sprintf("%s went from %g to %g", metric.Name, was, now), loss > r.options.Tolerance
}

// whichFile names the baseline's file, if it may not be the one that a reader expects.
func (r *Result) whichFile(trial int, l link) string {
	now, was := r.batch.Plan.Entry(r.batch.Plan.CandidateOf(trial)), r.baseline.Plan.Entry(r.baseline.Plan.CandidateOf(l.before))
	switch {
	case now == nil || was == nil:
		return ""
	case l.doubtful:
		return " (if it is the baseline's " + place(was) + ")"
	case place(now) != place(was) && now.Name != was.Name:
		return " (it is the baseline's " + place(was) + ")"
	}
	return ""
}
