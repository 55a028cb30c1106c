package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A debugger runs one copy of one trial, and shows all that it does. It signs and stores nothing.
type debugger struct {
	*cli.Job
	trial int
	// configs are the rooms to choose from, cheapest first. The first few of them have been opened.
	configs []providers.Config
	opened  []*cli.Rooms
	// reservedUSD is the most that the chosen rooms can cost.
	reservedUSD float64
	// stdout and stderr are those of the stage that is running.
	stdout, stderr *echo
}

func (o *options) debugTrial(ctx context.Context, job *cli.Job) (err error) {
	last := job.Plan.AllTrials() - 1
	if later, _ := job.Plan.LaterRounds(); later > 0 && o.debug > last {
		return fmt.Errorf("the first round ends with trial %d, and later trials follow from its results; run one of those again with report BUNDLE -replay -trial %d", last, o.debug)
	}
	if o.debug < 0 || o.debug > last {
		return fmt.Errorf("there is no trial %d; this sweep's are numbered 0 to %d", o.debug, last)
	}
	if problem := job.Plan.Problem(o.debug); problem != nil && problem.Unsupported != "" {
		return cli.Finding.Errorf("%s cannot run: %s", problem.Name, problem.Unsupported)
	}
	d, draft := &debugger{Job: job, trial: o.debug}, *job.Plan
	draft.Agree.Copies = 1
	if d.configs, err = wiring.Providers().ChooseRooms(o.rooms, job.Terms.Rooms, &draft); err != nil {
		return err
	}
	slices.SortStableFunc(d.configs, func(a, b providers.Config) int { return cmp.Compare(a.USDPerSecond, b.USDPerSecond) })
	defer func() {
		for _, rooms := range d.opened {
			rooms.Close()
		}
	}()
	if err = d.run(ctx); ctx.Err() != nil {
		return cli.Incomplete.Errorf("interrupted")
	}
	return err
}

func (d *debugger) run(ctx context.Context) (err error) {
	p, workers := d.Plan, map[record.Stage]*pool.Worker{}
	for _, stage := range p.Stages() {
		if workers[stage], err = d.choose(ctx, stage); err != nil {
			return err
		}
	}
	d.Console.Noticef("trial %d, with params %s", d.trial, p.Params(d.trial).JSON())
	stage := record.StageProgram
	recipes := make([]plan.Recipe, p.Calls(d.trial, stage))
	for call := range recipes {
		recipes[call] = p.Recipe(d.trial, stage, call, "")
	}
	result, err := d.runStage(ctx, workers[stage], stage, recipes)
	if err != nil {
		return err
	}
	if p.Checker != nil {
		recipe, ok := p.CheckerRecipe(d.trial, result)
		if !ok {
			return cli.Finding.Errorf("%w", cli.Unusable(p, stage, result))
		}
		stage = record.StageChecker
		if result, err = d.runStage(ctx, workers[stage], stage, []plan.Recipe{recipe}); err != nil {
			return err
		}
	}
	score, err := grade.ScoreFor(p, result.Last().Stdout)
	if err != nil {
		return cli.Finding.Errorf("%w", cli.Unusable(p, stage, result))
	}
	var parts []string
	if p.Scoring.Pass != "" {
		parts = append(parts, fmt.Sprintf("%s=%t", p.Scoring.Pass, score.Passed))
	}
	if name := p.Scoring.Metric.Name; name != "" {
		parts = append(parts, fmt.Sprintf("%s=%g", name, score.Value))
	}
	d.Console.Noticef("score: %s", cmp.Or(strings.Join(parts, ", "), "it succeeded, and the sweep names no pass or metric"))
	return nil
}

// choose returns the first room that can run a stage. It opens rooms one at a time, since most will not be needed.
func (d *debugger) choose(ctx context.Context, stage record.Stage) (*pool.Worker, error) {
	needs, reasons := d.Plan.Needs(stage), []string{}
	entry := d.Plan.Entry(d.Plan.CandidateOf(d.trial))
	wantsNode := stage == record.StageProgram && entry != nil && entry.WantsNode
	var withoutNode *pool.Worker
	for i, config := range d.configs {
		if cli.IsPaid(config) && (d.Terms.BudgetUSD == nil || withoutNode != nil) {
			reasons = append(reasons, config.Name+": it is paid, so it needs -budget N")
			break
		}
		if i == len(d.opened) {
			d.opened = append(d.opened, wiring.Providers().Open(ctx, d.Console, d.configs[i:i+1]))
		}
		rooms := d.opened[i]
		if len(rooms.SatOut) > 0 {
			reasons = append(reasons, config.Name+": "+rooms.SatOut[0].Reason)
			continue
		}
		room := &rooms.About[0]
		switch worst := room.Cost(room.Longest(d.Plan.TimeLimit(stage))); {
		case room.Lacks(needs) != "":
			reasons = append(reasons, config.Name+": "+room.Lacks(needs))
		case room.Paid() && d.reservedUSD+worst > *d.Terms.BudgetUSD:
			reasons = append(reasons, fmt.Sprintf("%s: one run may cost $%.4f, which is over the budget", config.Name, worst))
		case wantsNode && !room.Projects:
			withoutNode = cmp.Or(withoutNode, rooms.Workers[0])
		default:
			d.reservedUSD += worst
			return rooms.Workers[0], nil
		}
	}
	if withoutNode != nil {
		return withoutNode, nil
	}
	return nil, fmt.Errorf("no room can run the %s\n%s", stage, strings.Join(reasons, "\n"))
}

// runStage returns a stage's last result, or an error if the stage failed.
func (d *debugger) runStage(ctx context.Context, worker *pool.Worker, stage record.Stage, recipes []plan.Recipe) (*record.Result, error) {
	p, room := d.Plan, worker.Offer().Room
	d.newEchoes()
	task := pool.NewTask(p, d.trial, stage)
	task.Recipes, task.Stdout, task.Stderr = recipes, d.stdout, d.stderr
	d.Console.Noticef("running the %s in %s (%s, %s)", stage, room.Name, room.Provider, room.Engines[task.Needs.Language])
	if first := recipes[0]; len(first.Argv) > 0 {
		d.Console.Noticef("argv: %s", shellWords(first.Argv))
	}
	if first := recipes[0]; len(first.Env) > 0 {
		d.Console.Noticef("env: %s", shellWords(first.Env))
	}
	var last *pool.Report
	err := cli.RunOnce(ctx, worker, task, p.Sources, func(report *pool.Report) {
		if last = report; report.Result != nil {
			d.show(stage, report)
		}
	})
	if last == nil || last.Result == nil {
		d.showOutput(record.Output{})
	}
	if err != nil {
		return nil, err
	}
	switch {
	case last.Failure != nil && last.Failure.Kind == providers.Declined:
		return nil, cli.Finding.Errorf("the room %s cannot run this trial: %s", room.Name, last.Failure.Message)
	case last.Expired:
		return nil, cli.Finding.Errorf("the session ran out of time (session_time is %s)", task.Limits.Time())
	case last.Failure != nil && last.Failure.Kind == providers.Crashed:
		return nil, cli.Finding.Errorf("the %s %s: %s", stage, cli.HowItEnded(p, record.EndCrash, nil), last.Failure.Message)
	case last.Failure != nil:
		return nil, cli.Finding.Errorf("the room %s gave no answer: %s", room.Name, last.Failure.Message)
	case last.Ending != record.EndOK:
		if hint := cli.MissingFileHint(p, stage, string(last.Result.Last().Stderr)); hint != "" {
			d.Console.Notice(hint)
		}
		return nil, cli.Finding.Errorf("the %s failed, so trial %d does not score", stage, d.trial)
	}
	return last.Result, nil
}

func (d *debugger) show(stage record.Stage, report *pool.Report) {
	result, what := report.Result, "the "+string(stage)
	if d.Plan.IsSession(stage) {
		what = fmt.Sprintf("call %d", report.Call)
		for _, step := range result.Steps {
			d.Console.Noticef("$ %s", step.Command)
			d.showOutput(step.Output)
		}
	} else {
		d.showOutput(result.Last())
	}
	if !d.Plan.IsSession(stage) || len(result.Steps) > 0 || report.Ending != record.EndOK {
		took := time.Duration(report.Record.EndedMS-report.Record.StartedMS) * time.Millisecond
		d.Console.Noticef("after %s, %s %s", took, what, cli.HowItEnded(d.Plan, report.Ending, result))
	}
	for _, file := range result.Artifacts {
		d.Console.Noticef("output file %s: %s", file.Path, plain.Count(len(file.Content), "byte"))
	}
	if stage == record.StageProgram && d.Plan.Program != nil && report.Ending == record.EndOK && len(result.Artifacts) == 0 {
		if patterns := d.Plan.Program.Template.Outputs; len(patterns) > 0 {
			d.Console.Noticef("it wrote no file that matches outputs: %s (a * stays within one folder, and **/ reaches them all)", strings.Join(patterns, ", "))
		}
	}
}

func (d *debugger) showOutput(output record.Output) {
	d.stdout.finish(output.Stdout)
	d.stderr.finish(output.Stderr)
}

func wholeLines(text record.Bytes) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(string(text), "\n") + "\n"
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = plain.Word(word)
	}
	return strings.Join(quoted, " ")
}
