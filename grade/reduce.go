package grade

import (
	"math"
	"slices"

	"github.com/fanseal/fanseal/sweep/plan"
)

// Reduce turns one or more values into one finite number. It may reorder them.
func Reduce(how plan.Reduce, values []float64) float64 {
	if percent, ok := how.Percentile(); ok {
		slices.Sort(values)
		// It lies between two neighbours, in hundredths.
		at, part := percent*(len(values)-1)/100, float64(percent*(len(values)-1)%100)
		if part == 0 || values[at] == values[at+1] {
			return values[at]
		}
		return finite(float64(values[at]*((100-part)/100)) + float64(values[at+1]*(part/100)))
	}
	switch how {
	case plan.IQM:
		slices.Sort(values)
		return Reduce(plan.Mean, values[len(values)/4:len(values)-len(values)/4])
	case plan.Min:
		return slices.Min(values)
	case plan.Max:
		return slices.Max(values)
	case plan.Median:
		slices.Sort(values)
		return Reduce(plan.Mean, values[(len(values)-1)/2:len(values)/2+1])
	case plan.Sum:
		return finite(sumOf(values, 1))
	default:
		n := float64(len(values))
		if sum := sumOf(values, 1); !math.IsInf(sum, 0) {
			return sum / n
		}
		return finite(sumOf(values, n))
	}
}

func sumOf(values []float64, divisor float64) float64 {
	sum := 0.0
	for _, value := range values {
		// The conversion forbids a fused multiply-add, which rounds differently by platform.
		sum += float64(value / divisor)
	}
	return sum
}

func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }
