package bundletest

import (
	"strconv"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Plan returns a sweep of one JavaScript trial in two copies, which only
// compares bytes. Tests add axes, entries and scoring to it.
func Plan(name string) *plan.Plan {
	p := &plan.Plan{
		Name: name, Mode: plan.ModeSweep, Math: plan.MathPortable, Sources: plan.Sources{},
		Scoring: plan.Scoring{Version: plan.NewestScoring}, Agree: plan.Agree{Copies: 2, DifferBy: plan.ByRoom},
		MinIsolation: record.Process,
		Limits:       plan.Limits{TimeMS: 10_000, MemoryBytes: 256 << 20, OutputBytes: 1 << 20},
	}
	p.Program = Stage(p, "trial.js", "simulate(params);\n", plan.SlotCandidate)
	return p
}

// Stage returns a JavaScript stage whose requests are the parameters, the slot and the source.
func Stage(p *plan.Plan, name, source string, slot plan.Slot) *plan.Stage {
	main := plan.Source{Name: name, Digest: p.Sources.Add([]byte(source))}
	return &plan.Stage{Language: record.JavaScript, Main: main, Template: plan.Template{
		Kind: record.KindJavaScript,
		Code: []plan.Part{{Slot: plan.SlotParams}, {Text: "\n"}, {Slot: slot}, {Text: "\n"}, {Source: main.Digest}},
	}}
}

// CheckerSource is the text of the checker that [AddChecker] adds.
const CheckerSource = "scoreAgainstTheAnswerKey(submission);\n"

// AddChecker gives the plan a second stage.
func AddChecker(p *plan.Plan) { p.Checker = Stage(p, "check.js", CheckerSource, plan.SlotSubmission) }

// MakeTask replaces the plan's program with a task that has the given output files.
func MakeTask(p *plan.Plan, outputs ...string) {
	p.Program, p.Math = nil, ""
	p.Task = &plan.Task{Workdir: "/work", Setup: []string{"./prepare"}, Outputs: outputs, SessionMS: 60_000}
}

// MakeCommand replaces the plan's program with a command that keeps the given outputs.
func MakeCommand(p *plan.Plan, argv []string, outputs ...string) {
	p.Math, p.Program = "", &plan.Stage{Language: record.Command, Template: plan.Template{
		Kind: record.KindProject, Steps: []string{"exec"}, Argv: argv, Outputs: outputs,
	}}
}

// AddFile gives the plan's command a file.
func AddFile(p *plan.Plan, name, content string, executable bool) {
	source, file := p.Sources.AddFile(name, []byte(content), executable)
	p.Program.Files, p.Program.Template.Files = append(p.Program.Files, source), append(p.Program.Template.Files, file)
}

// CommandRoom returns a [Room] that runs commands, and WASI modules on the given engine.
func CommandRoom(name string, wasi record.Engine) record.Room {
	room := Room(name, wasi)
	room.Engines[record.Command], room.Engines[record.WASI] = "native", wasi
	return room
}

// Entry returns a candidate file. Labels come in pairs of a name and its text.
func Entry(p *plan.Plan, name string, labels ...string) plan.Entry {
	digest := p.Sources.Add(record.AppendQuoted([]byte("// "), name))
	entry := plan.Entry{Source: plan.Source{Name: name, Digest: digest}, Parts: []plan.Part{{Source: digest}}}
	for i := 0; i+1 < len(labels); i += 2 {
		entry.Labels = append(entry.Labels, plan.Param{Name: labels[i], Value: Quote(labels[i+1])})
	}
	return entry
}

// Attempt returns an attempt at a task that runs the commands.
func Attempt(p *plan.Plan, name string, commands ...string) plan.Entry {
	entry := Entry(p, name)
	entry.Parts = nil
	for _, command := range commands {
		entry.Calls = append(entry.Calls, plan.Template{Kind: record.KindProject, Steps: []string{command}})
	}
	return entry
}

// Suite returns a plan whose suite has these entrants, and no problems yet. The metric passed decides.
// An entrant called solution is a reference.
func Suite(name string, entrants ...string) *plan.Plan {
	p := Plan(name)
	p.Suite, p.Scoring.Pass = &plan.Suite{Format: "made-up"}, "passed"
	for _, entrant := range entrants {
		p.Suite.Entrants, p.Suite.PassAt = append(p.Suite.Entrants, plan.Entrant{Name: entrant, Reference: entrant == "solution"}), []int{1}
	}
	return p
}

// AddProblem adds a problem with so many samples from each entrant, or else with one trial. The problem is valid until the next is added.
func AddProblem(p *plan.Plan, name string, samples ...int) *plan.Problem {
	s := p.Suite
	if len(s.Entrants) == 0 && samples == nil {
		samples = []int{1}
	}
	for entrant, count := range samples {
		for sample := range count {
			entry := Entry(p, name)
			if len(s.Entrants) > 0 {
				entry = Entry(p, name+" "+s.Entrants[entrant].Name+" #"+strconv.Itoa(sample))
			}
			entry.Place = plan.Place{Problem: len(s.Problems), Entrant: entrant, Sample: sample}
			p.Entries = append(p.Entries, entry)
		}
	}
	s.Problems = append(s.Problems, plan.Problem{Source: plan.Source{Name: name, Digest: p.Sources.Add([]byte("the tests of " + name))}})
	return &s.Problems[len(s.Problems)-1]
}

// Axis returns one parameter with the given JSON texts as its values.
func Axis(name string, values ...string) plan.Axis {
	return plan.Axis{Columns: []plan.Column{{Name: name, Values: values}}}
}

// Numbers returns the JSON texts of 0 to n-1, for an axis or for seeds.
func Numbers(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	return values
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(record.AppendQuoted(nil, text)) }

// Room returns a process-tier room that can take any of these plans.
func Room(name string, engine record.Engine) record.Room {
	return record.Room{Name: name, Traits: record.Traits{
		Provider: name, Isolation: record.Process, Projects: true, Environment: string(engine) + "@1", Policy: "made up",
		Engines: map[record.Language]record.Engine{record.JavaScript: engine, record.Shell: "sh"},
	}}
}
