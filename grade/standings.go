package grade

import (
	"cmp"
	"slices"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A Standing is one candidate's place.
type Standing struct {
	// Candidate is the candidate's number in plan order.
	Candidate int
	// Rank counts from 1, and from scoring version 2 equal candidates share one. It is 0 for a control, and while a trial is incomplete.
	Rank int
	// Scored counts the candidate's trials that score, and Passed those of them that passed.
	Passed, Scored        int
	Disagreed, Incomplete int
	// Metric is the reduced metric over the scored trials, if HasMetric.
	Metric    float64
	HasMetric bool
}

// Standing returns one candidate's or control's totals, unranked.
func (t *Tally) Standing(candidate int) Standing {
	standing := Standing{Candidate: candidate}
	values := make([]float64, 0, 32)
	for trial := range t.plan.TrialsOf(candidate) {
		switch outcome := t.verdict(trial); outcome.Verdict {
		case Agreed, Unchecked:
			standing.Scored++
			values = append(values, outcome.Value)
			if outcome.Passed {
				standing.Passed++
			}
		case Disagreed:
			standing.Disagreed++
		case Incomplete:
			standing.Incomplete++
		case Failed:
		}
	}
	if metric := t.plan.Scoring.Metric; metric.Name != "" && len(values) > 0 {
		standing.Metric, standing.HasMetric = Reduce(metric.Reduce, values), true
	}
	return standing
}

// Standings returns the candidates, best first: by more trials passed, then
// fewer unscored, then the metric, then plan order. The unranked come last.
// In a study, that is the order among those that were promoted equally often, and more often is better.
func (t *Tally) Standings() []Standing {
	standings := make([]Standing, t.plan.Candidates())
	for candidate := range standings {
		standings[candidate] = t.Standing(candidate)
	}
	sign := -1
	if t.plan.Scoring.Metric.Goal == plan.Minimize {
		sign = 1
	}
	slices.SortFunc(standings, func(a, b Standing) int {
		return cmp.Or(
			cmp.Compare(min(a.Incomplete, 1), min(b.Incomplete, 1)),
			cmp.Compare(b.Passed, a.Passed),
			cmp.Compare(b.Scored, a.Scored),
			sign*cmp.Compare(a.Metric, b.Metric),
			cmp.Compare(a.Candidate, b.Candidate),
		)
	})
	if t.plan.Search != nil && t.plan.Rounds() > 1 {
		promotions := make([]int32, len(standings))
		for candidate := range promotions {
			promotions[candidate] = int32(t.plan.Reach(candidate).Promotions)
		}
		slices.SortStableFunc(standings, func(a, b Standing) int { return cmp.Compare(promotions[b.Candidate], promotions[a.Candidate]) })
	}
	for i := range standings {
		switch s := &standings[i]; {
		case s.Incomplete > 0:
		case i > 0 && !t.firstScoring() && s.Equals(standings[i-1]) && t.plan.Reach(s.Candidate).Promotions == t.plan.Reach(standings[i-1].Candidate).Promotions:
			s.Rank = standings[i-1].Rank
		default:
			s.Rank = i + 1
		}
	}
	return standings
}

// Equals reports whether two complete candidates have the same score.
func (s Standing) Equals(other Standing) bool {
	return s.Passed == other.Passed && s.Scored == other.Scored && s.Metric == other.Metric && s.Incomplete+other.Incomplete == 0
}

// Rescored returns a view of the tally, and of its plan, in which another metric ranks. value gives
// a trial's, and one that lacks it has failed. Nothing may be added to the tally or the view afterwards.
func (t *Tally) Rescored(metric plan.Metric, value func(trial int) (float64, bool)) (*Tally, *plan.Plan) {
	view, p := *t, *t.plan
	p.Scoring.Metric = metric
	p.OtherMetrics = slices.DeleteFunc(t.plan.Metrics(), func(m plan.Metric) bool { return m.Name == metric.Name })
	if len(t.plan.OtherMetrics) == 0 {
		p.OtherMetrics = nil
	}
	view.plan, view.rescore, view.counts = &p, value, Counts{Trials: t.counts.Trials}
	for trial := range p.Graded {
		view.counts.add(view.verdict(trial), +1)
	}
	return &view, &p
}

// Planned returns the signed rule, which in a view from [Tally.Rescored] is not the one that ranks.
func (t *Tally) Planned() plan.Scoring { return t.planned }
