package scoreboard_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// samplePlan draws n candidates: a uniform gain, an idle parameter, and in the map opt a log-uniform rate and a choice.
func samplePlan(n int) *plan.Plan {
	p, random := scoredPlan("sample"), rand.New(rand.NewPCG(1, 2))
	columns := []plan.Column{{Name: "idle"}, {Name: "gain"}, {Name: "opt"}}
	for range n {
		for i, value := range []string{
			fmt.Sprint(random.IntN(1000)), fmt.Sprint(random.IntN(1000)),
			fmt.Sprintf(`{"rate":%de-%d,"kind":%q}`, 10+random.IntN(90), 3+random.IntN(3), []string{"adam", "sgd", "lion"}[random.IntN(3)]),
		} {
			columns[i].Values = append(columns[i].Values, value)
		}
	}
	p.Scoring.Pass, p.CandidateAxes = "", []plan.Axis{{Columns: columns}}
	p.Search = &plan.Search{Method: plan.Random, Space: []plan.Dimension{
		{Path: []string{"gain"}, Distribution: "uniform", Arguments: []float64{0, 1000}},
		{Path: []string{"opt", "rate"}, Distribution: "log_uniform", Arguments: []float64{1e-4, 0.1}},
	}}
	return p
}

// sampleCost has the gain matter most, and the kind a little. The first trial diverges.
func sampleCost(ask bt.Ask) bt.Answer {
	cost := 500 + max(whole(ask, "gain")-600, 600-whole(ask, "gain")) + ask.Trial*37%40
	if strings.Contains(ask.Param("opt"), "sgd") {
		cost += 150
	}
	if ask.Trial == 0 {
		cost = 1e12
	}
	return bt.Answer{Stdout: fmt.Sprintf("{\"ok\":%t,\"cost\":%d,\"time\":%d,\"size\":%d}\n", cost < 700, cost, whole(ask, "gain")+whole(ask, "idle"), 1000-whole(ask, "idle"))}
}

func halved() bt.Batch {
	p := samplePlan(64)
	p.Seeds, p.Search.Halving = bt.Numbers(4), []plan.Rung{{Candidates: 64, Seeds: 1}, {Candidates: 16, Seeds: 2}, {Candidates: 6, Seeds: 4}}
	p.Search.Confirm = plan.Confirm{Top: 3, Seeds: []string{"7", "8", "9"}}
	p.OtherMetrics = []plan.Metric{{Name: "time", Goal: plan.Minimize, Reduce: plan.Mean}, {Name: "size", Goal: plan.Minimize, Reduce: plan.Mean}}
	return bt.Batch{Plan: p, Answer: sampleCost}
}

// drivenFor asks for one candidate a round. Every third lacks the parameter idle.
func drivenFor(rounds int) bt.Batch {
	p := samplePlan(max(rounds, 1))
	batch := bt.Batch{Plan: p, Answer: sampleCost}
	for round := range rounds {
		params := p.CandidateParams(round)
		batch.Asks = append(batch.Asks, []plan.Params{params[max(round%3-1, 0):]})
	}
	p.CandidateAxes, p.Search.Method = nil, plan.Driven
	p.OtherMetrics = []plan.Metric{{Name: "time", Goal: plan.Maximize, Reduce: plan.Mean}}
	return batch
}

// cube has three parameters and a scenario. Every pair of values passes with some value of the third.
func cube() bt.Batch {
	p := scoredPlan("cube")
	p.CandidateAxes = []plan.Axis{bt.Axis("gain", "1", "2", "3"), bt.Axis("kd", "0", "1", "2"), bt.Axis("ki", "0", "1", "2")}
	p.ScenarioAxes = []plan.Axis{bt.Axis("wind", "0", "5")}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		gain, kd, ki := whole(ask, "gain"), whole(ask, "kd"), whole(ask, "ki")
		return metrics((gain-1)*kd*ki == 0 || gain+kd+ki == 4, 100*gain+10*kd+ki+whole(ask, "wind"))
	}}
}

// alike has names and values that differ only far from their start.
func alike() bt.Batch {
	const long = "a_controller_with_a_rather_long_name_"
	p := scoredPlan("alike")
	p.CandidateAxes = []plan.Axis{
		bt.Axis(long+"inner", bt.Quote(long+"one_final"), bt.Quote(long+"two_final"), bt.Quote(long+"six_final")),
		bt.Axis(long+"outer", "1000001", "1000002", "1000003", "1000004", "1000005", "1000006"),
		bt.Axis("solver", `"runge_kutta_2"`, `"runge_kutta_3"`, `"runge_kutta_4"`),
	}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(ask.Trial%4 > 0, ask.Trial) }}
}

// figure returns the markup of one.
func figure(t *testing.T, page, id string) string {
	t.Helper()
	_, rest, found := strings.Cut(page, `<figure id="`+id+`"`)
	if !found {
		t.Fatalf("the page has no figure %s", id)
	}
	markup, _, _ := strings.Cut(rest, "</figure>")
	return markup
}

func says(markup string) string { return words("<body><figure" + markup + "</footer>") }

type dot struct {
	candidate int
	x, y      float64
	class     string
}

func dotsOf(markup string) (dots []dot) {
	for _, m := range regexp.MustCompile(`#candidate=(\d+)" tabindex="-1"><circle cx="([\d.]+)%" cy="([\d.]+)%" r="3"(?: class="([^"]*)")?`).FindAllStringSubmatch(markup, -1) {
		d := dot{class: m[4]}
		d.candidate, _ = strconv.Atoi(m[1])
		d.x, _ = strconv.ParseFloat(m[2], 64)
		d.y, _ = strconv.ParseFloat(m[3], 64)
		dots = append(dots, d)
	}
	return dots
}

func TestPlotsOfAHalvedSample(t *testing.T) {
	b := write(t, halved())
	text := render(t, page, b)
	if ok, _ := regexp.MatchString(`in the first round .* gain [5-8]\d% opt.kind [12]?\d% idle no effect found opt.rate no effect found`, says(figure(t, text, "importance"))); !ok {
		t.Errorf("the importance is: %s", says(figure(t, text, "importance")))
	}
	if strings.Index(text, `id="heatmap"`) < strings.Index(text, `id="ranking"`) {
		t.Error("a sample leads with its heat map")
	}
	parameters := figure(t, text, "parameters")
	wantAll(t, says(parameters), "opt.rate log scale", "0.001 0.01", "higher", "dropped first, on the fewest seeds", "mean cost 1e+12 on 1 seed, rank 64")
	wantNone(t, says(parameters), "gain log scale")
	classes, top := map[string]int{}, 100.0
	for _, d := range dotsOf(parameters)[:64] {
		if classes[d.class]++; d.candidate > 0 {
			top = min(top, d.y)
		}
	}
	if got := fmt.Sprint(classes); got != "map[:2 dropped:13 early:48 first:1]" || top > 10 {
		t.Errorf("the dots are %s, and beside the outlier they rise to %v%% from the top", got, top)
	}

	out := map[int]int{}
	for _, d := range dotsOf(figure(t, text, "halving")) {
		if d.class == "out" {
			if out[int(d.x/25)]++; b.Plan.Reach(d.candidate).Round != int(d.x/25) {
				t.Errorf("%+v is dropped in the wrong round", d)
			}
		}
	}
	if got := fmt.Sprint(out); got != "map[0:48 1:10 2:3]" {
		t.Errorf("dropped by round: %s", got)
	}

	first, searched := b.Tally.Standings()[0], 0.0
	for trial := range b.Plan.Graded {
		if b.Plan.CandidateOf(trial) == first.Candidate && b.Plan.RoundOf(trial) < 3 {
			searched += b.Tally.Outcome(trial).Value / 4
		}
	}
	row := fmt.Sprintf(`search, 4 seeds confirmed, 3 seeds candidate .*? A %.4g \[[\d., ]+\] %.4g \[`, searched, first.Metric)
	if ok, _ := regexp.MatchString(row, says(figure(t, text, "finalists"))); !ok {
		t.Errorf("%s is not in: %s", row, says(figure(t, text, "finalists")))
	}
}

func TestBestSoFarOfADrivenStudy(t *testing.T) {
	b := write(t, drivenFor(200))
	text := render(t, page, b)
	var want, got []int
	for candidate := range b.Plan.Candidates() {
		if candidate == 0 || b.Tally.Standing(candidate).Metric < b.Tally.Standing(want[len(want)-1]).Metric {
			want = append(want, candidate)
		}
	}
	for _, d := range dotsOf(figure(t, text, "progress")) {
		if strings.Contains(d.class, "record") {
			got = append(got, d.candidate)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) || len(want) < 3 {
		t.Errorf("the best so far were %v, want %v", got, want)
	}
	if n := len(dotsOf(figure(t, text, "parameters"))); n != 4*200-66 {
		t.Errorf("%d dots, though 66 candidates lack one of four parameters", n)
	}
	for _, d := range dotsOf(figure(t, text, "front")) {
		beaten := false
		for _, other := range dotsOf(figure(t, text, "front")) {
			beaten = beaten || other.x < d.x && other.y < d.y
		}
		if beaten && strings.Contains(d.class, "front") {
			t.Errorf("%+v is drawn on the front, and beaten", d)
		}
	}
}

func TestWhichPlotsAPageHas(t *testing.T) {
	pausedAfter := func(trials int) bt.Batch {
		batch := halved()
		batch.Pause, batch.PauseAfter = grade.CauseBudget, trials
		return batch
	}
	passOnly, files, failing, total := halved(), halved(), halved(), halved()
	passOnly.Plan.Scoring.Pass, passOnly.Plan.Scoring.Metric, passOnly.Plan.OtherMetrics = "ok", plan.Metric{}, nil
	p := files.Plan
	p.Scoring.Pass, p.Entries, p.Controls = "ok", []plan.Entry{bt.Entry(p, "a.js"), bt.Entry(p, "b.js")}, []plan.Control{{Entry: bt.Entry(p, "zero.js")}}
	p.Search.Halving[0].Candidates = 128
	files.Answer = func(ask bt.Ask) bt.Answer {
		if ask.Param("name") == `"zero.js"` {
			return metrics(false, 0)
		}
		return sampleCost(ask)
	}
	failing.Answer = func(bt.Ask) bt.Answer { return bt.Answer{Ending: record.EndExit} }
	total.Plan.Scoring.Metric.Reduce = plan.Sum
	const all = "importance parameters front heatmap halving by-round finalists"
	for name, c := range map[string]struct {
		batch         bt.Batch
		figures, says string
	}{
		"no candidate yet":  {drivenFor(0), "", ""},
		"one candidate":     {drivenFor(1), "", ""},
		"too few to weigh":  {drivenFor(8), "parameters front heatmap progress", ""},
		"nothing run":       {pausedAfter(0), "", ""},
		"in its first":      {pausedAfter(30), "importance parameters front heatmap halving by-round", "round 0, unfinished 64 1"},
		"in its second":     {pausedAfter(70), "importance parameters front heatmap halving by-round", "round 1, unfinished 16 2"},
		"confirming":        {pausedAfter(96), all, "confirmation, unfinished 3 3"},
		"pass only":         {passOnly, "importance parameters heatmap halving by-round finalists", "How % of trials passed follows"},
		"files and control": {files, all, "name=b.js"},
		"all failed":        {failing, "heatmap", ""},
		"a total":           {total, all, "total cost a seed 5"},
		"a grid":            {cube(), "heatmap importance", "order of 27 candidates"},
	} {
		t.Run(name, func(t *testing.T) {
			text, _, _ := strings.Cut(render(t, page, write(t, c.batch)), "</footer>")
			var figures []string
			for _, m := range regexp.MustCompile(`<figure id="(progress|`+strings.ReplaceAll(all, " ", "|")+`)"`).FindAllStringSubmatch(text, -1) {
				figures = append(figures, m[1])
				wantNone(t, figure(t, text, m[1]), "NaN", "Inf", "ZgotmplZ")
			}
			if got := strings.Join(figures, " "); got != c.figures {
				t.Errorf("the page has %q, want %q", got, c.figures)
			}
			wantAll(t, words(text+"</footer>"), c.says)
		})
	}
}

// unsigned signs a batch's first trials, and puts the rest straight into the tally, which is much quicker.
func unsigned(t *testing.T, batch bt.Batch) *bundle.Bundle {
	t.Helper()
	batch.Pause, batch.PauseAfter = grade.CauseCancelled, 600
	b := write(t, batch)
	for trial := batch.PauseAfter; trial < b.Plan.Trials(); trial++ {
		stdout := batch.Answer(bt.Ask{Trial: trial, Params: b.Plan.Params(trial)}).Stdout
		for room := range 2 {
			result := &record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: record.Bytes(stdout)}}
			b.Tally.Add(grade.Attempt{Trial: trial, Stage: record.StageProgram, Purpose: record.Grading, Room: room, Ending: record.EndOK, Result: result})
		}
	}
	return b
}

func TestPlotsOfTenThousandCandidatesStaySmall(t *testing.T) {
	sample, dense := bt.Batch{Plan: samplePlan(10_000), Answer: sampleCost}, large(1)
	sample.Plan.OtherMetrics = halved().Plan.OtherMetrics
	dense.Plan.CandidateAxes = []plan.Axis{bt.Axis("kp", bt.Numbers(100)...), bt.Axis("kd", bt.Numbers(34)...), bt.Axis("ki", bt.Numbers(3)...)}
	for name, batch := range map[string]bt.Batch{"sample": sample, "grid": dense} {
		text, size := render(t, page, unsigned(t, batch)), 0
		wantAll(t, text, `id="heatmap-data"`)
		for _, part := range regexp.MustCompile(`(?s)<figure id="(?:importance|parameters|front|heatmap|progress)".*?</figure>|id="chart-data".*?</script>`).FindAllString(text, -1) {
			size += len(part)
		}
		if t.Logf("the %s's plots take %d bytes", name, size); size > 800_000 {
			t.Fail()
		}
	}
}

func TestACrashOnTheHardScenarioFlattersNoCandidate(t *testing.T) {
	p := scoredPlan("crash")
	p.CandidateAxes, p.ScenarioAxes = []plan.Axis{bt.Axis("kp", "1", "2"), bt.Axis("kd", "1", "2")}, []plan.Axis{bt.Axis("wind", "0", "50")}
	p.OtherMetrics = []plan.Metric{{Name: "time", Goal: plan.Minimize, Reduce: plan.Mean}}
	b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		if ask.Trial == 7 {
			return bt.Answer{Ending: record.EndExit}
		}
		return bt.Answer{Stdout: fmt.Sprintf(`{"ok": true, "cost": %d, "time": %[1]d}`, ask.Trial+whole(ask, "wind"))}
	}})
	heat := figure(t, render(t, page, b), "heatmap")
	if !regexp.MustCompile(`partial"><a href="#candidate=3"`).MatchString(heat) || strings.Count(heat, ` partial"><a`) != 1 || !strings.Contains(heat, `id="heatmap-partial">`) {
		t.Errorf("the map is %s", heat)
	}
	if rows := strings.Split(render(t, scoreboard.CSV, b), "\n"); !strings.HasSuffix(rows[1], ",true,25.5,25.5") || !strings.HasSuffix(rows[4], ",false,6,6") {
		t.Errorf("the front is in %q", rows)
	}
}
