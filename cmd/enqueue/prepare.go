package main

import (
	"context"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/sweep"
)

// prepare runs what a suite's reader must run before its plan is signed.
func (o *options) prepare(ctx context.Context, job *cli.Job, mode string) error {
	if !o.sweep.NeedsPreparing() {
		return nil
	}
	p := job.Plan
	if mode == "dry-run" && !o.forReader() && o.reuse == "" {
		job.Console.Notice("a batch first runs the suite's own code, which may set some problems aside; these counts take it that none is")
		for i := range p.Suite.Problems {
			if problem := &p.Suite.Problems[i]; problem.Unsupported == sweep.Unprepared {
				problem.Unsupported = ""
			}
		}
		return nil
	}
	return wiring.Providers().Prepare(ctx, job.Console, o.sweep, o.rooms, job.Terms.Rooms)
}
