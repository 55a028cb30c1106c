package plan_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func list(name string, values ...string) plan.Axis {
	return plan.Axis{Columns: []plan.Column{{Name: name, Values: values}}}
}

func store(p *plan.Plan, name string) plan.Source {
	return plan.Source{Name: name, Digest: p.Sources.Add([]byte("<" + name + ">"))}
}

func part(p *plan.Plan, name string) plan.Part { return plan.Part{Source: store(p, name).Digest} }

// checkedPlan has everything but a first stage and its entries.
func checkedPlan() *plan.Plan {
	p := &plan.Plan{
		Name: "test", Mode: plan.ModeSweep, Math: plan.MathPortable, Runtime: 1, Sources: plan.Sources{},
		Scoring:      plan.Scoring{Version: plan.ScoringVersion, Pass: "ok", Metric: plan.Metric{Name: "n", Goal: plan.Maximize, Reduce: plan.Mean}},
		Agree:        plan.Agree{Copies: 2, DifferBy: plan.ByRoom},
		MinIsolation: record.Container,
		Limits:       plan.Limits{TimeMS: 1000, MemoryBytes: 1 << 20, OutputBytes: 1 << 10},
	}
	p.Checker = &plan.Stage{
		Language: record.Python, Main: store(p, "check.py"), Files: []plan.Source{store(p, "answers")},
		Template: plan.Template{Kind: record.KindProject, Steps: []string{"python3 main"}, Files: []plan.FileTemplate{
			{Path: "main", Parts: []plan.Part{{Slot: plan.SlotSubmission}, part(p, "built checker")}},
		}},
	}
	return p
}

func programPlan() *plan.Plan {
	p := checkedPlan()
	p.CandidateAxes, p.ScenarioAxes, p.Seeds = []plan.Axis{list("k", "1", "2")}, []plan.Axis{list("s", `"a\"b"`)}, []string{"7"}
	p.Entries = []plan.Entry{{Source: store(p, "a.js"), Parts: []plan.Part{part(p, "built a")}, Labels: []plan.Param{{Name: "model", Value: `"m"`}}}}
	p.Controls = []plan.Control{{Entry: plan.Entry{Source: store(p, "gold.js"), Parts: []plan.Part{{Text: "\xffgold"}}}, MustPass: true}}
	p.Program = &plan.Stage{
		Language: record.JavaScript, Main: store(p, "main.js"), Files: []plan.Source{store(p, "plant.js")},
		Template: plan.Template{Kind: record.KindJavaScript, Code: []plan.Part{
			part(p, "runtime"), {Slot: plan.SlotParams}, {Text: ","}, {Slot: plan.SlotNoise}, {Slot: plan.SlotCandidate}, part(p, "main.js"),
		}},
	}
	return p
}

func taskPlan() *plan.Plan {
	p := checkedPlan()
	p.Task = &plan.Task{
		Image: "alpine", Workdir: "/work", Files: []plan.Source{store(p, "log")}, Setup: []string{"make"}, Outputs: []string{"out"}, SessionMS: 5000,
	}
	writing := func(name string) plan.Template {
		return plan.Template{Kind: record.KindProject, Files: []plan.FileTemplate{{Path: name, Parts: []plan.Part{part(p, name)}}}}
	}
	p.Entries = []plan.Entry{
		{Source: store(p, "gold.jsonl"), Calls: []plan.Template{{Kind: record.KindProject, Steps: []string{"ls"}}, writing("out")}},
		{Source: store(p, "bad.jsonl"), First: new(writing("reason"))},
	}
	return p
}

func identity(t *testing.T, p *plan.Plan) record.Digest {
	t.Helper()
	digest, err := p.Identity()
	equal(t, "error", err, nil)
	return digest
}

func TestManifestRoundTrips(t *testing.T) {
	for _, p := range []*plan.Plan{programPlan(), taskPlan()} {
		equal(t, "check", p.Check(), nil)
		manifest, err := json.Marshal(p)
		equal(t, "marshal", err, nil)
		back := &plan.Plan{Sources: p.Sources}
		equal(t, "unmarshal", json.Unmarshal(manifest, back), nil)
		equal(t, "plan", back, p)
	}
}

func TestDigestsNameEachSourceOnce(t *testing.T) {
	byText := func(a, b record.Digest) int { return strings.Compare(a.String(), b.String()) }
	for _, p := range []*plan.Plan{programPlan(), taskPlan()} {
		equal(t, "digests", slices.SortedFunc(slices.Values(p.Digests()), byText), slices.SortedFunc(maps.Keys(p.Sources), byText))
	}
}

type change func(*plan.Plan)

func (c change) of(p *plan.Plan) *plan.Plan {
	c(p)
	return p
}

func TestIdentityCoversWhatWasAsked(t *testing.T) {
	original := programPlan()
	want := identity(t, original)
	equal(t, "the plan afterwards", original, programPlan())
	for name, c := range map[string]change{
		"name":     func(p *plan.Plan) { p.Name = "other" },
		"runtime":  func(p *plan.Plan) { p.Runtime++ },
		"template": func(p *plan.Plan) { p.Program.Template.Code, p.Checker.Template.Files = nil, nil },
		"compiled": func(p *plan.Plan) { p.Entries[0].Parts, p.Controls[0].Parts = nil, nil },
		"labels":   func(p *plan.Plan) { p.Entries[0].Labels = nil },
	} {
		equal(t, name, identity(t, c.of(programPlan())), want)
	}
	for name, c := range map[string]change{
		"program":        func(p *plan.Plan) { p.Program.Main.Digest[0]++ },
		"helper":         func(p *plan.Plan) { p.Program.Files[0].Digest[0]++ },
		"checker":        func(p *plan.Plan) { p.Checker.Main.Digest[0]++ },
		"checker's file": func(p *plan.Plan) { p.Checker.Files[0].Digest[0]++ },
		"candidate":      func(p *plan.Plan) { p.Entries[0].Digest[0]++ },
		"params.name":    func(p *plan.Plan) { p.Entries[0].Name = "b.js" },
		"control":        func(p *plan.Plan) { p.Controls[0].MustPass = false },
		"axis":           func(p *plan.Plan) { slices.Reverse(p.CandidateAxes[0].Columns[0].Values) },
		"scenarios":      func(p *plan.Plan) { p.ScenarioAxes = nil },
		"seeds":          func(p *plan.Plan) { p.Seeds[0] = "8" },
		"maths":          func(p *plan.Plan) { p.Math = plan.MathNative },
		"scoring":        func(p *plan.Plan) { p.Scoring.Metric.Goal = plan.Minimize },
		"agreement":      func(p *plan.Plan) { p.Agree.Copies++ },
		"floor":          func(p *plan.Plan) { p.MinIsolation++ },
		"limits":         func(p *plan.Plan) { p.Limits.OutputBytes++ },
	} {
		if identity(t, c.of(programPlan())) == want {
			t.Errorf("another %s left the identity as it was", name)
		}
	}
	if identity(t, change(func(p *plan.Plan) { p.Task.Setup = nil }).of(taskPlan())) == identity(t, taskPlan()) {
		t.Error("another set-up left the identity as it was")
	}
}

func TestCheckRefuses(t *testing.T) {
	long := func(n int) plan.Axis { return list("x", slices.Repeat([]string{"1"}, n)...) }
	for _, c := range []struct {
		start  func() *plan.Plan
		change change
		want   string
	}{
		{programPlan, func(p *plan.Plan) { p.Mode = "" }, "mode"},
		{programPlan, func(p *plan.Plan) { p.Scoring.Version = plan.NewestScoring + 1 }, "scoring version"},
		{programPlan, func(p *plan.Plan) { p.Scoring.Metric.Reduce = "mode" }, "reduction"},
		{programPlan, func(p *plan.Plan) { p.Agree.DifferBy = "" }, "differ_by"},
		{programPlan, func(p *plan.Plan) { p.Agree.Copies = 1 }, "copies"},
		{programPlan, func(p *plan.Plan) { p.Limits.OutputBytes = plan.MaxOutputBytes + 1 }, "limit"},
		{programPlan, func(p *plan.Plan) { p.Program = nil }, "program or a task"},
		{programPlan, func(p *plan.Plan) { p.Checker.Language = "cobol" }, "language"},
		{programPlan, func(p *plan.Plan) { p.Program.Template.Kind = "" }, "kind"},
		{programPlan, func(p *plan.Plan) { p.Controls[0].Parts[0].Slot = "other" }, "slot"},
		{programPlan, func(p *plan.Plan) { p.ScenarioAxes = []plan.Axis{{}} }, "empty"},
		{programPlan, func(p *plan.Plan) { p.CandidateAxes = []plan.Axis{list("x")} }, "empty"},
		{programPlan, func(p *plan.Plan) { p.Seeds[0] = `1,"admin":true` }, "malformed"},
		{programPlan, func(p *plan.Plan) { p.Seeds[0] = "" }, "malformed"},
		{programPlan, func(p *plan.Plan) { p.ScenarioAxes[0].Columns = slices.Concat(long(2).Columns, long(1).Columns) }, "malformed"},
		{programPlan, func(p *plan.Plan) { p.Entries[0].Labels[0].Value = "" }, "label"},
		{programPlan, func(p *plan.Plan) { p.ScenarioAxes = slices.Repeat([]plan.Axis{long(2)}, 64) }, "trials"},
		{programPlan, func(p *plan.Plan) { p.ScenarioAxes = []plan.Axis{long(5000), long(1000)} }, "trials"},
		{taskPlan, func(p *plan.Plan) { p.Mode = plan.ModeLive }, "nothing to grade"},
		{taskPlan, func(p *plan.Plan) { p.Entries = nil }, "attempts"},
		{taskPlan, func(p *plan.Plan) { p.Task.SessionMS = 0 }, "time limit"},
		{taskPlan, func(p *plan.Plan) { p.Entries[1].First.Kind = "" }, "kind"},
	} {
		if err := c.change.of(c.start()).Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error about %q", err, c.want)
		}
	}
}

func TestLivePlanHasNoTrials(t *testing.T) {
	p := taskPlan()
	p.Mode, p.Checker, p.Entries = plan.ModeLive, nil, nil
	equal(t, "check", p.Check(), nil)
	equal(t, "trials", p.AllTrials(), 0)
	equal(t, "stages", p.Stages(), []record.Stage{record.StageProgram})
}

// FuzzCheck holds Check to its promise that no other method fails on a plan it accepts.
func FuzzCheck(f *testing.F) {
	for _, p := range []*plan.Plan{programPlan(), taskPlan()} {
		manifest, err := json.Marshal(p)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(manifest)
	}
	f.Fuzz(func(t *testing.T, manifest []byte) {
		p := &plan.Plan{Sources: plan.Sources{}}
		if json.Unmarshal(manifest, p) != nil || p.Check() != nil || p.AllTrials() == 0 {
			return
		}
		for _, digest := range p.Digests() {
			p.Sources[digest] = ""
		}
		for _, trial := range []int{0, p.AllTrials() - 1} {
			equal(t, "params are JSON", json.Valid([]byte(p.Params(trial).JSON())), true)
			for _, stage := range p.Stages() {
				for call := range p.Calls(trial, stage) {
					request(t, p, trial, stage, call)
				}
			}
		}
	})
}
