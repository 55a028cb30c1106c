package analysis

import (
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Ties are the result of comparing each candidate with the first.
type Ties struct {
	// First is the best that has a rank and a score, if Seeds is not 0. It met that many seeds.
	First grade.Standing
	Seeds int
	// Others counts those that cannot be told from it, and Equal those of them with the very same score.
	Others, Equal int
	// Rival is the best of the others with a lower score, and SeedsNeeded about how many would set it apart, or 0 if too many.
	Rival       grade.Standing
	SeedsNeeded int

	tied map[int]bool
}

// Tied reports whether a candidate cannot be told from the first. It is true of the first.
func (t *Ties) Tied(candidate int) bool { return t.tied[candidate] }

// findTies compares those that went as far as the first. The rest met other seeds.
func (r *Ranking) findTies() Ties {
	p := r.Plan
	if !Scores(p) || len(r.Standings) == 0 || r.Standings[0].Rank == 0 || r.Standings[0].Scored == 0 {
		return Ties{}
	}
	first := r.Standings[0]
	own, promotions := r.bySeed(p.TrialsOf(first.Candidate)), p.Reach(first.Candidate).Promotions
	t := Ties{First: first, Seeds: len(own), tied: map[int]bool{first.Candidate: true}}
	var rivals []*grade.Standing
	var ps []float64
	for i, s := range r.Standings {
		if i > 0 && s.Rank > 0 && s.Scored > 0 && p.Reach(s.Candidate).Promotions == promotions && (t.Seeds > 1 || s.Equals(first)) {
			chance := 1.0
			if !s.Equals(first) {
				_, chance = r.clearestLead(own, s)
			}
			rivals, ps = append(rivals, &r.Standings[i]), append(ps, chance)
		}
	}
	for i, tied := range stats.Tied(ps) {
		if !tied {
			continue
		}
		t.tied[rivals[i].Candidate] = true
		if t.Others++; rivals[i].Equals(first) {
			t.Equal++
		} else if t.Rival.Rank == 0 {
			t.Rival = *rivals[i]
		}
	}
	if t.Rival.Rank > 0 {
		lead, _ := r.clearestLead(own, t.Rival)
		// By then the others, which are further behind, have gone.
		t.SeedsNeeded = lead.SeedsNeeded(stats.Level / float64(2+t.Equal))
	}
	return t
}

// clearestLead compares the first with a rival in passes and in the metric, and returns the clearer lead with its p-value.
func (r *Ranking) clearestLead(first []seedResult, rival grade.Standing) (stats.Lead, float64) {
	rule := r.Plan.Scoring.Metric
	var inPasses, inMetric stats.Lead
	// Both are complete and went equally far, so they have the same seeds in the same order.
	for i, other := range r.bySeed(r.Plan.TrialsOf(rival.Candidate)) {
		own := first[i]
		inPasses.Add(float64(own.passed), float64(other.passed), own.trials)
		if rule.Name == "" || len(own.values) == 0 || len(other.values) == 0 {
			continue
		}
		a, b := grade.Reduce(rule.Reduce, own.values), grade.Reduce(rule.Reduce, other.values)
		if rule.Goal == plan.Minimize {
			a, b = -a, -b
		}
		inMetric.Add(a, b, own.trials)
	}
	switch passes, metric := inPasses.P(), inMetric.P(); {
	case !inPasses.Measured():
		return inMetric, metric
	case !inMetric.Measured():
		return inPasses, passes
	case metric < passes:
		return inMetric, min(2*metric, 1) // two tests are two chances to be fooled
	default:
		return inPasses, min(2*passes, 1)
	}
}
