//go:build unix

package e2e_test

import (
	"reflect"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

type scoredCandidate struct {
	Rank         int
	Params       clitest.Values
	Metric       float64
	Metrics      map[string]float64
	Interval     []float64
	PassInterval []float64 `json:"pass_interval"`
	Tied         bool      `json:"tied_with_first"`
	Pareto       *bool
}

func (u user) scored(args ...string) []scoredCandidate {
	u.TB.Helper()
	return clitest.Decode[struct{ Candidates []scoredCandidate }](u.Run("report", append(args, "-format", "json")...).Want(0))[0].Candidates
}

func TestALeadThatIsNoiseIsATie(t *testing.T) {
	u := newUser(t)
	// Each gain draws its own noise, and all share a larger one.
	sweep := u.sweep(`const draws = [0, 1, 2, 3].map(Math.random);
		console.log(JSON.stringify({ok: true, cost: 20 * draws[0] + draws[params.gain] + [0, 3, 0, 0.1][params.gain]}))`,
		"parameters: {gain: [1, 2, 3]}", "seeds: 8", "pass: ok", lowestCost)
	u.Run("enqueue", sweep, "-bundle", "out").Want(0, "is tied with 1 other", "seeds would tell it from gain=")
	ranking := u.scored("out")
	if last := ranking[2]; !ranking[0].Tied || !ranking[1].Tied || last.Tied || last.Interval[0] > ranking[0].Interval[1] || last.PassInterval[1] != 1 || last.Pareto != nil {
		t.Errorf("the ranking is %+v", ranking)
	}
	u.Run("enqueue", sweep, "gain=1,2", "-bundle", "clear").Want(0, "gain=2 is clearly first")
	u.Run("enqueue", sweep, "seeds=1", "-bundle", "once").Want(0, "ranks first", "With one seed, noise was not measured.")
	if once := u.scored("once"); once[0].Interval != nil || once[0].PassInterval != nil || !once[0].Tied || once[1].Tied {
		t.Errorf("with one seed the ranking is %+v", once)
	}
}

func TestEqualCandidatesShareARank(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`console.log(JSON.stringify({gain: params.k < 16 ? 2 : 1}))`, "parameters: {k: {range: [0, 17, 1]}}", "metric: gain")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0, "k=0 is tied with 15 others")
	for i, c := range u.scored("out") {
		if c.Rank != 1+i/16*16 || c.Tied != (i < 16) {
			t.Errorf("candidate %d is %+v", i, c)
		}
	}
}

func TestSeveralMetricsAreKeptAndAnyCanRank(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`const {k, seed} = params;
		console.log(JSON.stringify({eval: {loss: k + seed, curve: [1, 2]}, ms: [0, 30, 10, 20][k] + 10 * seed, size: k == 1 ? null : 5 - k, a: {b: 1}, "a.b": 2, note: "text"}))`,
		"parameters: {k: [1, 2, 3]}", "seeds: 5", "metric: [{name: eval.loss, goal: minimize, reduce: iqm}, {name: ms, goal: minimize, reduce: p90}]",
		"search: {confirm: {top: 3, seeds: 5}}")
	u.Run("enqueue", sweep, "-bundle", "study").Want(0)
	u.Run("report", "study", "-verify").Want(0)
	u.edit("sweep.yaml", "search: {confirm: {top: 3, seeds: 5}}", "")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0, "k=1 is clearly first")
	ranking := u.scored("out")
	if want := map[string]float64{"eval.loss": 4, "ms": 46, "size": 3, "a.b": 2}; !reflect.DeepEqual(ranking[1].Metrics, want) || !*ranking[0].Pareto || !*ranking[1].Pareto || *ranking[2].Pareto {
		t.Errorf("the ranking is %+v", ranking)
	}
	u.Run("report", "out", "-format", "csv").Want(0, ",pareto,metrics.eval.loss,metrics.ms,metrics.a.b,metrics.size\n", ",true,3,66,2,\n")

	for want, flags := range map[string][]string{"231": {"-metric", "ms"}, "321": {"-metric", "size", "-goal", "minimize"}, "32": {"-goal", "maximize"}} {
		got := ""
		for _, c := range u.scored(append(flags, "out")...)[:len(want)] {
			got += c.Params.Text("k")
		}
		if got != want {
			t.Errorf("with %v the order is %s, want %s", flags, got, want)
		}
	}
	u.Run("report", "out", "-metric", "ms", "-format", "json").Want(0, `"planned_scoring":{"version":2,"metric":{"name":"eval.loss"`, "not the planned rule")
	u.Run("report", "out", "-metric", "ms", "-o", "site").Want(0)
	u.Run("report", "out", "-verify", "-page", "site/index.html").Want(0, "does not rank by the planned rule")
	u.Run("report", "study", "-verify", "-page", "site/index.html").Want(4, "it is the page of the batch")
	u.Run("report", "out", "-metric", "sise", "-goal", "minimize").Want(2, `"size"`)
	u.Run("report", "out", "-metric", "size").Want(2, "add -goal")
	u.Run("report", "out", "-metric", "ms", "-baseline", "out").Want(2, "planned rule")

	for line, says := range map[string]string{
		"metric: []": "a list of 1 to 16", "metric: [ms, ms]": "twice", "metric: {name: ms, reduce: p100}": "p1 to p99", "metric: {name: ms, reduce: imq}": "iqm",
	} {
		u.Run("enqueue", u.sweep("", line), "-dry-run").Want(2, "sweep.yaml:2", says)
	}
}
