package pool

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Local is the [Queue] of one batch whose workers are in this process.
type Local struct {
	fleet   Fleet
	rooms   map[string]*fifo[*localDelivery]
	reports *fifo[*Report]
	stop    context.CancelFunc
	running sync.WaitGroup
	// unclaimed is the set of TaskIDs that can still be claimed or withdrawn.
	unclaimed sync.Map
}

// NewLocal starts serving the workers, which must be of different rooms. Close stops that.
func NewLocal(workers []*Worker, satOut []bundle.SatOut) *Local {
	ctx, stop := context.WithCancel(context.Background())
	q := &Local{
		fleet: Fleet{SatOut: satOut, Lead: 10 * time.Millisecond}, rooms: map[string]*fifo[*localDelivery]{},
		reports: newFIFO[*Report](), stop: stop,
	}
	for _, worker := range workers {
		offer, tasks := worker.Offer(), newFIFO[*localDelivery]()
		q.fleet.Offers, q.rooms[offer.Room.Name] = append(q.fleet.Offers, offer), tasks
		for range offer.Slots {
			q.running.Go(func() {
				for next := tasks.pop(ctx, 1); next != nil; next = tasks.pop(ctx, 1) {
					next[0].worker = worker
					// A local delivery cannot fail, so an error is the end of ctx.
					if worker.Handle(ctx, next[0]) != nil {
						return
					}
				}
			})
		}
	}
	return q
}

// Poll implements [Queue].
func (q *Local) Poll(context.Context, Progress) (Fleet, error) { return q.fleet, nil }

// Send implements [Queue].
func (q *Local) Send(_ context.Context, room string, tasks []*Task, sources plan.Sources) error {
	for _, task := range tasks {
		q.unclaimed.Store(task.ID, nil)
		q.rooms[room].push(&localDelivery{queue: q, task: task, sources: sources})
	}
	return nil
}

// Withdraw implements [Queue].
func (q *Local) Withdraw(_ context.Context, _ string, tasks []TaskID) ([]TaskID, error) {
	var withdrawn []TaskID
	for _, id := range tasks {
		if _, unclaimed := q.unclaimed.LoadAndDelete(id); unclaimed {
			withdrawn = append(withdrawn, id)
		}
	}
	return withdrawn, nil
}

// Receive implements [Queue].
func (q *Local) Receive(ctx context.Context) ([]*Report, error) {
	if reports := q.reports.pop(ctx, math.MaxInt); reports != nil {
		return reports, nil
	}
	return nil, ctx.Err()
}

// Cancel implements [Queue].
func (q *Local) Cancel(context.Context) error {
	q.stop()
	return nil
}

// Close stops the running tasks and waits for them. It leaves the workers open.
func (q *Local) Close() {
	q.stop()
	q.running.Wait()
}

type localDelivery struct {
	queue   *Local
	worker  *Worker
	task    *Task
	sources plan.Sources
}

func (d *localDelivery) Task() *Task { return d.task }

func (d *localDelivery) Claim(ctx context.Context) (bool, error) {
	if _, unclaimed := d.queue.unclaimed.LoadAndDelete(d.task.ID); !unclaimed {
		return false, nil
	}
	return true, d.Report(ctx, &Report{Task: d.task.ID, Claimed: d.worker.id})
}

func (d *localDelivery) Source(_ context.Context, digest record.Digest) (record.Bytes, error) {
	text, ok := d.sources[digest]
	if !ok {
		return "", errors.New("the plan does not hold it")
	}
	return text, nil
}

func (d *localDelivery) Report(_ context.Context, report *Report) error {
	report.Room = d.worker.room.About.Name
	d.queue.reports.push(report)
	return nil
}
