package stats

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Lead is by how much one candidate beat another on each seed that they share.
type Lead struct {
	by           []float64
	wins, losses int
	// graded is set once a score is more than one pass or failure.
	graded bool
}

// Add takes a seed's scores, of which the higher is better, and the number of trials behind each.
func (l *Lead) Add(own, other float64, trials int) {
	isBit := func(x float64) bool { return x == 0 || math.Abs(x) == 1 }
	l.by = append(l.by, max(-math.MaxFloat64, min(own-other, math.MaxFloat64)))
	if l.graded = l.graded || trials > 1 || !isBit(own) || !isBit(other); own > other {
		l.wins++
	} else if own < other {
		l.losses++
	}
}

// Measured reports whether two seeds or more were compared, and any of them differ.
func (l *Lead) Measured() bool { return len(l.by) > 1 && l.wins+l.losses > 0 }

// P returns the chance of so clear a difference, either way, between equal candidates. It is 1 unless the lead is positive.
func (l *Lead) P() float64 {
	if !l.Measured() {
		return 1
	}
	mean, deviation := spread(l.by)
	if mean <= 0 {
		return 1
	}
	switch {
	case !l.graded:
		return l.bySigns() // a t-test would find five wins in five certain
	case deviation == 0:
		return 0
	case l.wins == len(l.by):
		// A rival's worst seeds can be so bad that they blur a t-test.
		return min(l.bySigns(), tail(mean/deviation, len(l.by)))
	}
	return tail(mean/deviation, len(l.by))
}

func (l *Lead) bySigns() float64 {
	return min(rounded(2*distuv.Binomial{N: float64(l.wins + l.losses), P: 0.5}.CDF(float64(l.losses))), 1)
}

// tail is the paired t-test's p-value for a mean of so many standard deviations.
func tail(effect float64, seeds int) float64 {
	return rounded(2 * studentsT(seeds).CDF(-effect*math.Sqrt(float64(seeds))))
}

// maxSeeds is the most that [Lead.SeedsNeeded] considers.
const maxSeeds = 100_000

// SeedsNeeded returns about how many seeds in all would show this lead at the given level four times in five,
// if it is real. It is 0 if more than maxSeeds would be needed.
func (l *Lead) SeedsNeeded(level float64) int {
	if !l.Measured() {
		return 0
	}
	mean, deviation := spread(l.by)
	margin := rounded(distuv.UnitNormal.Quantile(0.8))
	more := sort.Search(maxSeeds-len(l.by), func(more int) bool {
		switch seeds := len(l.by) + 1 + more; {
		case mean <= 0:
			return false
		case !l.graded && math.Ldexp(2, -seeds) > level:
			return false
		case deviation == 0:
			return true
		default:
			return tail(mean/deviation-margin/math.Sqrt(float64(seeds)), seeds) <= level
		}
	})
	if more >= maxSeeds-len(l.by) {
		return 0
	}
	return len(l.by) + 1 + more
}

// Tied takes the p-value of the first's lead over each other candidate, and reports which cannot be told from it.
// It is Holm's method, but the first counts among the candidates, because it was picked for being the best.
func Tied(ps []float64) []bool {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ps[a], ps[b]) })
	for len(order) > 0 && ps[order[0]] <= Level/float64(len(order)+1) {
		order = order[1:]
	}
	tied := make([]bool, len(ps))
	for _, i := range order {
		tied[i] = true
	}
	return tied
}
