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
	Trial   int           `json:"trial"`
	Round   int           `json:"round"`
	Params  plan.Params   `json:"params"`
	Verdict grade.Verdict `json:"verdict"`
	Cause   *grade.Cause  `json:"cause"`
	// Passed and Reason are set in a suite.
	Passed  *bool           `json:"passed,omitempty"`
	Reason  string          `json:"reason,omitempty"`
	Exact   bool            `json:"exact"`
	Metrics json.RawMessage `json:"metrics"`
	Outputs []outputJSON    `json:"outputs,omitzero"`
	Runs    []runJSON       `json:"runs"`
	Suspect string          `json:"suspect,omitempty"`
	Redone  []grade.Cause   `json:"redone,omitempty"`
	Labels  plan.Params     `json:"labels,omitempty"`
	Group   *groupJSON      `json:"group,omitempty"`
	// Agree is set if the rule is weaker than the default.
	Agree *agreeJSON `json:"agree,omitempty"`
}

type outputJSON struct {
	Path   string        `json:"path"`
	Size   int64         `json:"size"`
	Digest record.Digest `json:"sha256"`
}

type runJSON struct {
	runKind
	ExitCode *int            `json:"exit_code"`
	Request  record.Digest   `json:"request_sha256"`
	Result   record.Digest   `json:"result_sha256"`
	Metrics  json.RawMessage `json:"metrics"`
	Seconds  float64         `json:"seconds"`
	// CPUSeconds is null where the room could not tell, and absent in format 1.
	CPUSeconds json.RawMessage `json:"cpu_seconds,omitempty"`
}

// runKind is the part of a run that many runs share.
type runKind struct {
	Room          string         `json:"room"`
	Engine        record.Engine  `json:"engine"`
	Isolation     record.Tier    `json:"isolation"`
	Stage         record.Stage   `json:"stage"`
	Purpose       record.Purpose `json:"purpose"`
	Ending        record.Ending  `json:"ending"`
	Unanswered    record.Status  `json:"unanswered,omitempty"`
	Call          int            `json:"call,omitempty"`
	Reused        bool           `json:"reused,omitempty"`
	Repeated      bool           `json:"repeated,omitempty"`
	Countersigned bool           `json:"countersigned,omitempty"`
}

// A waitingRun stays in memory until all earlier trials are written, so it is kept small.
type waitingRun struct {
	kind            unique.Handle[runKind]
	request, result record.Digest
	seconds, cpu    float64
	exitCode        int
	metrics         string
	success         *analysis.Success
}

// JSONL writes a line for each trial. A label adds the trial's group.
func JSONL(ctx context.Context, w io.Writer, b *bundle.Bundle, label string) error {
	grouping, err := newGrouping(b, label)
	if err != nil {
		return err
	}
	out, final, suite := newJSONWriter(w), analysis.FinalStage(b.Plan), analysis.NewSuiteRuns(b, true)
	graded := func(trial int) bool { return trial < b.Plan.AllTrials() && !b.Plan.IsControl(trial) }
	keep := func(run *bundle.Run) waitingRun {
		suite.Add(run)
		kept := waitingRun{
			kind: unique.Make(runKind{
				Room: run.Room, Engine: run.Engine, Isolation: run.Isolation, Stage: run.Stage,
				Purpose: run.Purpose, Ending: run.Ending, Unanswered: run.Unanswered, Call: run.Sequence,
				Reused: run.IsReused(), Repeated: run.Repeats(), Countersigned: !run.RoomSig.IsZero(),
			}),
			request: run.Request, result: run.Result, seconds: human.Seconds(run.Duration()), cpu: float64(run.CPUMicros) / 1e6,
			success: analysis.SuccessOf(b, run),
		}
		if run.Answer != nil {
			kept.exitCode = run.Answer.Last().ExitCode
		}
		if run.Stage == final && analysis.EndsWell(b.Plan, run) {
			kept.metrics = string(grade.MetricsOf(b.Plan.Scoring, run.Answer.Last().Stdout))
		}
		return kept
	}
	err = bundle.ByTrial(ctx, b, graded, keep, func(trial int, runs []waitingRun) error {
		line := newTrialJSON(b, trial, runs)
		line.Group = grouping.of(b.Plan, b.Plan.CandidateOf(trial))
		if suite != nil {
			line.Passed, line.Reason = new(analysis.Passes(b.Tally.Outcome(trial))), suite.Reason(trial)
		}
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
		Trial: trial, Round: b.Plan.RoundOf(trial), Redone: b.Redone[trial], Params: b.Plan.Params(trial), Verdict: outcome.Verdict, Runs: make([]runJSON, len(runs)),
		Suspect: outcome.Suspect, Labels: analysis.Labels(b.Plan, b.Plan.CandidateOf(trial)),
	}
	line.Exact = outcome.Verdict == grade.Agreed && !outcome.Approximate
	if !outcome.Verdict.Scores() {
		line.Cause = &outcome.Cause
	}
	if analysis.CaveatOf(b.Plan) != nil {
		line.Agree = newAgreeJSON(b.Plan)
	}
	successes := make([]*analysis.Success, len(runs))
	for i := range runs {
		line.Runs[i], successes[i] = newRunJSON(b, &runs[i]), runs[i].success
	}
	first, final := analysis.Scored(b.Plan, successes)
	if outcome.Verdict.Scores() && final >= 0 {
		line.Metrics = line.Runs[final].Metrics
	}
	if len(analysis.Outputs(b.Plan)) > 0 {
		line.Outputs = []outputJSON{}
	}
	if first >= 0 {
		for _, file := range successes[first].Files {
			line.Outputs = append(line.Outputs, outputJSON{file.Path, file.Size, file.Digest})
		}
	}
	return line
}

func newRunJSON(b *bundle.Bundle, run *waitingRun) runJSON {
	out := runJSON{runKind: run.kind.Value(), Request: run.request, Result: run.result, Seconds: run.seconds}
	if !run.result.IsZero() {
		out.ExitCode = &run.exitCode
	}
	if run.metrics != "" {
		out.Metrics = json.RawMessage(run.metrics)
	}
	if run.cpu > 0 {
		out.CPUSeconds = json.RawMessage(human.Exact(run.cpu))
	} else if b.Format() > bundle.Format {
		out.CPUSeconds = json.RawMessage("null")
	}
	return out
}
