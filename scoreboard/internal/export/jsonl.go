package export

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"unique"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

type trialJSON struct {
	Trial   int             `json:"trial"`
	Params  plan.Params     `json:"params"`
	Verdict grade.Verdict   `json:"verdict"`
	Cause   *grade.Cause    `json:"cause"`
	Metrics json.RawMessage `json:"metrics"`
	Runs    []runJSON       `json:"runs"`
	Suspect string          `json:"suspect,omitempty"`
	Labels  plan.Params     `json:"labels,omitempty"`
	Group   *groupJSON      `json:"group,omitempty"`
}

type runJSON struct {
	runKind
	ExitCode *int          `json:"exit_code"`
	Request  record.Digest `json:"request_sha256"`
	Result   record.Digest `json:"result_sha256"`
	Seconds  float64       `json:"seconds"`
	// CPUSeconds is absent where the room, or the bundle's format, could not tell.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
}

// runKind is the part of a run that many runs share.
type runKind struct {
	Room       string         `json:"room"`
	Engine     record.Engine  `json:"engine"`
	Isolation  record.Tier    `json:"isolation"`
	Stage      record.Stage   `json:"stage"`
	Purpose    record.Purpose `json:"purpose"`
	Ending     record.Ending  `json:"ending"`
	Unanswered record.Status  `json:"unanswered,omitempty"`
	Call       int            `json:"call,omitempty"`
}

// A waitingRun stays in memory until all earlier trials are written, so it is kept small.
type waitingRun struct {
	kind            unique.Handle[runKind]
	request, result record.Digest
	seconds, cpu    float64
	exitCode        int
	metrics         string
}

// JSONL writes a line for each trial. A label adds the trial's group.
func JSONL(ctx context.Context, w io.Writer, b *bundle.Bundle, label string) error {
	grouping, err := newGrouping(b, label)
	if err != nil {
		return err
	}
	out, trials, final := newJSONWriter(w), b.Plan.Trials(), analysis.FinalStage(b.Plan)
	keep := func(run *bundle.Run) waitingRun {
		kept := waitingRun{
			kind: unique.Make(runKind{
				Room: run.Room, Engine: run.Engine, Isolation: run.Isolation, Stage: run.Stage,
				Purpose: run.Purpose, Ending: run.Ending, Unanswered: run.Unanswered, Call: run.Sequence,
			}),
			request: run.Request, result: run.Result, seconds: human.Seconds(run.Duration()), cpu: float64(run.CPUMicros) / 1e6,
		}
		if run.Answer != nil {
			kept.exitCode = run.Answer.Last().ExitCode
		}
		if run.Stage == final && run.Purpose != record.Triage && run.Ending == record.EndOK && analysis.IsLastCall(b.Plan, run) {
			kept.metrics = string(grade.MetricsOf(b.Plan.Scoring, run.Answer.Last().Stdout))
		}
		return kept
	}
	err = bundle.ByTrial(ctx, b, func(trial int) bool { return trial < trials }, keep, func(trial int, runs []waitingRun) error {
		line := newTrialJSON(b, trial, runs)
		line.Group = grouping.of(b.Plan, b.Plan.CandidateOf(trial))
		out.encode(line, "")
		return cmp.Or(out.err, ctx.Err())
	})
	if err != nil {
		return err
	}
	return out.flush()
}

func newTrialJSON(b *bundle.Bundle, trial int, runs []waitingRun) *trialJSON {
	outcome := b.Tally.Outcome(trial)
	line := &trialJSON{
		Trial: trial, Params: b.Plan.Params(trial), Verdict: outcome.Verdict, Runs: make([]runJSON, len(runs)),
		Suspect: outcome.Suspect, Labels: analysis.Labels(b.Plan, b.Plan.CandidateOf(trial)),
	}
	if outcome.Verdict != grade.Agreed {
		line.Cause = &outcome.Cause
	}
	for i := range runs {
		run := &runs[i]
		line.Runs[i] = runJSON{runKind: run.kind.Value(), Request: run.request, Result: run.result, Seconds: run.seconds, CPUSeconds: run.cpu}
		if !run.result.IsZero() {
			line.Runs[i].ExitCode = &run.exitCode
		}
		if outcome.Verdict == grade.Agreed && line.Metrics == nil && run.metrics != "" {
			line.Metrics = json.RawMessage(run.metrics)
		}
	}
	return line
}
