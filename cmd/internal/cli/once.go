package cli

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// RunOnce runs a task outside any batch, and passes on the report of each of its requests as it comes.
func RunOnce(ctx context.Context, worker *pool.Worker, task *pool.Task, sources plan.Sources, report func(*pool.Report)) error {
	once := *task
	once.NoRetest = true // its callers set aside money for the run only
	return errors.Join(worker.Handle(ctx, &delivery{&once, sources, report}), ctx.Err())
}

type delivery struct {
	task    *pool.Task
	sources plan.Sources
	report  func(*pool.Report)
}

func (d *delivery) Task() *pool.Task                    { return d.task }
func (d *delivery) Claim(context.Context) (bool, error) { return true, nil }

func (d *delivery) Source(_ context.Context, digest record.Digest) (record.Bytes, error) {
	return d.sources[digest], nil
}

func (d *delivery) Report(_ context.Context, report *pool.Report) error {
	d.report(report)
	return nil
}
