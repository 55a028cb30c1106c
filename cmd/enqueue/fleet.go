package main

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/fleet"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

func (o *options) runOnFleet(ctx context.Context, job *cli.Job) (_ *bundle.Bundle, err error) {
	if job.Store, err = wiring.Store(ctx, job.Console, job.Location); err != nil {
		return nil, err
	}
	return job.Run(ctx, func(batch record.BatchID) (pool.Queue, func(), error) {
		queue, err := o.fleet.Join(ctx, batch, job.Plan.Name, job.Location)
		return queue, func() {
			if err := queue.Close(); err != nil {
				job.Console.Noticef("leaving the queue: %v", err)
			}
		}, err
	})
}

func (o *options) detach(ctx context.Context, job *cli.Job) error {
	accepted, err := o.fleet.Detach(ctx, fleet.Submission{Plan: job.Plan, Terms: job.Terms, Name: o.bundle, Triage: o.triage, Wait: o.wait})
	if errors.Is(err, fleet.ErrRefused) {
		return err
	}
	if err != nil {
		return cli.Incomplete.Errorf("%w", err)
	}
	job.Console.Printf("batch %s\nbundle: %s\nkey: %s\n", accepted.Batch, accepted.Location, accepted.KeyID)
	job.Console.Noticef("a harness worker has the batch; follow it with %s", cli.CommandLine("enqueue", "-status", "-redis", o.redis))
	return nil
}

func (o *options) cancelBatch(ctx context.Context, console *cli.Console) error {
	if err := o.fleet.Cancel(ctx, record.BatchID(o.cancel)); err != nil {
		return err
	}
	console.Printf("batch %s is stopping; the command that began it, with its -bundle, resumes it\n", o.cancel)
	return nil
}
