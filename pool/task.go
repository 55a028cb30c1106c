package pool

import (
	"io"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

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

	// declineCode is that of [record.Conditions]. A worker in another process does not get it, and leaves it to the harness.
	declineCode int
}

// NewTask returns a task for a stage of a trial, with its needs and limits but no recipes. Like one for triage, it shares no sandbox.
func NewTask(p *plan.Plan, trial int, stage record.Stage) *Task {
	return newTask(p.Needs(stage), bundle.ConditionsOf(p, new(record.Room), trial, stage, record.Triage))
}

func newTask(needs record.Needs, c record.Conditions) *Task {
	return &Task{
		Needs: needs, Limits: plan.Limits{TimeMS: c.TimeMS, MemoryBytes: c.MemoryBytes, OutputBytes: c.OutputBytes},
		Workdir: c.Workdir, Shared: c.Shared, WantsNode: c.WantsNode, declineCode: c.DeclineCode,
	}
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

// markDecline turns an exit with a suite's code for "this room cannot run the trial" into that failure.
func (r *Report) markDecline(code int) {
	switch {
	case r.Failure != nil && r.Failure.Kind == providers.Declined:
		r.Failure = &Failure{Kind: providers.Declined, Message: r.Failure.Message}
	case r.Failure == nil && code != 0 && r.Result != nil && r.Ending == record.EndExit && r.Result.Last().ExitCode == code:
		r.Failure = &Failure{Kind: providers.Declined, Message: strings.TrimSpace(string(r.Result.Last().Stderr))}
	}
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
