package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/fleet"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep"
)

// load reads the sweep and returns its job, which has no store yet.
func (o *options) load(console *cli.Console, words, args []string) (*cli.Job, error) {
	s, err := sweep.Load(words[0], words[1:]...)
	if err != nil {
		return nil, err
	}
	job := o.jobFor(console, s)
	if o.bundle == "" {
		args = append(slices.Clone(args), "-bundle", job.Location)
	}
	job.Resume = cli.CommandLine(append([]string{"enqueue"}, args...)...)
	return job, nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

func (o *options) jobFor(console *cli.Console, s *sweep.Sweep) *cli.Job {
	for _, notice := range s.Notices {
		console.Notice(notice)
	}
	job := &cli.Job{
		Console: console, Plan: s.Plan, Terms: bundle.Terms{BudgetUSD: s.BudgetUSD, Rooms: s.Rooms},
		ID: record.NewBatchID(), KeyFile: o.key, Location: o.bundle, Wait: o.wait, Triage: o.triage,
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
	execute := o.runHere
	if o.redis != "" {
		execute = o.runOnFleet
	}
	b, err := execute(ctx, job)
	if b == nil {
		return err
	}
	if counts := b.Tally.Counts(); b.Sealed && counts.Failed == counts.Trials {
		job.Console.Printf("\n")
		err = errors.Join(err, scoreboard.Show(ctx, job.Console.Out, b, 0, job.Location))
	}
	job.Console.Printf("\nbundle: %s\n  scoreboard: %s\n", job.Location, cli.CommandLine("report", job.Location))
	for _, verdict := range []grade.Verdict{grade.Disagreed, grade.Failed} {
		if trial := firstWith(b, verdict); trial >= 0 {
			job.Console.Printf("  first %s trial: %s -show %d\n", verdict, cli.CommandLine("report", job.Location), trial)
		}
	}
	return err
}

func firstWith(b *bundle.Bundle, verdict grade.Verdict) int {
	for trial := range b.Plan.Trials() {
		if b.Tally.Outcome(trial).Verdict == verdict {
			return trial
		}
	}
	return -1
}

func (o *options) runHere(ctx context.Context, job *cli.Job) (*bundle.Bundle, error) {
	configs, err := cli.ChooseRooms(o.rooms, job.Terms.Rooms)
	if err != nil {
		return nil, err
	}
	if job.Store, err = wiring.Store(ctx, job.Console, job.Location); err != nil {
		return nil, err
	}
	return job.RunLocally(ctx, wiring.Providers(), configs)
}

func (o *options) runOnFleet(ctx context.Context, job *cli.Job) (b *bundle.Bundle, err error) {
	err = o.withFleet(ctx, job.Console, func(client *fleet.Client) error {
		if job.Store, err = wiring.Store(ctx, job.Console, job.Location); err != nil {
			return err
		}
		b, err = job.Run(ctx, func(batch record.BatchID) (pool.Queue, func(), error) {
			queue, err := client.Join(ctx, batch, job.Plan.Name, job.Location)
			return queue, func() {
				if err := queue.Close(); err != nil {
					job.Console.Noticef("leaving the queue: %v", err)
				}
			}, err
		})
		return err
	})
	return b, err
}

func (o *options) withFleet(ctx context.Context, console *cli.Console, use func(*fleet.Client) error) error {
	client, err := fleet.Connect(ctx, o.redis)
	if err != nil {
		return err
	}
	defer func() {
		if err := client.Close(); err != nil {
			console.Noticef("disconnecting from Redis: %v", err)
		}
	}()
	return use(client)
}

func (o *options) detach(ctx context.Context, job *cli.Job) error {
	return o.withFleet(ctx, job.Console, func(client *fleet.Client) error {
		accepted, err := client.Detach(ctx, fleet.Submission{Plan: job.Plan, Terms: job.Terms, Name: o.bundle, Triage: o.triage, Wait: o.wait})
		if err != nil && !errors.Is(err, fleet.ErrRefused) {
			return cli.Incomplete.Errorf("%w", err)
		}
		if err == nil {
			job.Console.Printf("batch %s\nbundle: %s\nkey: %s\n", accepted.Batch, accepted.Location, accepted.KeyID)
			job.Console.Noticef("a harness worker has the batch; follow it with %s", cli.CommandLine("enqueue", "-status", "-redis", o.redis))
		}
		return err
	})
}

// manage does -status or -cancel.
func (o *options) manage(ctx context.Context, console *cli.Console) error {
	return o.withFleet(ctx, console, func(client *fleet.Client) error {
		if o.cancel == "" {
			return client.Status(ctx, console.Out)
		}
		if err := client.Cancel(ctx, record.BatchID(o.cancel)); err != nil {
			return err
		}
		console.Printf("batch %s is stopping; the command that began it, with its -bundle, resumes it\n", o.cancel)
		return nil
	})
}
