package main

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/fleet"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

// connect reaches the fleet, unless that is done.
func (o *options) connect(ctx context.Context, waiter cli.Waiter) (err error) {
	if o.fleet == nil {
		o.fleet, err = fleet.Await(ctx, waiter, o.redis)
	}
	return err
}

func (o *options) disconnect(console *cli.Console) {
	if o.fleet == nil {
		return
	}
	if err := o.fleet.Close(); err != nil {
		console.Noticef("disconnecting from Redis: %v", err)
	}
}

func (o *options) runOnFleet(ctx context.Context, job *cli.Job) (*bundle.Bundle, error) {
	return job.Run(ctx, func(batch record.BatchID) (pool.Queue, func(), error) {
		queue, err := o.fleet.Join(ctx, o.waiter(job.Console), batch, job.Plan.Name, job.Location)
		return queue, func() {
			if err := queue.Close(); err != nil {
				job.Console.Noticef("leaving the queue: %v", err)
			}
		}, err
	})
}

// submit hands a submission to a harness worker, and again while that worker's store is away.
func (o *options) submit(ctx context.Context, waiter cli.Waiter, s fleet.Submission) (accepted fleet.Accepted, err error) {
	s.Name, s.Wait = o.bundle, waiter.Wait
	_ = waiter.Await(ctx, "the harness worker's store", cli.StoreAway, func(context.Context) error {
		// This error is the one to show: it says whether the batch may have been taken.
		accepted, err = o.fleet.Detach(ctx, s, waiter.Notice)
		return err
	})
	if err != nil && !errors.Is(err, fleet.ErrRefused) {
		err = cli.Incomplete.Errorf("%w", err)
	}
	return accepted, err
}

// detachedFormat asks a harness worker for the format of -bundle, which only that worker can read.
func (o *options) detachedFormat(ctx context.Context, waiter cli.Waiter) (int, error) {
	if err := o.connect(ctx, waiter); err != nil {
		return 0, err
	}
	answer, err := o.submit(ctx, waiter, fleet.Submission{AskFormat: true})
	return answer.Format, err
}

func (o *options) detach(ctx context.Context, job *cli.Job) error {
	accepted, err := o.submit(ctx, o.waiter(job.Console), fleet.Submission{Plan: job.Plan, Terms: job.Terms, Triage: o.triage})
	if err != nil {
		return err
	}
	job.Console.Printf("batch %s\nbundle: %s\nkey: %s\n", accepted.Batch, accepted.Location, accepted.KeyID)
	job.Console.Noticef("a harness worker has the batch; follow it with %s", cli.CommandLine("enqueue", "-status", "-redis", o.redis))
	return nil
}

func (o *options) cancelBatch(ctx context.Context, console *cli.Console) error {
	if err := o.fleet.Cancel(ctx, record.BatchID(o.cancel)); err != nil {
		return err
	}
	console.Printf("batch %s is paused; the command that began it, with its -bundle, resumes it\n", o.cancel)
	return nil
}
