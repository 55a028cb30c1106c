package grade

import (
	"math"
	"slices"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// This file is grading under compare: metrics.
//
// The stage that scores is compared by its metrics, every copy with every other. A stage
// before a checker is not compared at all: each distinct submission is checked instead.

func (t *Tally) byMetrics() bool { return t.plan.Agree.Compare == plan.CompareMetrics }

// A cluster is answers that all agree with each other. It is known by the first one's [record.Result.Compared].
type cluster struct {
	name    record.Digest
	metrics []any
}

// answerOf returns a digest that two successes share if they agree.
func (t *Tally) answerOf(s *stage, a Attempt) record.Digest {
	c, own := s.at(a.Trial), a.Result.Compared()
	switch {
	case !t.byMetrics():
		return own
	case t.submits(s):
		if _, usable := t.plan.Submission(a.Result); c.succeeded && usable != c.unusable {
			return c.output
		}
		return own
	case c.succeeded && s.clusters[a.Trial] == nil:
		// The metrics are let go once a stage has its copies, so an extra answer is held to the score.
		score, err := ScoreFor(t.plan, a.Result.Last().Stdout)
		if (err != nil) == c.unusable && score.Passed == c.passed &&
			math.Abs(score.Value-c.value) <= allowed(t.plan.Agree, max(math.Abs(score.Value), math.Abs(c.value))) {
			return c.output
		}
		return own
	}
	metrics := parseMetrics(a.Result.Last().Stdout)
	differs := func(other any) bool {
		gaps := comparison{rule: t.plan.Agree, limit: 1}
		gaps.compare(metrics, other)
		return gaps.gaps != nil
	}
	clusters := s.clusters[a.Trial]
	at := slices.IndexFunc(clusters, func(known cluster) bool { return !slices.ContainsFunc(known.metrics, differs) })
	if at < 0 {
		at, clusters = len(clusters), append(clusters, cluster{name: own})
	}
	clusters[at].metrics = append(clusters[at].metrics, metrics)
	s.clusters[a.Trial] = clusters
	return clusters[at].name
}

// submits reports whether a stage's answers go to a checker.
func (t *Tally) submits(s *stage) bool { return s.name == record.StageProgram && t.plan.Checker != nil }

// worse returns the value that ranks lower.
func (t *Tally) worse(a, b float64) float64 {
	if t.plan.Scoring.Metric.Goal == plan.Minimize {
		return max(a, b)
	}
	return min(a, b)
}

// Unchecked returns the [Attempt.Checks] of each of a trial's submissions that has yet to be checked.
// It is empty unless the plan compares metrics, since the copies otherwise submit the same.
func (t *Tally) Unchecked(trial int) []record.Digest { return t.unchecked[trial] }

// trackSubmission notes a submission that one of a stage's copies makes, or a checker's answer to one.
func (t *Tally) trackSubmission(s *stage, a Attempt, isCopy bool) {
	waiting := t.unchecked[a.Trial]
	switch {
	case !t.byMetrics() || a.Checks.IsZero():
	case s.name == record.StageChecker:
		// A checker that has taken down its sandbox has answered once that counts as a copy.
		if a.Ending == record.EndCrash && !s.at(a.Trial).counted().Has(a.Room) {
			return
		}
		t.unchecked[a.Trial] = slices.DeleteFunc(slices.Clone(waiting), func(d record.Digest) bool { return d == a.Checks })
		if len(t.unchecked[a.Trial]) == 0 {
			delete(t.unchecked, a.Trial)
		}
	case isCopy && a.Ending == record.EndOK && !slices.Contains(waiting, a.Checks):
		t.unchecked[a.Trial] = append(waiting, a.Checks)
	}
}
