package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// checkBatch finds the problems of the batch as a whole.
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
	case counts.Failed+counts.Incomplete == counts.Trials:
		r.problem("every trial is unsupported, or failed")
	case b.Tally.ControlCounts().Disagreed > 0:
		r.problem("%d of the controls' trials disagreed", b.Tally.ControlCounts().Disagreed)
	}
	if b.Plan.Mode == plan.ModeSweep && b.Plan.Agree.Draft() {
		r.problem("the batch is a draft, with %s; take copies: 1 out of the sweep's agree, and run it again", plain.Count(counts.Unchecked, "unchecked trial"))
	}
	for _, out := range b.SatOut {
		if r.isMissing(out) {
			r.problem("the room %s is missing: %s", out.Room.Name, out.Reason)
		} else {
			r.notes = append(r.notes, fmt.Sprintf("the room %s sat out: %s", out.Room.Name, out.Reason))
		}
	}
}

// isMissing reports whether a room that sat out should have taken part. It is false
// for a room that cannot run the plan, and for one that a resume left out on purpose.
func (r *Result) isMissing(out bundle.SatOut) bool {
	p, asked := r.batch.Plan, r.batch.Rooms
	qualifies := slices.ContainsFunc(p.Stages(), func(s record.Stage) bool { return out.Room.Lacks(p.Needs(s)) == "" })
	return (out.Room.Isolation == 0 || qualifies) && (len(asked) == 0 || slices.Contains(asked, out.Room.Name))
}

// tookNoPart reports whether a room is only there to bear the cost of openings that failed.
func tookNoPart(room record.Room) bool { return len(room.Engines) == 0 }

// checkBaseline finds the trials and rooms that have gone or changed. matched marks the baseline's trials that remain.
func (r *Result) checkBaseline(matched map[int]bool) {
	b, old := r.batch, r.baseline
	for trial := range old.Plan.Graded {
		if !matched[trial] {
			r.addTrial(removed, old.Plan, trial, "")
		}
	}
	switch {
	case !old.Sealed || old.Stopped:
		r.Unfinished = r.Unfinished || !old.Sealed
		r.problem("the baseline is unfinished, so it cannot vouch for every trial")
	case old.Tally.Counts().Unchecked > 0:
		r.problem("the baseline is a draft, so its unchecked trials vouch for nothing; use a batch with two copies or more")
	case len(matched) == 0:
		r.problem("no trial has the file and parameters of one in the baseline, so nothing was compared")
	}
	r.checkScoring()
	r.checkControls()
	for _, was := range old.Tally.Rooms() {
		at := b.Tally.Room(was.Name)
		switch {
		case tookNoPart(was):
		case at >= 0 && b.Tally.Rooms()[at].Environment != was.Environment:
			r.add(changedRoom, was.Name, fmt.Sprintf("was %s, and is now %s", was.Environment, b.Tally.Rooms()[at].Environment))
		case at < 0 && !slices.ContainsFunc(b.SatOut, func(out bundle.SatOut) bool { return out.Room.Name == was.Name && r.isMissing(out) }):
			r.problem("the room %s is missing: it took part in the baseline", was.Name)
		}
	}
}

// checkScoring finds the baseline's scores that tonight has nothing to set against.
func (r *Result) checkScoring() {
	rule, old := r.batch.Plan.Scoring, r.baseline.Plan.Scoring
	const fix = "so a worse score would not show; if that is meant, make this batch the baseline"
	if old.Pass != "" && rule.Pass == "" {
		r.problem("the baseline's pass rule, %s, is gone, %s", old.Pass, fix)
	}
	if old.Metric.Name != "" && rule.Metric.Name != old.Metric.Name {
		r.problem("the baseline's metric, %s, is gone, %s", old.Metric.Name, fix)
	} else if old.Metric.Name != "" && rule.Metric.Goal != old.Metric.Goal {
		r.problem("the baseline's goal, to %s %s, is reversed, %s", old.Metric.Goal, old.Metric.Name, fix)
	}
	if rule.Pass != old.Pass || rule.Metric.Name != old.Metric.Name || rule.Metric.Goal != old.Metric.Goal {
		r.notes = append(r.notes, "the baseline has another pass rule, metric or goal")
	}
	if was := describeRule(r.baseline.Plan.Agree); was != describeRule(r.batch.Plan.Agree) {
		r.notes = append(r.notes, "the baseline compared "+was+"; the two nights are compared by tonight's rule")
	}
}

// checkControls holds the controls that must pass to their scores, and notes those that are gone.
func (r *Result) checkControls() {
	p, old := r.batch.Plan, r.baseline.Plan
	for i, control := range p.Controls {
		first := p.Reach(p.Candidates() + i).FirstTrial
		for trial := first; control.MustPass && trial < first+p.TrialsEach(); trial++ {
			if a := r.assess(trial); a.category == regression {
				r.problem("the control %s got worse in trial %d: %s", control.Name, trial, a.detail)
				break
			}
		}
	}
	remaining := slices.Concat(r.join.controls...)
	for i, control := range old.Controls {
		if !slices.ContainsFunc(remaining, func(l link) bool { return l.before == i }) {
			r.notes = append(r.notes, "the baseline's control "+control.Name+" is gone")
		}
	}
}
