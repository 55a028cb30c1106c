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
	"io"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/providers"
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
	// Opening is the billed time of opening the room, if that was done for this batch alone.
	Opening time.Duration `json:"-"`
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

// A TaskID is the random name of one task. No other room learns it.
type TaskID string

// A WorkerID names a worker process. A restarted worker has a new one.
type WorkerID string

// A Task is one copy of one stage of a trial.
type Task struct {
	ID    TaskID       `json:"id"`
	Needs record.Needs `json:"needs"`
	// Limits.TimeMS bounds the whole task, which for a session is all its calls.
	Limits plan.Limits `json:"limits"`
	// Recipes is one request, or a session's calls.
	Recipes []plan.Recipe `json:"recipes"`
	// Workdir is set for a session.
	Workdir string `json:"workdir,omitempty"`
	// Alone asks the worker to run nothing else meanwhile, so that this task can take no other down with it.
	Alone bool `json:"alone,omitempty"`
	// Code and Shared are those of [providers.Job]. The first release's workers ignore them, and share nothing.
	Code   record.Digest `json:"code,omitzero"`
	Shared bool          `json:"shared,omitempty"`
	// WantsNode is that of [providers.Job].
	WantsNode bool `json:"wants_node,omitempty"`
	// NoRetest is set when no money is reserved for a smoke test. A paid room then makes none for this task.
	NoRetest bool `json:"no_retest,omitempty"`
	// Place is set for a room that has a key.
	Place *Place `json:"place,omitempty"`
	// Stdout and Stderr are those of [providers.Job], for a task that stays in this process.
	Stdout io.Writer `json:"-"`
	Stderr io.Writer `json:"-"`
}

// NewTask returns a task for a stage of a trial, with its needs and limits but no recipes.
func NewTask(p *plan.Plan, trial int, stage record.Stage) *Task {
	task := &Task{Needs: p.Needs(stage), Limits: p.Limits}
	task.Limits.TimeMS = p.TimeLimitOf(trial, stage).Milliseconds()
	if p.IsSession(stage) {
		task.Workdir = p.Task.Workdir
	}
	return task
}

// A Report is a worker's message about a task: its claim, one answer, or a failure.
type Report struct {
	// Room is filled in by the queue, from where the report arrived.
	Room string `json:"-"`
	Task TaskID `json:"task"`
	// Claimed names the worker that took the task. Such a report says nothing else.
	Claimed WorkerID `json:"claimed,omitempty"`

	// Call says which of the task's recipes Record is for.
	Call int `json:"call,omitempty"`
	// Record is unsigned. With a Failure only its times and instance count.
	Record  *record.Record `json:"record,omitempty"`
	Result  *record.Result `json:"result,omitempty"`
	Ending  record.Ending  `json:"ending,omitempty"`
	Failure *Failure       `json:"failure,omitempty"`
	// Engine is the one that ran it, and CPUMicros its processor time. The first release's workers give neither.
	Engine    record.Engine `json:"engine,omitempty"`
	CPUMicros int64         `json:"cpu_us,omitempty"`

	// RoomSig is the countersignature of the run that the report stands for, if the task has a Place.
	RoomSig record.Countersignature `json:"room_sig,omitzero"`
	// Done is set on the last report, with the time billed for the whole task.
	Done     bool  `json:"done,omitempty"`
	BilledMS int64 `json:"billed_ms,omitempty"`
	// Expired is set when a session ran out of its time.
	Expired bool `json:"expired,omitempty"`
}

// A Failure is a [providers.FaultError] on its way to the harness.
type Failure struct {
	Kind providers.FaultKind `json:"kind"`
	Ran  bool                `json:"ran,omitempty"`
	// RoomDown is set when the room also fails on a harmless program, so the task is not to blame.
	RoomDown     bool   `json:"room_down,omitempty"`
	RetryAfterMS int64  `json:"retry_after_ms,omitempty"`
	Message      string `json:"message"`
}
