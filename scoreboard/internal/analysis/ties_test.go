package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// simulator returns a function that ranks a batch whose every trial has the value that it draws.
func simulator(t *testing.T, candidates, seeds int, how plan.Reduce) func(draw func(candidate int) float64) *Ranking {
	p := bt.Plan("simulated")
	p.CandidateAxes, p.Seeds, p.Agree.Copies = []plan.Axis{bt.Axis("k", bt.Numbers(candidates)...)}, bt.Numbers(seeds), 1
	tally := grade.NewTally(p)
	need.NoError(t, tally.AddRoom(bt.Room("a", "a")))
	for trial := range p.Trials() {
		tally.Add(grade.Attempt{Trial: trial, Stage: record.StageProgram, Ending: record.EndOK, Result: &record.Result{Kind: record.KindJavaScript}})
	}
	values := make([]float64, p.Trials())
	return func(draw func(int) float64) *Ranking {
		for trial := range values {
			values[trial] = draw(trial / seeds)
		}
		b := new(bundle.Bundle)
		b.Tally, b.Plan = tally.Rescored(plan.Metric{Name: "m", Goal: plan.Maximize, Reduce: how}, func(trial int) (float64, bool) { return values[trial], true })
		return NewRanking(b, nil)
	}
}

func TestEqualCandidatesSeldomHaveAClearWinner(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, kind := range []struct {
		name string
		draw func(int) float64
	}{
		{"normal", func(int) float64 { return random.NormFloat64() }},
		{"skewed", func(int) float64 { return math.Exp(random.NormFloat64()) }},
		{"pass or fail", func(int) float64 { return float64(random.IntN(2)) }},
	} {
		for _, size := range []struct{ candidates, batches int }{{2, 1000}, {12, 300}, {200, 60}} {
			for _, seeds := range []int{5, 10, 30} {
				rank, won, missed := simulator(t, size.candidates, seeds, plan.Mean), 0, 0
				for range size.batches {
					r := rank(kind.draw)
					if r.Others == 0 {
						won++
					}
					// Any one of them is as good as the best.
					if !r.Tied(0) {
						missed++
					}
				}
				text := fmt.Sprintf("%s, %d candidates, %d seeds: a clear winner in %d of %d, and a given one left out of the tie in %d", kind.name, size.candidates, seeds, won, size.batches, missed)
				if t.Log(text); 20*won > size.batches || 20*missed > size.batches {
					t.Error(text)
				}
			}
		}
	}
}

func TestALeadOfFourDeviationsIsFoundWithTenSeeds(t *testing.T) {
	const batches = 100
	random := rand.New(rand.NewPCG(2, 2))
	for _, candidates := range []int{2, 12, 200} {
		rank, found := simulator(t, candidates, 10, plan.Mean), 0
		for range batches {
			r := rank(func(candidate int) float64 { return random.NormFloat64() + 4*float64(1-min(candidate, 1)) })
			if r.First.Candidate == 0 && r.Others == 0 {
				found++
			}
		}
		if t.Logf("%d candidates: found in %d of %d", candidates, found, batches); found < batches*95/100 {
			t.Fail()
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const candidates = 1000
	random := rand.New(rand.NewPCG(3, 3))
	for _, c := range []struct {
		how          plan.Reduce
		seeds        []int
		truth, least float64
	}{
		{plan.Mean, []int{2, 5, 10, 30}, 0, 0.93}, {plan.Sum, []int{5}, 0, 0.93},
		{plan.Median, []int{10}, 0, 0.92}, {plan.IQM, []int{10}, 0, 0.92}, {"p90", []int{30}, 1.2816, 0.85},
	} {
		for _, seeds := range c.seeds {
			r, covered := simulator(t, candidates, seeds, c.how)(func(int) float64 { return random.NormFloat64() }), 0.0
			for _, s := range r.Standings {
				if ends := r.Interval(s); ends[0] <= c.truth && c.truth <= ends[1] {
					covered += 1.0 / candidates
				}
			}
			if t.Logf("%s of %d seeds: %.3f", c.how, seeds, covered); covered < c.least || covered > 0.98 {
				t.Fail()
			}
		}
	}
}

func TestTheSeedsThatAreSaidToBeNeededUsuallySuffice(t *testing.T) {
	// The lead is 0.5, and its standard deviation 1.
	pilot := []float64{1.5, -0.5, 1.5, -0.5, 0.5, 0, 0, 0, 0, 0}
	needed := simulator(t, 2, 5, plan.Mean)(func(int) (next float64) { next, pilot = pilot[0], pilot[1:]; return next }).SeedsNeeded
	random, rank, found := rand.New(rand.NewPCG(4, 4)), simulator(t, 2, needed, plan.Mean), 0
	for range 400 {
		if rank(func(candidate int) float64 { return float64(1-candidate) * (0.5 + random.NormFloat64()) }).Others == 0 {
			found++
		}
	}
	if found < 290 || found > 350 {
		t.Errorf("%d seeds found the lead in %d of 400, want about 320", needed, found)
	}
}

func TestTheFrontIsThoseThatNoOtherBeats(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, metrics := range []int{2, 3} {
		p := bt.Plan("front")
		p.CandidateAxes, p.Scoring.Metric = []plan.Axis{bt.Axis("k", bt.Numbers(60)...)}, plan.Metric{Name: "a", Goal: plan.Maximize, Reduce: plan.Mean}
		p.OtherMetrics = []plan.Metric{{Name: "b", Goal: plan.Minimize, Reduce: plan.Mean}, {Name: "c.d", Goal: plan.Minimize, Reduce: plan.Mean}}[:metrics-1]
		costs := make([][]float64, 60)
		for k := range costs {
			a := float64(random.IntN(6))
			costs[k] = []float64{a, float64(random.IntN(3)) - a, float64(random.IntN(3))}
		}
		b, _ := bt.Write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
			c := costs[ask.Trial]
			return bt.Answer{Stdout: fmt.Sprintf(`{"a": %g, "b": %g, "c": {"d": %g}}`, -c[0], c[1], c[2])}
		}})
		read, err := ReadMetrics(t.Context(), b)
		need.NoError(t, err)
		r := NewRanking(b, read)
		for k, own := range costs {
			beaten := slices.ContainsFunc(costs, func(other []float64) bool {
				return noWorse(other[:metrics], own) && !slices.Equal(other[:metrics], own[:metrics])
			})
			if r.OnFront(k) == beaten {
				t.Errorf("with %d metrics, %v is on the front: %t", metrics, own, r.OnFront(k))
			}
		}
	}
}
