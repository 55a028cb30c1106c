package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Result is a candidate's totals over some of its trials. It has no rank.
type Result struct {
	grade.Standing
	Trials []int
}

// ResultOf adds up trials of one candidate.
func (r *Ranking) ResultOf(candidate int, trials []int) Result {
	result := Result{grade.Standing{Candidate: candidate}, trials}
	values := make([]float64, 0, 32)
	for _, trial := range trials {
		switch outcome := r.Tally.Outcome(trial); {
		case outcome.Verdict == grade.Incomplete:
			result.Incomplete++
		case outcome.Verdict == grade.Disagreed:
			result.Disagreed++
		case outcome.Verdict.Scores():
			if values = append(values, outcome.Value); outcome.Passed {
				result.Passed++
			}
		}
	}
	if result.Scored = len(values); result.Scored > 0 && HasMetric(r.Plan) {
		result.Metric, result.HasMetric = grade.Reduce(r.Plan.Scoring.Metric.Reduce, values), true
	}
	return result
}

// ByRound returns how each round's candidates stood at its end, best first. A result
// covers the earlier rounds too, except in the confirmation. A grid has one round.
func (r *Ranking) ByRound() [][]Result {
	p := r.Plan
	rounds, seen := make([][]Result, p.Rounds()), make([][]int, p.Candidates())
	for trial := range p.Graded {
		round, candidate := p.RoundOf(trial), p.CandidateOf(trial)
		if n := len(rounds[round]); n == 0 || rounds[round][n-1].Candidate != candidate {
			rounds[round] = append(rounds[round], Result{Standing: grade.Standing{Candidate: candidate}})
			if p.Confirmed() && round == len(rounds)-1 {
				seen[candidate] = nil
			}
		}
		seen[candidate] = append(seen[candidate], trial)
		rounds[round][len(rounds[round])-1].Trials = seen[candidate]
	}
	for _, results := range rounds {
		for i, result := range results {
			results[i] = r.ResultOf(result.Candidate, result.Trials)
		}
		slices.SortStableFunc(results, r.Compare)
	}
	return rounds
}

// Compare orders results over equally many trials as the ranking would, the better first.
func (r *Ranking) Compare(a, b Result) int {
	byMetric := cmp.Compare(b.Metric, a.Metric)
	if r.Plan.Scoring.Metric.Goal == plan.Minimize {
		byMetric = -byMetric
	}
	return cmp.Or(cmp.Compare(min(a.Incomplete, 1), min(b.Incomplete, 1)), cmp.Compare(b.Passed, a.Passed), cmp.Compare(b.Scored, a.Scored), byMetric)
}

// Seeds counts the seeds of so many trials of one candidate.
func Seeds(p *plan.Plan, trials int) int { return trials / p.Scenarios() }

// perSeed reports whether the metric is a total, over more seeds for some candidates than for others.
func perSeed(p *plan.Plan) bool { return Narrows(p) && p.Scoring.Metric.Reduce == plan.Sum }

// ScoreTitle names what [Score] returns.
func ScoreTitle(p *plan.Plan) string {
	switch {
	case !HasMetric(p):
		return "% of trials passed"
	case perSeed(p):
		return MetricTitle(p) + " a seed"
	}
	return MetricTitle(p)
}

// Score returns one number that compares across rounds: the metric, or without
// one the percentage of trials that passed. It is NaN until all the trials have finished, and if there is none.
func Score(p *plan.Plan, s grade.Standing, trials int) float64 {
	switch {
	case s.Incomplete > 0 || HasMetric(p) && !s.HasMetric:
		return math.NaN()
	case !HasMetric(p):
		return float64(100*s.Passed) / float64(trials)
	case perSeed(p):
		return s.Metric / float64(Seeds(p, trials))
	}
	return s.Metric
}

// ScoreInterval returns that of a result's [Score], or nil.
func (r *Ranking) ScoreInterval(result Result) *stats.Interval {
	p := r.Plan
	score, seeds := Score(p, result.Standing, len(result.Trials)), Seeds(p, len(result.Trials))
	if math.IsNaN(score) {
		return nil
	}
	if !HasMetric(p) {
		if share := stats.OfShare(score/100, seeds); share != nil {
			return &stats.Interval{100 * share[0], 100 * share[1]}
		}
		return nil
	}
	interval := r.interval(result.Metric, slices.Values(result.Trials))
	if interval != nil && perSeed(p) {
		return &stats.Interval{interval[0] / float64(seeds), interval[1] / float64(seeds)}
	}
	return interval
}
