package stats

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPassAtIsTheExactRatio(t *testing.T) {
	for _, n := range []int{1, 2, 7, 200, 10_000} {
		for _, k := range []int{1, 2, n / 3, n - 1, n} {
			for _, c := range []int{0, 1, 2, n / 2, n - 1, n} {
				if k < 1 || k > n || c > n {
					continue
				}
				all, failing := new(big.Int).Binomial(int64(n), int64(k)), new(big.Int).Binomial(int64(n-c), int64(k))
				want, _ := new(big.Rat).SetFrac(failing.Sub(all, failing), all).Float64()
				if got := PassAt(k, n, c); math.Abs(got-want) > 1e-13*want || got > 1 {
					t.Errorf("pass@%d with %d of %d is %v, want %v", k, c, n, got, want)
				}
			}
		}
	}
}

// difficulties give a problem's chance of a pass, with the mean of that.
var difficulties = map[string]struct {
	draw func(*rand.Rand) float64
	mean float64
}{
	"even":           {func(*rand.Rand) float64 { return 0.5 }, 0.5},
	"uniform":        {(*rand.Rand).Float64, 0.5},
	"mostly hard":    {func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 9) }, 0.1},
	"all or nothing": {func(r *rand.Rand) float64 { return float64(min(r.IntN(4), 1)) }, 0.75},
	"rarely solved":  {func(r *rand.Rand) float64 { return float64(r.IntN(50) / 49) }, 0.02},
	"nearly always":  {func(*rand.Rand) float64 { return 0.99 }, 0.99},
}

// scoresOn draws an entrant's pass@1 on each problem.
func scoresOn(random *rand.Rand, chances []float64, samples int) []float64 {
	scores := make([]float64, len(chances))
	for i, chance := range chances {
		passed := 0
		for range samples {
			if random.Float64() < chance {
				passed++
			}
		}
		scores[i] = PassAt(1, samples, passed)
	}
	return scores
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// eachSuite calls check with a function that draws a suite's chances, for many kinds of suite.
func eachSuite(check func(name string, random *rand.Rand, draw func() []float64, samples int, mean float64)) {
	for name, kind := range difficulties {
		for _, problems := range []int{3, 10, 164} {
			for _, samples := range []int{1, 10} {
				random := rand.New(rand.NewPCG(uint64(problems), uint64(samples)))
				check(name, random, func() []float64 {
					chances := make([]float64, problems)
					for i := range chances {
						chances[i] = kind.draw(random)
					}
					return chances
				}, samples, kind.mean)
			}
		}
	}
}

func TestIntervalsOfScoresCoverTheTruth(t *testing.T) {
	const suites = 1000
	var coverage []int
	eachSuite(func(name string, random *rand.Rand, draw func() []float64, samples int, mean float64) {
		covered := 0
		for range suites {
			scores := scoresOn(random, draw(), samples)
			ends, score := OfScores(scores), sum(scores)/float64(len(scores))
			if ends[0] < 0 || ends[0] > score || ends[1] < score || ends[1] > 1 || ends[0] == ends[1] {
				t.Fatalf("the interval of %v is %v", scores, ends)
			}
			if ends[0] <= mean && mean <= ends[1] {
				covered++
			}
		}
		if coverage = append(coverage, covered); covered < 925 {
			t.Errorf("%s, %d problems of %d samples: %d of %d intervals cover the truth", name, len(draw()), samples, covered, suites)
		}
	})
	slices.Sort(coverage)
	t.Logf("of %d intervals, so many cover the truth: %v", suites, coverage)
	// Agresti and Coull's own interval for 82 of 164.
	if ends := OfScores(slices.Repeat([]float64{0, 1}, 82)); math.Abs(ends[0]-0.42436) > 1e-5 {
		t.Errorf("got %v", ends)
	}
}

// isClear reports whether the best of the entrants is told from all the others, and which it is.
func isClear(entrants [][]float64) (best int, isClear bool) {
	for i := range entrants {
		if sum(entrants[i]) > sum(entrants[best]) {
			best = i
		}
	}
	var ps []float64
	for _, other := range slices.Delete(slices.Clone(entrants), best, best+1) {
		ps = append(ps, LeadByProblem(entrants[best], other))
	}
	return best, !slices.Contains(Tied(ps), true)
}

func TestEqualEntrantsAreTied(t *testing.T) {
	const suites = 300
	most := map[int]int{}
	eachSuite(func(name string, random *rand.Rand, draw func() []float64, samples int, _ float64) {
		for _, count := range []int{2, 5} {
			winners := 0
			for range suites {
				chances, entrants := draw(), make([][]float64, count)
				for i := range entrants {
					entrants[i] = scoresOn(random, chances, samples)
				}
				if _, won := isClear(entrants); won {
					winners++
				}
			}
			if most[count] = max(most[count], winners); winners > suites*Level {
				t.Errorf("%s, %d problems of %d samples: one of %d equals won %d of %d suites", name, len(draw()), samples, count, winners, suites)
			}
		}
	})
	t.Logf("by the number of entrants, the most clear winners in %d suites: %v", suites, most)
}

func TestARealLeadOnProblemsIsFound(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		weaker, stronger := make([]float64, 164), make([]float64, 164)
		for i := range weaker {
			weaker[i] = 0.9 * random.Float64()
			stronger[i] = weaker[i] + 0.1
		}
		if best, won := isClear([][]float64{scoresOn(random, weaker, 10), scoresOn(random, stronger, 10), scoresOn(random, weaker, 10)}); won && best == 1 {
			found++
		}
	}
	if t.Logf("found in %d of 100 suites", found); found < 95 {
		t.Fail()
	}
}
