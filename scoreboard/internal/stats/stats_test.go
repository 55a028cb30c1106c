package stats

import (
	"bytes"
	"encoding/json"
	"math"
	"os/exec"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/sweep/plan"
)

const withScipy = `
import json, sys
import numpy as np
from scipy import stats
a, b = map(np.array, json.load(sys.stdin))
n = len(a)
wins, losses = int(sum((a > 3) & (b <= 3))), int(sum((a <= 3) & (b > 3)))
print(json.dumps({
    "mean": list(stats.ttest_1samp(a, 0).confidence_interval()),
    "sum": [n * end for end in stats.ttest_1samp(a, 0).confidence_interval()],
    "share": list(stats.binomtest(int(sum(a > 3)), n).proportion_ci(method="wilson")),
    "paired": [stats.ttest_rel(a, b).pvalue],
    "signs": [stats.binomtest(wins, wins + losses).pvalue],
    "reduced": [stats.trim_mean(a, 0.25), *np.percentile(a, [1, 33, 90])],
}))`

func TestFiguresAgreeWithScipy(t *testing.T) {
	python := need.Env(t, "FANSEAL_TEST_VENV", "a Python with scipy") + "/bin/python"
	a := []float64{3.1, 4.7, 2.2, 5.9, 3.3, 8.25, 3.05, 4.4, 1.5, 6.1, 3.9}
	b := []float64{2.9, 3.6, 2.4, 2.8, 2.7, 6.5, 3.2, 2.1, 3.1, 2.95, 1.2}
	for _, n := range []int{2, 5, 11} {
		a, b := a[:n], b[:n]
		input, err := json.Marshal([][]float64{a, b})
		need.NoError(t, err)
		command := exec.CommandContext(t.Context(), python, "-c", withScipy)
		command.Stdin = bytes.NewReader(input)
		output, err := command.Output()
		need.NoError(t, err)
		var want map[string][]float64
		need.NoError(t, json.Unmarshal(output, &want))

		passes := func(x float64) float64 { return map[bool]float64{true: 1}[x > 3] }
		var seeds [][]float64
		var lead, inPasses Lead
		var passed float64
		for i := range a {
			seeds, passed = append(seeds, a[i:i+1]), passed+passes(a[i])
			lead.Add(a[i], b[i], 1)
			inPasses.Add(passes(a[i]), passes(b[i]), 1)
		}
		reduce := func(how plan.Reduce) float64 { return grade.Reduce(how, slices.Clone(a)) }
		for name, got := range map[string][]float64{
			"mean": Of(reduce(plan.Mean), plan.Mean, seeds)[:], "sum": Of(reduce(plan.Sum), plan.Sum, seeds)[:],
			"share": OfShare(passed/float64(n), n)[:], "paired": {lead.P()}, "signs": {inPasses.P()},
			"reduced": {reduce(plan.IQM), reduce("p1"), reduce("p33"), reduce("p90")},
		} {
			if !slices.EqualFunc(got, want[name], func(x, y float64) bool { return math.Abs(x-y) <= 1e-7*math.Abs(y) }) {
				t.Errorf("%s of %d: got %v, and scipy %v", name, n, got, want[name])
			}
		}
	}
}

// A quantile whose ninth digit hung on its last bits could round differently on another processor.
func TestRoundingHidesTheLibrarysLastBits(t *testing.T) {
	for seeds := 2; seeds <= 1000; seeds++ {
		if exact := studentsT(seeds).Quantile(1 - Level/2); rounded(exact*(1-1e-13)) != rounded(exact*(1+1e-13)) {
			t.Errorf("with %d seeds, %v is too near the middle of two roundings", seeds, exact)
		}
	}
}

func TestExtremeValuesGiveFiniteFigures(t *testing.T) {
	const huge, tiny = math.MaxFloat64, math.SmallestNonzeroFloat64
	for _, values := range [][]float64{{huge, -huge, huge}, {tiny, 0, 0}, {0.1, 0.1, 0.1}, {huge, huge, huge}} {
		var lead Lead
		for _, value := range values {
			lead.Add(value, -value, 1)
		}
		for _, how := range []plan.Reduce{plan.Mean, plan.Sum, plan.Median, plan.IQM, plan.Max, "p90"} {
			metric := grade.Reduce(how, slices.Clone(values))
			ends := Of(metric, how, [][]float64{values[:1], values[1:2], values[2:]})
			if _, err := json.Marshal([]float64{ends[0], ends[1], lead.P()}); err != nil || ends[0] > metric || ends[1] < metric {
				t.Errorf("the %s of %v is %v, in %v: %v", how, values, metric, ends, err)
			}
		}
	}
}

func TestTheFirstCountsAmongThoseCompared(t *testing.T) {
	for _, c := range []struct {
		ps   []float64
		want []bool
	}{
		{[]float64{0.024}, []bool{false}},
		{[]float64{0.026}, []bool{true}},
		{[]float64{0.02, 0.001, 0.016}, []bool{false, false, false}},
		{[]float64{0.02, 0.001, 0.017}, []bool{true, false, true}},
	} {
		if got := Tied(c.ps); !slices.Equal(got, c.want) {
			t.Errorf("for %v the tied are %v, want %v", c.ps, got, c.want)
		}
	}
}

func TestAWildRivalThatLosesEverySeedIsBehind(t *testing.T) {
	var lead Lead
	for seed := range 12 {
		lead.Add(0, -math.Pow(3, float64(seed)), 1)
	}
	if p := lead.P(); p != 2.0/4096 {
		t.Errorf("p is %v", p)
	}
}
