//go:build unix

package e2e_test

import (
	"math"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestHalvingFindsTheBestControllerWithAFifthOfTheRuns(t *testing.T) {
	u := newUser(t)
	u.copyExample("halving")
	u.Run("enqueue", "sweep.yaml", "-dry-run").Want(0, "740 trials in 4 rounds", "round 1: 64 candidates x 1 scenario x 3 more seeds")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0, "Of 5 finalists")
	u.Run("report", "out", "-verify").Want(0, "each promotion")
	u.wantOnPage("out", "the best 64 on 4 seeds", "a Halton sample", "kx: log_uniform(0.2, 10)")
	u.Run("report", "out", "-baseline", "out").Want(0)
	u.Run("report", "out", "-show", "739").Want(0, "round    3", `"seed":1019`)

	// The full evaluation is a draft, to save the test's time.
	u.Write("full.yaml", regexp.MustCompile(`(?m)^  (halving|confirm):.*\n`).ReplaceAllString(u.Read("sweep.yaml"), "")+"agree: {copies: 1}\n")
	u.Run("enqueue", "full.yaml", "-bundle", "full").Want(0)
	halved, full := u.Report("out"), u.Report("full")
	var found, best []float64
	for _, trial := range u.Trials("full") {
		cost, err := strconv.ParseFloat(trial.Metrics.Text("cost"), 64)
		u.must(err)
		if delete(trial.Params, "seed"); sameJSON(trial.Params, halved.Candidates[0].Params) {
			found = append(found, cost)
		}
		if sameJSON(trial.Params, full.Candidates[0].Params) {
			best = append(best, cost)
		}
	}
	// Pairing by seed gives the smaller standard error, and so the harder test.
	var gap, squares float64
	for seed := range 16 {
		gap, squares = gap+(found[seed]-best[seed])/16, squares+(found[seed]-best[seed])*(found[seed]-best[seed])/16
	}
	if standardError := math.Sqrt((squares - gap*gap) / 15); gap > 2*standardError || 5*halved.Totals.Trials > full.Totals.Trials {
		t.Errorf("the winner is %g worse, with a standard error of %g, after %d trials of %d", gap, standardError, halved.Totals.Trials, full.Totals.Trials)
	}
}

func TestAStudyEndsOnceNothingHasScored(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`throw new Error("broken")`, "parameters: {kp: [1, 2, 3, 4]}", "seeds: 4", lowestCost, "search: {halving: {first: 1, keep: 0.5}}")
	result := u.Run("enqueue", sweep, "-bundle", "out", "-format", "json", "-progress", "json").Want(1, "every trial failed", `{"progress":{"round":0,"trials":4,"done":4,"failed":4,`)
	if totals := clitest.Decode[struct{ Totals studyTotals }](result)[0].Totals; totals.Rounds != 1 || totals.Runs != 8 {
		t.Errorf("the totals are %+v", totals)
	}
	u.Run("report", "out", "-verify").Want(0)
}

// The same trials run as 200 rounds of one, and as one round, in rooms that stay open.
func BenchmarkRoundsBesideOneRound(b *testing.B) {
	const rounds = 200
	u := newUser(b)
	sweep := u.sweep(bowl, lowestCost)
	var apart, together time.Duration
	for b.Loop() {
		d, all := u.drive(sweep, "-bundle", b.TempDir()), make([]int, rounds)
		d.want(0, -1)
		start := time.Now()
		for i := range rounds {
			d.want(i+1, i)
			all[i] = rounds + i
		}
		middle := time.Now()
		d.want(rounds+1, all...)
		apart, together = apart+middle.Sub(start), together+time.Since(middle)
		d.end(nil, 0)
	}
	b.ReportMetric(apart.Seconds()/float64(b.N), "rounds-s")
	b.ReportMetric(together.Seconds()/float64(b.N), "one-round-s")
	b.ReportMetric(1000*(apart-together).Seconds()/float64(b.N*rounds), "added-ms/round")
}
