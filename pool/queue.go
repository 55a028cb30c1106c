// Package pool runs a batch: a harness places each copy of a trial in a room's
// queue, workers run them, and the harness checks and signs what comes back.
// The same code runs in one process ([Local]) and across machines (package redisqueue).
//
// Only the bundle must survive: whatever it lacks is run again. A task's life, as the harness sees it:
//
//	placed -> reserved (paid rooms) -> queued -> claimed -> answered
//	                                     |          |-----> faulted: placed again, elsewhere if possible
//	                                     |          '-----> lost: placed again; a late answer is still stored
//	                                     '-> withdrawn: nothing ran, placed again
//
// The harness places a task by choosing its room, and a worker claims it by taking
// it from the queue. A task is claimed at most once, however often the queue delivers
// it. A copy can still run twice, when a worker that was thought dead is alive or a
// harness dies before it stores an answer. It counts once.
package pool

import (
	"context"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Queue is the harness's side of the fleet, for one batch. One goroutine calls
// Poll, a second Receive, and a third the other methods.
//
// Send, Withdraw and Receive wait out an outage until ctx ends. An error from
// them is final, and pauses the batch.
type Queue interface {
	// Poll publishes the batch's progress and returns the fleet as it is now.
	// It is called a few times a second, and fails during an outage.
	Poll(ctx context.Context, progress Progress) (Fleet, error)
	// Send queues tasks for a room, in order, and lets its workers fetch the
	// sources that they name. However it retries, a task can be claimed only once.
	Send(ctx context.Context, room string, tasks []*Task, sources plan.Sources) error
	// Withdraw takes back those of the tasks that nobody has claimed, and
	// returns them. They can never be claimed afterwards.
	Withdraw(ctx context.Context, room string, tasks []TaskID) ([]TaskID, error)
	// Receive waits for reports. Those of one task come in order, perhaps more than once.
	Receive(ctx context.Context) ([]*Report, error)
	// Cancel asks the workers to stop the batch's running tasks, which they then report.
	Cancel(ctx context.Context) error
}

// A Delivery is the worker's side of one task.
type Delivery interface {
	Task() *Task
	// Claim makes the task this worker's and tells the harness so, in one step,
	// by a report with Claimed set. It returns false for a task that is taken or withdrawn.
	Claim(ctx context.Context) (bool, error)
	// Source fetches a text that the task names. The worker checks its digest.
	Source(ctx context.Context, digest record.Digest) (record.Bytes, error)
	// Report sends a report to the harness, waiting out an outage until ctx ends.
	Report(ctx context.Context, report *Report) error
}

// A Fleet is the rooms and their workers at one moment.
type Fleet struct {
	Offers []Offer
	// SatOut lists rooms that are known but cannot be used.
	SatOut []bundle.SatOut
	// Epoch changes when the queue has lost its tasks.
	Epoch string
	// Lead is how much work to keep queued so that a worker never waits for the harness.
	Lead time.Duration
	// Cancelled is set once somebody has asked for the batch to stop.
	Cancelled bool
}

// An Offer is a room with its live workers.
type Offer struct {
	Room record.Room
	// Slots is how many runs its workers take at once. A worker that is shutting
	// down adds no slots, but stays in Workers until it has gone.
	Slots   int
	Workers []WorkerID
}

// Progress is how far a batch has come.
type Progress struct {
	grade.Counts
	Runs    int     `json:"runs"`
	CostUSD float64 `json:"cost_usd"`
	// Waiting says what the batch is waiting for, if it cannot go on.
	Waiting string `json:"waiting,omitempty"`
	// Round is a study's latest, from 0.
	Round int `json:"round,omitempty"`
}
