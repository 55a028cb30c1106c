// Package humaneval reads suites in HumanEval's format. docs/humaneval.md describes it.
//
// A sample never meets the tests. The inputs that they pass are recorded beforehand, the first stage
// answers those as plain data, and the checker runs the tests on the answers.
package humaneval

import (
	"context"
	"embed"
	"fmt"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format is HumanEval's.
var Format = suite.Format{Name: "humaneval", HasSamples: true, Read: read}

//go:embed python/*.py
var python embed.FS

func read(b *suite.Builder) error {
	problems, err := readProblems(b)
	if err != nil {
		return err
	}
	for entrant := range b.Samples {
		if err := readSamples(b, entrant, problems); err != nil {
			return err
		}
	}
	p := b.Plan
	setDefaults(b)
	store := func(text []byte) plan.Part { return plan.Part{Source: p.Sources.Add(text)} }
	p.Program = &plan.Stage{Language: record.Python, Template: template(store, []string{"answering"}, plan.Part{Slot: plan.SlotCandidate})}
	p.Checker = &plan.Stage{
		Language: record.Python,
		Template: template(store, []string{"judging"}, plan.Part{Slot: plan.SlotProblem}, plan.Part{Slot: plan.SlotSubmission}),
	}
	b.Prepare = func(ctx context.Context, run suite.Runner) error { return recordInputs(ctx, p, problems.wanted, run) }
	return nil
}

// setDefaults comes as near as it can to OpenAI's harness, which gives a sample 3 s and limits nothing else.
func setDefaults(b *suite.Builder) {
	p, limits := b.Plan, b.Sweep.Get("limits")
	p.Scoring.Pass = "passed"
	if limits.Get("time") == nil {
		p.Limits.TimeMS = 3000
	}
	if limits.Get("memory") == nil {
		p.Limits.MemoryBytes = 2 << 30
	}
	if limits.Get("output") == nil {
		p.Limits.OutputBytes = plan.MaxOutputBytes
	}
	// A problem may have several right answers.
	if b.Sweep.Get("agree").Get("compare") == nil {
		p.Agree.Compare = plan.CompareMetrics
	}
}

// template returns the request that gives a job to the function main of the first of the modules.
func template(part func([]byte) plan.Part, modules []string, job ...plan.Part) plan.Template {
	const folder = ".fanseal/"
	start := fmt.Appendf(nil, "import channel, %s\nchannel.serve(%[1]s.main)\n", modules[0])
	files := []plan.FileTemplate{{Path: folder + "main.py", Parts: []plan.Part{part(start)}}, {Path: folder + "job", Parts: job}}
	for _, module := range append(modules, "channel", "plain_data") {
		text, _ := python.ReadFile("python/" + module + ".py") // it is embedded
		files = append(files, plan.FileTemplate{Path: folder + module + ".py", Parts: []plan.Part{part(text)}})
	}
	return plan.Template{Kind: record.KindProject, Steps: []string{"python3 " + files[0].Path}, Files: files}
}
