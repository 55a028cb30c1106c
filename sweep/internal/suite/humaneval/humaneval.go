// Package humaneval reads suites in HumanEval's format. docs/humaneval.md describes it.
//
// A sample never meets the tests. The inputs that they pass are recorded beforehand, the first stage
// answers those as plain data, and the checker runs the tests on the answers.
package humaneval

import (
	"context"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format is HumanEval's.
var Format = suite.Format{Name: "humaneval", HasSamples: true, Read: read}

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
	stage := func(script []byte, job ...plan.Part) *plan.Stage {
		return &plan.Stage{Language: record.Python, Template: template(plan.Part{Source: p.Sources.Add(script)}, job)}
	}
	p.Program = stage(script("answer_job", "answering"), plan.Part{Slot: plan.SlotCandidate})
	p.Checker = stage(script("judge_job", "judging"), plan.Part{Slot: plan.SlotProblem}, plan.Part{Slot: plan.SlotSubmission})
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
