package plandiff

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A fact is one part of a plan's identity, under the name that the sweep's author knows it by.
type fact struct {
	name   string
	values []string
	// file is set for a source, in place of values.
	file record.Digest
	// list is set where having no values is the same as not being there.
	list bool
}

type facts []fact

func (f *facts) set(name string, values ...string) { *f = append(*f, fact{name: name, values: values}) }

func (f *facts) list(name string, values []string) {
	*f = append(*f, fact{name: name, values: values, list: true})
}

func (f fact) emptyList() bool { return f.list && len(f.values) == 0 }

func (f *facts) files(role string, sources ...plan.Source) {
	for _, source := range sources {
		*f = append(*f, fact{name: role + " " + plain.Line(source.Name, 200), file: source.Digest})
	}
}

func (f *facts) stage(role string, stage *plan.Stage) {
	if stage == nil {
		return
	}
	f.set(role+"'s language", string(stage.Language))
	if !stage.Main.Digest.IsZero() {
		f.files(role, stage.Main)
	}
	f.files(role+"'s file", stage.Files...)
	for _, file := range stage.Files {
		if file.Executable {
			f.set("the executable bit of " + plain.Line(file.Name, 200))
		}
	}
	f.list(role+"'s command", stage.Template.Argv)
	f.list(role+"'s env", stage.Template.Env)
	f.list(role+"'s list of empty folders", stage.Template.Folders)
	f.list(role+"'s list of outputs", stage.Template.Outputs)
}

func (f *facts) axes(role string, axes []plan.Axis) {
	for _, axis := range axes {
		for _, column := range axis.Columns {
			f.set(role+" "+plain.Line(column.Name, 200), column.Values...)
		}
	}
}

func (f *facts) search(s *plan.Search) {
	s = cmp.Or(s, new(plan.Search))
	f.set("search.method", strings.Replace(string(s.Method), string(plan.Driven), "-drive", 1))
	f.set("search.seed", fmt.Sprint(s.Seed))
	confirm := ""
	if s.Confirm.Top > 0 {
		confirm = fmt.Sprintf("the top %d on %s", s.Confirm.Top, plain.Count(len(s.Confirm.Seeds), "seed"))
	}
	f.set("search.confirm", confirm)
	var rungs []string
	for _, rung := range s.Halving {
		rungs = append(rungs, fmt.Sprintf("%d on %s", rung.Candidates, plain.Count(rung.Seeds, "seed")))
	}
	f.set("search.halving", strings.Join(rungs, ", "))
	for _, d := range s.Space {
		f.set("the range of "+plain.Line(strings.Join(d.Path, "."), 200), d.String())
	}
}

func (f *facts) suite(s *plan.Suite) {
	f.set("suite.format", s.Format)
	f.set("pass_at", fmt.Sprint(s.PassAt))
	for _, entrant := range s.Entrants {
		f.set("the entrant " + plain.Line(entrant.Name, 200))
	}
	for i := range s.Problems {
		f.files("the problem", s.Problems[i].Source)
	}
}

func factsOf(p *plan.Plan) (f facts) {
	f.stage("the program", p.Program)
	f.stage("the checker", p.Checker)
	role := "the candidate"
	if p.Suite != nil {
		role = "the sample"
		f.suite(p.Suite)
	}
	if p.Suite == nil || len(p.Suite.Entrants) > 0 {
		for _, entry := range p.Entries {
			f.files(role, entry.Source)
		}
	}
	for _, control := range p.Controls {
		if control.MustPass {
			f.files("the passing control", control.Source)
		} else {
			f.files("the failing control", control.Source)
		}
	}
	if task := p.Task; task != nil {
		f.files("the task's file", task.Files...)
		f.set("task.image", task.Image)
		f.set("task.lasting", fmt.Sprint(task.Lasting))
		f.set("task.workdir", task.Workdir)
		f.list("task.setup", task.Setup)
		f.list("task.outputs", task.Outputs)
		f.set("task.session_time", task.Lifetime().String())
	}
	f.search(p.Search)
	f.axes("the parameter", p.CandidateAxes)
	f.axes("the scenario axis", p.ScenarioAxes)
	f.set("seeds", p.Seeds...)
	f.set("math", string(p.Math))
	f.set("pass", p.Scoring.Pass)
	f.set("metric.name", p.Scoring.Metric.Name)
	f.set("metric.goal", string(p.Scoring.Metric.Goal))
	f.set("metric.reduce", string(p.Scoring.Metric.Reduce))
	for i, metric := range p.OtherMetrics {
		f.set(fmt.Sprint("metric ", i+2), fmt.Sprintf("%s the %s of %s", metric.Goal, metric.Reduce, metric.Name))
	}
	copies := strconv.Itoa(p.Agree.Copies)
	if p.Agree.Copies == plan.AllCopies {
		copies = "all"
	}
	f.set("agree.copies", copies)
	f.set("agree.differ_by", string(p.Agree.DifferBy))
	f.set("agree.compare", cmp.Or(string(p.Agree.Compare), "bytes"))
	f.set("agree.rtol", fmt.Sprint(p.Agree.RTol))
	f.set("agree.atol", fmt.Sprint(p.Agree.ATol))
	f.set("fresh", cmp.Or(string(p.Fresh), "run"))
	f.set("min_isolation", p.MinIsolation.String())
	f.set("limits.time", p.Limits.Time().String())
	f.set("limits.memory", input.FormatSize(p.Limits.MemoryBytes))
	f.set("limits.output", input.FormatSize(p.Limits.OutputBytes))
	return f
}
