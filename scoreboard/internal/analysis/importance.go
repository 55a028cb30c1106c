package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// minForImportance is the fewest candidates from which [Importance] says anything.
const minForImportance = 12

// A Factor is one parameter's value in each candidate, as an index among its distinct values.
type Factor struct {
	Values []int
	// Ordered is set if neighbouring values may share a group.
	Ordered bool
}

// Importance returns the share of the candidates' order that each factor explains, or nil if the data cannot say.
// places are their positions in that order. A factor with too many values to measure gets NaN.
//
// It is an analysis of variance, a factor at a time, the strongest first. Each
// is taken out before the next is measured, so that it neither hides a weaker
// one nor lends its effect to one that merely moves with it.
func Importance(places []float64, factors []Factor) []float64 {
	if len(places) < minForImportance || len(factors) < 2 {
		return nil
	}
	rest := slices.Clone(places)
	takeOut(rest, make([]int, len(rest)), 1)
	total, freedom := squares(rest), len(rest)-1
	if total == 0 {
		return nil
	}
	shares, groups, counts := make([]float64, len(factors)), make([][]int, len(factors)), make([]int, len(factors))
	for i, factor := range factors {
		if groups[i], counts[i] = factor.groups(); 2*counts[i] > len(rest) {
			shares[i] = math.NaN()
		}
	}
	for {
		strongest, share := -1, 0.0
		for i := range factors {
			if shares[i] != 0 {
				continue
			}
			if explained := explains(rest, groups[i], counts[i], freedom) / total; explained > max(share, 1e-9) {
				strongest, share = i, explained
			}
		}
		if strongest < 0 {
			return shares
		}
		takeOut(rest, groups[strongest], counts[strongest])
		shares[strongest], freedom = share, freedom-(counts[strongest]-1)
	}
}

// groups numbers each candidate's group from 0. A group has one value, or if those are ordered and many, a run of them.
func (f Factor) groups() (groups []int, count int) {
	n := len(f.Values)
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(f.Values[a], f.Values[b]) })
	most := min(int(math.Sqrt(float64(n))), 10)
	distinct := len(slices.Compact(slices.Sorted(slices.Values(f.Values))))
	merge := f.Ordered && distinct > min(n/2, 2*most)
	groups = make([]int, n)
	for at, i := range order {
		if at == 0 || f.Values[i] != f.Values[order[at-1]] && (!merge || at*most >= count*n) {
			count++
		}
		groups[i] = count - 1
	}
	return groups, count
}

// explains returns the sum of squares that lies between the groups, less what
// chance would put there. It is 0 if chance does as well once in 200 times.
func explains(values []float64, groups []int, count, freedom int) float64 {
	between, within := float64(count-1), float64(freedom-(count-1))
	if between < 1 || within < 1 {
		return 0
	}
	rest := slices.Clone(values)
	takeOut(rest, groups, count)
	explained, noise := squares(values)-squares(rest), squares(rest)/within
	if explained <= 0 {
		return 0
	}
	// The library's last bits depend on the processor.
	if noise > 0 && math.Round(1e6*distuv.F{D1: between, D2: within}.CDF(min(explained/between/noise, 1e12))) < 995_000 {
		return 0
	}
	return explained - float64(between*noise)
}

// takeOut subtracts from each value the mean of its group.
func takeOut(values []float64, groups []int, count int) {
	sums, sizes := make([]float64, count), make([]float64, count)
	for i, group := range groups {
		sums[group], sizes[group] = sums[group]+values[i], sizes[group]+1
	}
	for i, group := range groups {
		values[i] -= sums[group] / sizes[group]
	}
}

func squares(values []float64) (sum float64) {
	for _, value := range values {
		sum += float64(value * value)
	}
	return sum
}
