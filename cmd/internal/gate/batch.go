package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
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

// isMissing reports whether a room that sat out should have taken part. It is false
// for a room that cannot run the plan, and for one that a resume left out on purpose.
func (r *Result) isMissing(out bundle.SatOut) bool {
	p, asked := r.batch.Plan, r.batch.Rooms
	qualifies := slices.ContainsFunc(p.Stages(), func(s record.Stage) bool { return out.Room.Lacks(p.Needs(s)) == "" })
	return (out.Room.Isolation == 0 || qualifies) && (len(asked) == 0 || slices.Contains(asked, out.Room.Name))
}

// checkBaseline finds the trials and rooms that have gone or changed. matched marks the baseline's trials that remain.
func (r *Result) checkBaseline(matched map[int]bool) {
	b, old := r.batch, r.options.Baseline
	for trial := range old.Plan.Trials() {
		if !matched[trial] {
			r.addTrial(removed, old.Plan, trial, "")
		}
	}
	switch {
	case !old.Sealed || old.Stopped:
		r.Unfinished = r.Unfinished || !old.Sealed
		r.problem("the baseline is unfinished, so it cannot vouch for every trial")
	case len(matched) == 0:
		r.problem("no trial has the parameters of one in the baseline, so nothing was compared")
	}
	if b.Plan.Scoring.Pass != old.Plan.Scoring.Pass || !sameMetric(b.Plan.Scoring, old.Plan.Scoring) {
		r.notes = append(r.notes, "the baseline has another pass rule or metric, which was not compared")
	}
	for _, was := range old.Tally.Rooms() {
		at := b.Tally.Room(was.Name)
		switch {
		case at >= 0 && b.Tally.Rooms()[at].Environment != was.Environment:
			r.add(changedRoom, was.Name, fmt.Sprintf("was %s, and is now %s", was.Environment, b.Tally.Rooms()[at].Environment))
		case at < 0 && !slices.ContainsFunc(b.SatOut, func(out bundle.SatOut) bool { return out.Room.Name == was.Name && r.isMissing(out) }):
			r.problem("the room %s is missing: it took part in the baseline", was.Name)
		}
	}
}
