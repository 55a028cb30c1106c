package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// PassAt returns the chance that k of n samples, drawn without replacement, include one of the c that pass.
// It is 1 − C(n−c, k) / C(n, k), summed draw by draw so that nothing overflows or cancels. k is at most n.
func PassAt(k, n, c int) (chance float64) {
	if n-c < k {
		return 1
	}
	// The formula is symmetric in c and k.
	for i := range min(c, k) {
		chance += float64((1 - chance) * float64(max(c, k)) / float64(n-i))
	}
	return chance
}

// OfScores returns the interval of the mean of scores between 0 and 1. It is nil with fewer than two.
// As in Agresti and Coull's, about two scores of 0 and two of 1 are added, so that equal scores do not claim certainty.
func OfScores(scores []float64) *Interval {
	if len(scores) < 2 {
		return nil
	}
	z := rounded(distuv.UnitNormal.Quantile(1 - Level/2))
	added := float64(z * z)
	n, sum, squares := float64(len(scores))+added, float64(added/2), float64(added/2)
	for _, score := range scores {
		sum, squares = sum+score, squares+float64(score*score)
	}
	mean := sum / n
	half := float64(z * math.Sqrt((squares/n-float64(mean*mean))/n))
	return &Interval{max(mean-half, 0), min(mean+half, 1)}
}

// LeadByProblem returns the p-value of one list of scores' lead over another, on the same problems.
func LeadByProblem(own, other []float64) float64 {
	var lead Lead
	for i := range own {
		lead.Add(own[i], other[i], 1)
	}
	// Scores take few values, so a t-test is fooled when a few differ alike. Luck alone wins them all this often.
	return max(lead.P(), min(math.Ldexp(2, -lead.wins-lead.losses), 1))
}
