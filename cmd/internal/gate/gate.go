// Package gate decides whether a batch is green, alone or against a baseline,
// and writes the reasons as text, Markdown or JUnit.
//
// Trials are joined on their parameters, so a comparison survives a code edit.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Options say what a batch is held to.
type Options struct {
	// Baseline may be nil.
	Baseline *bundle.Bundle
	// Tolerance is how much worse a trial's metric may get, in its own units.
	Tolerance float64
	Known     []Known
}

// A kind is something that the gate has to say about a trial or a room.
type kind int

const (
	unremarkable kind = iota
	mismatch
	regression
	incomplete
	failed
	accepted
	oldMismatch
	changedBytes
	added
	removed
	changedRoom
	unusedKnown
	kinds
)

var titles = [kinds]string{
	mismatch: "New mismatches", regression: "Worse scores", incomplete: "Incomplete trials", failed: "Failed trials",
	accepted: "Known differences", oldMismatch: "Mismatches that the baseline has too", changedBytes: "Changed bytes",
	added: "Added trials", removed: "Removed trials", changedRoom: "Changed engines and images",
	unusedKnown: "Known differences that did not occur",
}

// listed bounds each list. The counts are whole.
const listed = 50

type item struct{ subject, detail string }

type section struct {
	count int
	items []item
}

// A Result is the gate's decision and its reasons.
type Result struct {
	// Problems make the batch red. With none it is green.
	Problems []string
	// Unfinished is set when one of the problems is a batch without its seal.
	Unfinished bool

	batch   *bundle.Bundle
	options Options
	// before maps the parameters of the baseline's trials to their numbers.
	before   map[record.Digest]int
	sections [kinds]section
	notes    []string
	// ofBatch counts the first of the Problems, which are about no one trial.
	ofBatch int
}

// Judge holds a batch to the options.
func Judge(b *bundle.Bundle, options Options) *Result {
	r := &Result{batch: b, options: options, before: map[record.Digest]int{}}
	if old := options.Baseline; old != nil {
		for trial := range old.Plan.Trials() {
			r.before[keyOf(old.Plan.Params(trial))] = trial
		}
	}
	used, joined := make([]bool, len(options.Known)), map[int]bool{}
	for trial := range b.Plan.Trials() {
		j := r.judge(trial)
		if j.known >= 0 {
			used[j.known] = true
		}
		if j.before >= 0 {
			joined[j.before] = true
		} else if options.Baseline != nil {
			r.noteTrial(added, b.Plan, trial, "")
		}
		r.noteTrial(j.kind, b.Plan, trial, j.detail)
	}
	for i, known := range options.Known {
		if !used[i] {
			r.note(unusedKnown, func() item { return item{known.place, describe(known.params)} })
		}
	}
	r.checkBatch()
	if options.Baseline != nil {
		r.checkBaseline(joined)
	}
	r.ofBatch = len(r.Problems)
	for _, red := range []kind{mismatch, regression} {
		if n := r.sections[red].count; n > 0 {
			r.problem("%s: %d", strings.ToLower(r.title(red)), n)
		}
	}
	return r
}

func (r *Result) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *Result) title(k kind) string {
	if k == mismatch && r.options.Baseline == nil {
		return "Mismatches"
	}
	return titles[k]
}

func (r *Result) note(k kind, what func() item) {
	s := &r.sections[k]
	if s.count++; k != unremarkable && len(s.items) < listed {
		s.items = append(s.items, what())
	}
}

func (r *Result) noteTrial(k kind, p *plan.Plan, trial int, detail string) {
	r.note(k, func() item { return item{nameOf(p, trial), detail} })
}

func nameOf(p *plan.Plan, trial int) string {
	return strings.TrimSuffix(fmt.Sprintf("trial %d: %s", trial, describe(p.Params(trial))), ": ")
}

func describe(params plan.Params) string {
	words := make([]string, len(params))
	for i, param := range params {
		words[i] = param.Name + "=" + param.Value
	}
	return strings.Join(words, ", ")
}

// keyOf does not depend on the order of the axes.
func keyOf(params plan.Params) record.Digest {
	slices.SortFunc(params, func(a, b plan.Param) int { return cmp.Compare(a.Name, b.Name) })
	return record.Sum([]byte(params.JSON()))
}

// A judgement is what the gate makes of one trial.
type judgement struct {
	kind   kind
	detail string
	// before is the trial's number in the baseline, and known its entry in the known file, or -1.
	before, known int
}

func (r *Result) judge(trial int) judgement {
	j := judgement{before: -1, known: -1}
	now, was := r.batch.Tally.Outcome(trial), grade.Outcome{}
	if old := r.options.Baseline; old != nil {
		if before, ok := r.before[keyOf(r.batch.Plan.Params(trial))]; ok {
			j.before, was = before, old.Tally.Outcome(before)
		}
	}
	j.detail = "cause " + string(now.Cause)
	switch now.Verdict {
	case grade.Incomplete:
		j.kind = incomplete
	case grade.Failed:
		if j.kind = failed; was.Verdict == grade.Agreed {
			j.kind, j.detail = regression, "it scored, and now fails with "+j.detail
		}
	case grade.Disagreed:
		params := r.batch.Plan.Params(trial)
		j.known = slices.IndexFunc(r.options.Known, func(k Known) bool { return k.covers(params, now.Cause) })
		if j.kind = mismatch; now.Suspect != "" {
			j.detail += ": " + now.Suspect
		}
		if j.known >= 0 {
			j.kind, j.detail = accepted, r.options.Known[j.known].reason
		} else if was.Verdict == grade.Disagreed {
			j.kind = oldMismatch
		}
	case grade.Agreed:
		if j.detail = ""; was.Verdict == grade.Agreed {
			j.kind, j.detail = r.compareScores(trial, j.before, now.Score, was.Score)
		}
	}
	return j
}

func (r *Result) compareScores(trial, before int, now, was grade.Score) (kind, string) {
	old := r.options.Baseline
	rule, oldRule := r.batch.Plan.Scoring, old.Plan.Scoring
	if rule.Pass == oldRule.Pass && was.Passed && !now.Passed {
		return regression, rule.Pass + " was true, and is now false"
	}
	change := ""
	if sameMetric(rule, oldRule) && now.Value != was.Value {
		change = fmt.Sprintf("%s went from %s to %s", rule.Metric.Name, number(was.Value), number(now.Value))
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

func number(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// checkBatch finds what is never green, whatever the trials say.
func (r *Result) checkBatch() {
	b, counts := r.batch, r.batch.Tally.Counts()
	switch {
	case !b.Sealed:
		r.Unfinished = true
		r.problem("the batch is unfinished: it has no seal, and %d of %d trials are incomplete", counts.Incomplete, counts.Trials)
	case b.Stopped:
		r.problem("a control failed: %s", strings.Join(b.Tally.Surprises(), "; "))
	case counts.Trials == 0:
		r.problem("the batch has no trials")
	case counts.Failed == counts.Trials:
		r.problem("every trial failed")
	case b.Tally.ControlCounts().Disagreed > 0:
		r.problem("%d of the controls' trials disagreed", b.Tally.ControlCounts().Disagreed)
	}
	for _, out := range b.SatOut {
		if r.isMissing(out) {
			r.problem("the room %s is missing: %s", out.Room.Name, out.Reason)
		} else {
			r.notes = append(r.notes, fmt.Sprintf("the room %s sat out: %s", out.Room.Name, out.Reason))
		}
	}
}

// isMissing is false for a room that was there and did not qualify, and for one that a resume left out.
func (r *Result) isMissing(out bundle.SatOut) bool {
	p, asked := r.batch.Plan, r.batch.Rooms
	qualifies := slices.ContainsFunc(p.Stages(), func(s record.Stage) bool { return out.Room.Lacks(p.Needs(s)) == "" })
	return (out.Room.Isolation == 0 || qualifies) && (len(asked) == 0 || slices.Contains(asked, out.Room.Name))
}

func (r *Result) checkBaseline(joined map[int]bool) {
	b, old := r.batch, r.options.Baseline
	for trial := range old.Plan.Trials() {
		if !joined[trial] {
			r.noteTrial(removed, old.Plan, trial, "")
		}
	}
	switch {
	case !old.Sealed || old.Stopped:
		r.Unfinished = r.Unfinished || !old.Sealed
		r.problem("the baseline is unfinished, so it cannot vouch for every trial")
	case len(joined) == 0:
		r.problem("no trial has the parameters of one in the baseline, so nothing was compared")
	}
	if b.Plan.Scoring.Pass != old.Plan.Scoring.Pass || !sameMetric(b.Plan.Scoring, old.Plan.Scoring) {
		r.notes = append(r.notes, "the baseline has another pass rule or metric, which was not compared")
	}
	for _, was := range old.Tally.Rooms() {
		at := b.Tally.Room(was.Name)
		switch {
		case at >= 0 && b.Tally.Rooms()[at].Environment != was.Environment:
			r.note(changedRoom, func() item {
				return item{was.Name, fmt.Sprintf("was %s, and is now %s", was.Environment, b.Tally.Rooms()[at].Environment)}
			})
		case at < 0 && !slices.ContainsFunc(b.SatOut, func(out bundle.SatOut) bool { return out.Room.Name == was.Name && r.isMissing(out) }):
			r.problem("the room %s is missing: it took part in the baseline", was.Name)
		}
	}
}
