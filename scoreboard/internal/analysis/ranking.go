package analysis

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Ranking is the standings, with how sure they are.
type Ranking struct {
	*bundle.Bundle
	// Standings are best first. A suite's are its trials, in order and without ranks.
	Standings []grade.Standing
	// Metrics is nil if the runs were not read, and then only the ranking's own metric is known.
	Metrics *Metrics
	// Ties says who cannot be told from the first.
	Ties
	// Leaderboard is nil unless the plan has a suite.
	Leaderboard *Leaderboard

	names []string
	front map[int]bool
}

// NewRanking ranks a bundle's candidates. metrics may be nil.
func NewRanking(b *bundle.Bundle, metrics *Metrics) *Ranking {
	r := &Ranking{Bundle: b, Leaderboard: NewLeaderboard(b)}
	if r.Leaderboard == nil {
		r.Standings = b.Tally.Standings()
		r.Ties = r.findTies()
	} else {
		for trial := range b.Plan.Entries {
			r.Standings = append(r.Standings, b.Tally.Standing(trial))
		}
	}
	if metrics != nil {
		r.SetMetrics(metrics)
	}
	return r
}

// SetMetrics gives the ranking the numbers of all the runs.
func (r *Ranking) SetMetrics(metrics *Metrics) {
	r.Metrics = metrics
	r.names, r.front = metrics.Names(), r.findFront()
}

// A seedResult is a candidate's trials with one seed.
type seedResult struct {
	seed           string
	trials, passed int
	// values are those of the trials that scored.
	values []float64
}

// bySeed returns the results of a candidate's trials in the order of their seeds, without the incomplete ones.
func (r *Ranking) bySeed(trials iter.Seq[int]) (seeds []seedResult) {
	at := map[string]int{}
	for trial := range trials {
		outcome := r.Tally.Outcome(trial)
		if outcome.Verdict == grade.Incomplete {
			continue
		}
		_, seed := r.Plan.ScenarioOf(trial)
		if _, seen := at[seed]; !seen {
			at[seed], seeds = len(seeds), append(seeds, seedResult{seed: seed})
		}
		result := &seeds[at[seed]]
		if result.trials++; outcome.Passed {
			result.passed++
		}
		if outcome.Verdict.Scores() {
			result.values = append(result.values, outcome.Value)
		}
	}
	return seeds
}

// Interval returns that of a candidate's or control's metric, or nil if fewer than two seeds have scored.
func (r *Ranking) Interval(s grade.Standing) *stats.Interval {
	if !s.HasMetric {
		return nil
	}
	return r.interval(s.Metric, r.Plan.TrialsOf(s.Candidate))
}

// interval returns that of the metric of some trials.
func (r *Ranking) interval(metric float64, trials iter.Seq[int]) *stats.Interval {
	var values [][]float64
	for _, seed := range r.bySeed(trials) {
		if len(seed.values) > 0 {
			values = append(values, seed.values)
		}
	}
	return stats.Of(metric, r.Plan.Scoring.Metric.Reduce, values)
}

// PassInterval returns that of the share of trials that pass, or nil without a pass rule or two seeds.
func (r *Ranking) PassInterval(s grade.Standing) *stats.Interval {
	if !HasPass(r.Plan) {
		return nil
	}
	finished := r.Plan.Reach(s.Candidate).Trials - s.Incomplete
	return stats.OfShare(float64(s.Passed)/float64(max(finished, 1)), len(r.bySeed(r.Plan.TrialsOf(s.Candidate))))
}

// MetricNames lists every numeric metric: the sweep's own first.
func (r *Ranking) MetricNames() []string { return r.names }

// Reduced returns a metric over those of a candidate's scored trials that have it, or NaN.
func (r *Ranking) Reduced(name string, candidate int) float64 {
	values := make([]float64, 0, 32)
	for trial := range r.Plan.TrialsOf(candidate) {
		if value := r.Metrics.Value(name, trial); !math.IsNaN(value) && r.Tally.Scores(trial) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	return grade.Reduce(RuleFor(r.Bundle, name).Reduce, values)
}

// HasFront reports whether the sweep has several metrics.
func (r *Ranking) HasFront() bool { return r.front != nil }

// OnFront reports whether no other candidate is as good in all the sweep's metrics, and better in one.
func (r *Ranking) OnFront(candidate int) bool { return r.front[candidate] }

func (r *Ranking) findFront() map[int]bool {
	rules := r.Plan.Metrics()
	if len(rules) < 2 || r.Leaderboard != nil {
		return nil
	}
	// Lower is better in every cost.
	type point struct {
		candidate int
		costs     []float64
	}
	var points []point
	narrows := Narrows(r.Plan)
	for _, s := range r.Standings {
		costs := make([]float64, len(rules))
		for i, rule := range rules {
			if costs[i] = r.Reduced(rule.Name, s.Candidate); rule.Goal == plan.Maximize {
				costs[i] = -costs[i]
			}
			if rule.Reduce == plan.Sum && narrows {
				costs[i] /= float64(r.Plan.Reach(s.Candidate).Trials) // those that went further have more to add up
			}
		}
		// A score over only the easy trials would beat those that ran them all.
		if s.Scored == r.Plan.Reach(s.Candidate).Trials && !slices.ContainsFunc(costs, math.IsNaN) {
			points = append(points, point{s.Candidate, costs})
		}
	}
	// In this order, whatever beats a point comes before it.
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(slices.Compare(a.costs, b.costs), a.candidate-b.candidate) })
	front := map[int]bool{}
	var best [][]float64
	for _, p := range points {
		rivals := best
		if len(rules) == 2 {
			rivals = best[max(len(best)-1, 0):] // the latest has the lowest second cost
		}
		if len(best) > 0 && slices.Equal(best[len(best)-1], p.costs) {
			front[p.candidate] = true
		} else if !slices.ContainsFunc(rivals, func(rival []float64) bool { return noWorse(rival, p.costs) }) {
			front[p.candidate], best = true, append(best, p.costs)
		}
	}
	return front
}

func noWorse(a, b []float64) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
