// Package stats says how far to trust a score, with a seed as one observation. docs/statistics.md gives the methods.
//
// The distributions come from a library whose last bits depend on the processor, so
// their results are rounded. The rest is arithmetic that is the same on every machine.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Level is the chance of error that intervals and tests allow.
const Level = 0.05

// An Interval is a low and a high end.
type Interval [2]float64

func rounded(x float64) float64 {
	const digits = 9
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return x
}

func studentsT(observations int) distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(observations - 1)}
}

// criticals keeps the results of critical, since thousands of candidates have as many seeds as each other.
var criticals sync.Map

// critical returns how many standard errors an interval reaches to each side.
func critical(observations int) float64 {
	if known, ok := criticals.Load(observations); ok {
		return known.(float64)
	}
	t := rounded(studentsT(observations).Quantile(1 - Level/2))
	criticals.Store(observations, t)
	return t
}

// spread returns the mean and the standard deviation of two or more values.
func spread(values []float64) (mean, deviation float64) {
	if slices.Min(values) == slices.Max(values) {
		return values[0], 0 // a mean of equal values may be rounded away from them
	}
	mean = grade.Reduce(plan.Mean, values)
	// Halves, scaled by the largest, cannot overflow. The conversions forbid a fused multiply-add.
	var largest, squares float64
	for _, value := range values {
		largest = max(largest, math.Abs(float64(value/2)-float64(mean/2)))
	}
	for _, value := range values {
		scaled := (float64(value/2) - float64(mean/2)) / max(largest, math.SmallestNonzeroFloat64)
		squares += float64(scaled * scaled)
	}
	return mean, min(2*math.Sqrt(squares/float64(len(values)-1))*largest, math.MaxFloat64)
}

// Of returns the interval of a reduced metric, given each seed's values. It is nil with fewer than two seeds.
func Of(metric float64, how plan.Reduce, seeds [][]float64) *Interval {
	if len(seeds) < 2 {
		return nil
	}
	n := float64(len(seeds))
	var standardError float64
	switch how {
	case plan.Mean:
		_, deviation := spread(reduceEach(how, seeds))
		standardError = deviation / math.Sqrt(n)
	case plan.Sum:
		_, deviation := spread(reduceEach(how, seeds))
		standardError = deviation * math.Sqrt(n)
	default:
		_, deviation := spread(resample(how, seeds))
		standardError = deviation * math.Sqrt(n/(n-1))
	}
	half := float64(critical(len(seeds)) * standardError)
	return &Interval{max(metric-half, -math.MaxFloat64), min(metric+half, math.MaxFloat64)}
}

func reduceEach(how plan.Reduce, seeds [][]float64) []float64 {
	values := make([]float64, len(seeds))
	for i := range seeds {
		values[i] = grade.Reduce(how, slices.Clone(seeds[i]))
	}
	return values
}

// resample returns the metric of each of many draws of the seeds, with replacement. The draws are always the same.
func resample(how plan.Reduce, seeds [][]float64) []float64 {
	const draws = 200
	random, metrics := rand.NewPCG(1, 2), make([]float64, draws)
	var values []float64
	for i := range metrics {
		values = values[:0]
		for range seeds {
			values = append(values, seeds[random.Uint64()%uint64(len(seeds))]...)
		}
		metrics[i] = grade.Reduce(how, values)
	}
	return metrics
}

// OfShare returns Wilson's interval of a share of trials. It is nil with fewer than two seeds.
func OfShare(share float64, seeds int) *Interval {
	if seeds < 2 {
		return nil
	}
	z, n := rounded(distuv.UnitNormal.Quantile(1-Level/2)), float64(seeds)
	squared := float64(z * z)
	middle := (float64(n*share) + float64(squared/2)) / (n + squared)
	half := float64(z / (n + squared) * math.Sqrt(float64(n*share*(1-share))+float64(squared/4)))
	ends := Interval{middle - half, middle + half}
	// Rounding could leave 0 or 1 just outside.
	if share == 0 || share == 1 {
		ends[int(share)] = share
	}
	return &ends
}
