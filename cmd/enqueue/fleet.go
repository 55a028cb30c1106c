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

func (o *options) statusOrCancel(ctx context.Context, console *cli.Console) error {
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
