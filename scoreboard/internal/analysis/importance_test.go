package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// weigh draws n candidates of four parameters from 0 to 1, and returns their importance to f.
func weigh(random *rand.Rand, n int, f func(x []float64) float64) []float64 {
	factors, scores := make([]Factor, 4), make([]float64, n)
	for i := range scores {
		x := []float64{random.Float64(), random.Float64(), random.Float64(), random.Float64()}
		scores[i] = f(x)
		for j := range factors {
			factors[j] = Factor{append(factors[j].Values, int(1e6*x[j])), true}
		}
	}
	sorted := slices.Sorted(slices.Values(scores))
	for i, score := range scores {
		place, _ := slices.BinarySearch(sorted, score)
		scores[i] = float64(place)
	}
	return Importance(scores, factors)
}

func TestImportanceOfKnownFunctions(t *testing.T) {
	for name, c := range map[string]struct {
		f    func(x []float64) float64
		want []float64
	}{
		"one":           {func(x []float64) float64 { return x[2] }, []float64{0, 0, 1, 0}},
		"a valley":      {func(x []float64) float64 { return math.Abs(x[0] - 0.5) }, []float64{1, 0, 0, 0}},
		"two alike":     {func(x []float64) float64 { return x[0] - x[1] }, []float64{0.5, 0.5, 0, 0}},
		"twice as much": {func(x []float64) float64 { return 2*x[0] + x[3] }, []float64{0.8, 0, 0, 0.2}},
		"with outliers": {func(x []float64) float64 { return math.Exp(200 * x[1]) }, []float64{0, 1, 0, 0}},
		"only together": {func(x []float64) float64 { return (x[0] - 0.5) * (x[1] - 0.5) }, []float64{0, 0, 0, 0}},
		"one that follows another": {func(x []float64) float64 {
			x[1] = (x[0] + x[1]) / 2
			return x[0]
		}, []float64{1, 0, 0, 0}},
	} {
		got := weigh(rand.New(rand.NewPCG(1, 1)), 2000, c.f)
		if !slices.EqualFunc(got, c.want, func(a, b float64) bool { return math.Abs(a-b) < 0.05 }) {
			t.Errorf("%s: %.3f, want %v", name, got, c.want)
		}
	}
}

func TestIrrelevantParametersScoreZero(t *testing.T) {
	const studies = 500
	random := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{12, 20, 50} {
		for _, weight := range []float64{0, 10} {
			found, blamed, sum := 0, 0, 0.0
			for range studies {
				shares := weigh(random, n, func(x []float64) float64 { return weight*x[0] + random.Float64() })
				if shares[0] > 0.5 {
					found++
				}
				for _, share := range shares[1:] {
					if sum += share; share > 0 {
						blamed++
					}
				}
			}
			t.Logf("%d candidates, weight %v: found %d; %d of %d idle ones blamed, with a mean of %.4f", n, weight, found, blamed, 3*studies, sum/(3*studies))
			if blamed > 3*studies/50 || sum/(3*studies) > 0.01 || weight > 0 && found < studies*95/100 {
				t.Fail()
			}
		}
	}
}

func TestImportanceNeedsData(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	if got := weigh(random, minForImportance-1, func(x []float64) float64 { return x[0] }); got != nil {
		t.Errorf("too few candidates give %v", got)
	}
	if got := weigh(random, 100, func([]float64) float64 { return 1 }); got != nil {
		t.Errorf("equal candidates give %v", got)
	}
	names, halves, places := Factor{}, Factor{}, []float64{}
	for i := range 20 {
		names.Values, halves.Values, places = append(names.Values, i), append(halves.Values, i/10), append(places, float64(i/10))
	}
	if got := Importance(places, []Factor{names, halves}); !math.IsNaN(got[0]) || got[1] != 1 {
		t.Errorf("a name for each candidate, and a choice that decides all, give %v", got)
	}
}
