package humaneval

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// recordInputs runs each problem's tests on its own solution, in a sandbox of its own, and gives both stages the inputs.
func recordInputs(ctx context.Context, p *plan.Plan, problems []*problem, run suite.Runner) error {
	recorder := plan.Part{Text: record.Bytes(script("record_job", "answering", "judging", "recording"))}
	recipes := make([]plan.Recipe, len(problems))
	for i := range problems {
		recipes[i] = plan.Recipe{
			Template: template(recorder, p.Suite.Problems[i].Parts),
			// The solution runs twice, and so do the tests.
			MinIsolation: p.MinIsolation, TimeoutMS: min(3*p.Limits.TimeMS, plan.MaxTimeMS),
		}
	}
	answers, err := run(ctx, recipes)
	if err != nil {
		return err
	}
	inputs := make([]plan.Part, len(problems))
	for i, answer := range answers {
		planned := &p.Suite.Problems[i]
		var line []byte
		if line, planned.Unsupported = readInputs(problems[i], answer); planned.Unsupported == "" {
			inputs[i] = plan.Part{Source: p.Sources.Add(line)}
			planned.Parts = append(planned.Parts, inputs[i])
		}
	}
	for i := range p.Entries {
		if entry := &p.Entries[i]; p.Problem(i).Unsupported == "" {
			entry.Parts = []plan.Part{inputs[entry.Problem], {Source: entry.Digest}}
		}
	}
	return nil
}

// readInputs returns the line that both stages are given, or else why the problem is set aside.
func readInputs(p *problem, answer suite.Answer) (line []byte, reason string) {
	var said struct {
		Inputs   []string `json:"inputs"`
		SetAside string   `json:"set_aside"`
	}
	switch err := json.Unmarshal([]byte(answer.Stdout), &said); {
	case answer.Failure != "":
		return nil, "its inputs cannot be recorded: the run of its own tests " + answer.Failure
	case said.SetAside != "":
		return nil, plain.Line(said.SetAside, 500)
	case err != nil || len(said.Inputs) == 0:
		return nil, "its inputs cannot be recorded: its own code ends the process"
	}
	inputs, _ := json.Marshal(said.Inputs) // strings always can be
	return fmt.Appendf(nil, "{\"entry_point\":%s,\"inputs\":%s}\n", record.AppendQuoted(nil, p.EntryPoint), inputs), ""
}
