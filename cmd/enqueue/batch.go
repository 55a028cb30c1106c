package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/precheck"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep"
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

func (o *options) jobFor(console *cli.Console, s *sweep.Sweep) *cli.Job {
	for _, notice := range s.Notices {
		console.Notice(notice)
	}
	job := &cli.Job{
		Console: console, Plan: s.Plan, Terms: bundle.Terms{BudgetUSD: s.BudgetUSD, Rooms: s.Rooms},
		ID: record.NewBatchID(), KeyFile: o.key, Store: o.store, Location: o.bundle, Wait: o.wait, Triage: o.triage,
		Precheck: precheck.Check, JSONProgress: o.jsonProgress,
	}
	if o.budget != nil {
		job.Terms.BudgetUSD = o.budget
	}
	if len(o.room) > 0 {
		job.Terms.Rooms = o.room
	}
	if job.Location == "" {
		name := fmt.Sprintf("fanseal %.40s %.8s", strings.ToLower(s.Plan.Name), job.ID)
		job.Location = unsafeInName.ReplaceAllString(name, "-")
	}
	return job
}

func (o *options) runBatch(ctx context.Context, job *cli.Job) error {
	if job.Store == nil {
		job.Store = bundle.Folder(job.Location) // a new folder, since there is no -bundle
	}
	execute := o.runHere
	if o.redis != "" {
		execute = o.runOnFleet
	}
	running, stop := context.WithCancel(ctx)
	if o.drive {
		d := &driver{sweep: o.sweep, job: job, asks: make(chan pool.Ask)}
		job.Asks = d.asks
		// It is not waited for, since a read from stdin cannot be interrupted.
		go func() {
			if err := d.serve(running, job.Console.In, o.out); err != nil {
				job.Console.Notice(err.Error())
				stop()
			}
		}()
	}
	b, err := execute(running, job)
	if stop(); b == nil {
		return err
	}
	if o.asJSON {
		if printErr := scoreboard.JSON(context.WithoutCancel(ctx), o.out, b); printErr != nil {
			job.Console.Noticef("printing the summary: %v", printErr)
		}
	}
	if adviceErr := scoreboard.Advice(ctx, job.Console.Out, b); adviceErr != nil && ctx.Err() == nil {
		job.Console.Noticef("reading the runs again for the summary: %v", adviceErr)
	}
	if counts := b.Tally.Counts(); b.Sealed && counts.Failed > 0 && counts.Failed == counts.Trials && !job.FailureShown {
		job.Console.Printf("\n")
		err = errors.Join(err, scoreboard.Show(ctx, job.Console.Out, b, 0, cli.FromAnywhere(job.Location)))
	}
	job.Console.Printf("\nbundle: %s\n  scoreboard: %s\n", job.Location, cli.CommandLine("report", job.Location))
	for _, verdict := range []grade.Verdict{grade.Disagreed, grade.Failed} {
		for trial := range b.Plan.Graded {
			outcome := b.Tally.Outcome(trial)
			if b.Plan.Suite != nil && outcome.Verdict.Scores() && !outcome.Passed {
				outcome.Verdict = grade.Failed // as the leaderboard counts it
			}
			if outcome.Verdict == verdict {
				job.Console.Printf("  first %s trial: %s -show %d\n", verdict, cli.CommandLine("report", job.Location), trial)
				break
			}
		}
	}
	return err
}

func (o *options) runHere(ctx context.Context, job *cli.Job) (*bundle.Bundle, error) {
	configs, err := wiring.Providers().ChooseRooms(o.rooms, job.Terms.Rooms, job.Plan)
	if err != nil {
		return nil, err
	}
	return job.RunLocally(ctx, wiring.Providers(), configs)
}
