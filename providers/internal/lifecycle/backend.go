// Package lifecycle is the life of a sandbox, for every room that has to make
// one. A [Backend] supplies the steps that differ, and a [Room] does the rest:
//
//	admit, pace     create       one run or one session      destroy, bill
//	............|------------|----------------------------|---------------|
//	               StartTime    its time limit + Slack       DestroyTime
//
// The three stretches together bound the sandbox's life, and so its cost. A warm
// sandbox is created before its job comes. A kept one takes further runs of the
// same code, which adds [Order.Kept] to its life. One that cannot be destroyed is
// a stray, which the room reaps later, as it does the sandboxes of dead workers.
package lifecycle

import (
	"context"
	"io"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// HeadroomBytes is what a pod or a virtual machine needs beside the job's memory, for the supervisor and the engine.
const HeadroomBytes = 192 << 20

// A Backend makes one kind of sandbox. An error that is neither a fault nor a
// [Failure] counts as a broken room in which nothing ran.
type Backend interface {
	// Create returns a sandbox that is ready for use. With an error it returns
	// the sandbox too, to be destroyed, unless it is certain that none is left.
	Create(ctx context.Context, order Order) (Sandbox, error)
	// Disconnect is called last, when the room closes.
	Disconnect() error
}

// A Failure is an error that knows its kind of fault, and after which no job has run.
type Failure interface {
	error
	Fault() (kind providers.FaultKind, retryAfter time.Duration)
}

// An Order says what a sandbox is wanted for.
type Order struct {
	// Limit and MemoryBytes are the limits of the run or the session. In a free room on
	// this host, Limit is the longest that a starved one may take.
	Limit       time.Duration
	MemoryBytes int64
	// LargeFiles is the job's folder of large files, and LargeBytes their size.
	LargeFiles string
	LargeBytes int64
	// StartTime is allowed for creating it. The default is the profile's.
	StartTime time.Duration
	// Idle is how long a warm sandbox may wait for its job.
	Idle time.Duration
	// Kept, if above zero, is how long the sandbox may go on taking jobs, all of the same code.
	Kept time.Duration
	code record.Digest
	// Options say how a run's program is started.
	Options boot.Options
	// Fork, if set, says how the sandbox can be made in moments, so none is kept warm.
	Fork *boot.Fork
	// Workdir is set for a session. Create then starts [shell.Argv], with its output to Stdout and Stderr.
	Workdir        string
	Stdout, Stderr io.Writer
	// Lasting is set for a session in which Create starts [lasting.InitArgv] instead.
	Lasting bool
}

// A Sandbox is what a backend has made. It embeds [Details].
type Sandbox interface {
	details() *Details
	// Run runs the job that the sandbox was ordered for, and is called again only as [Details.Reusable] allows.
	// Its error is a [*providers.FaultError] if the job may have run.
	Run(ctx context.Context, job providers.Job) (providers.Answer, error)
	// Destroy is called once.
	Destroy(ctx context.Context) error
}

// Details are what the room needs to know of a sandbox.
type Details struct {
	// Name is the one that was asked for. ID is the provider's, once it has given one.
	Name, ID string
	// Unconfirmed is set when the sandbox may yet appear after Destroy has found nothing.
	Unconfirmed bool
	// Reusable is set by each Run that leaves a kept sandbox clean for another job.
	Reusable bool
	// Gone is closed when the command that Create started has ended.
	Gone <-chan struct{}
	// Shell is for a session. The room adds Instance, Stdout, Stderr and Destroy.
	Shell shell.Sandbox
	// Lasting is for a lasting session. The room adds Instance, Workdir and Destroy.
	Lasting *lasting.Sandbox
}

func (d *Details) details() *Details { return d }

// A Profile is what differs between backends, beside their steps.
type Profile struct {
	// StartTime, Slack and DestroyTime bound the stretches of a sandbox's life.
	StartTime, Slack, DestroyTime time.Duration
	// Refuses, if set, says why no sandbox could serve the order, or returns "".
	Refuses func(Order) string
	// Keeps, if set, reports whether a job gets a kept sandbox.
	Keeps func(providers.Job) bool
	// Forks, if set, returns a job's [Order.Fork].
	Forks func(providers.Job, Order) *boot.Fork
	// CreatesPerSecond is unbounded if zero.
	CreatesPerSecond float64
	// HoldBack stops all creates for as long as a full backend asks. A run then
	// waits only briefly for its create, before it reports the room busy.
	HoldBack bool
	// Local sandboxes are on the operator's own host. They may be kept warm, and
	// unless the room has a price they are destroyed in the background and not billed.
	Local bool
	// Lister finds what was left behind. A local backend needs none.
	Lister Lister
	// ReapEvery, if set, is how often an open room reaps.
	ReapEvery time.Duration
	// StrayNotice is a format that takes a stray's name and why it could not be destroyed.
	StrayNotice string
	// Clean, if set, takes the secrets out of everything that the room says.
	Clean func(string) string
}
