// Package hosted is the [lifecycle.Backend] for a [Host] that starts a command as
// process 1 of a fresh sandbox.
package hosted

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

const (
	// MakeTime is the longest that a host may take to start a sandbox.
	MakeTime = 20 * time.Second
	// SpareBytes is memory for the interpreter itself, on top of a job's limit.
	SpareBytes = 32 << 20
	// ShmBytes is the size of /dev/shm.
	ShmBytes = 16 << 20
)

// Env is what a host adds to each sandbox's environment.
var Env = []string{"HOME=/tmp", "TMPDIR=/tmp"}

// A Host makes sandboxes.
type Host interface {
	// Start starts a sandbox, and copies its output until it ends. If it fails,
	// nothing is left. An error that is not a fault counts as a broken room.
	Start(ctx context.Context, spec Spec) (*Sandbox, error)
	// Close is called once no sandbox is left.
	Close() error
}

// A Spec describes one sandbox.
type Spec struct {
	Argv           []string
	Stdout, Stderr io.Writer
	// MemoryBytes is the job's limit.
	MemoryBytes int64
	// Workdir is set for a session. It is writable, as /tmp always is.
	Workdir string
	// Lasting is set for a session whose Argv is [lasting.InitArgv].
	Lasting bool
	// Kept is set for a sandbox with a [boot.Init]. Its /tmp should be root's, with the mode 1777.
	Kept bool
	// LargeFiles, if set, is a folder of this host that the sandbox has at [boot.LargeFolder], read-only.
	LargeFiles string
	// Lifetime is how long the command lasts before it ends by itself.
	Lifetime time.Duration
}

// Folders returns the size of each writable folder but /dev/shm. They are held in memory.
func (s *Spec) Folders() map[string]int64 {
	const least, page = 16 << 20, 64 << 10
	share := func(divisor int64) int64 { return max(least, s.MemoryBytes/divisor/page*page) }
	if s.Workdir == "" {
		return map[string]int64{"/tmp": share(2)}
	}
	folders := map[string]int64{"/tmp": share(4)}
	folders[s.Workdir] = share(2)
	return folders
}

// A Sandbox is a started sandbox.
type Sandbox struct {
	ID    string
	Stdin io.Writer
	// Gone is closed when the command's output has ended.
	Gone <-chan struct{}
	// Examine asks the host why the command was killed or has gone silent.
	Examine func() boot.Evidence
	// Destroy ends the sandbox, and returns once Gone is closed. It is called once.
	Destroy func() error
	// Look shows what the sandbox's processes are doing. It is nil if they are on another machine.
	Look func() meter.Reading
	// MemoryUsed, if set, returns the memory in use, for a sandbox with no limit of its own.
	MemoryUsed func() int64
	// MemoryPeak, if set, shows a peak between two polls, while the process that had it lives.
	MemoryPeak func() int64
	// PollMeminfo has a session watch its memory limit from inside the sandbox.
	PollMeminfo bool
	// Exec and KilledForMemory are for a [Spec.Lasting], as in [lasting.Sandbox].
	Exec            lasting.Exec
	KilledForMemory func(since time.Time) bool
}

// Lasting returns the sandbox as a lasting session uses it.
func (s *Sandbox) Lasting() *lasting.Sandbox {
	return &lasting.Sandbox{
		Instance: s.ID, Exec: s.Exec, Init: s.Stdin, Gone: s.Gone, KilledForMemory: s.KilledForMemory,
		HostFailure: func() error { return s.Examine().Err }, Destroy: s.Destroy,
	}
}

// A Room is a room on a host. Call [Room.Probe] and then [Room.Offer] before use.
type Room struct{ *lifecycle.Room }

// New returns a room that owns the host. The interpreters' paths may be empty.
func New(host Host, config providers.Config, paths map[record.Language]string) *Room {
	b := &backend{host: host, paths: paths}
	b.room = lifecycle.New(b, config, lifecycle.Profile{Local: true, StartTime: MakeTime, Slack: boot.StartTime + endTime, Keeps: b.inContext})
	return &Room{b.room}
}

// Probe finds out what the host's sandboxes have inside.
func (r *Room) Probe(ctx context.Context) (boot.Facts, error) {
	facts, err := boot.Probe(ctx, r.runOnce)
	if err == nil { // after a cancellation, a create may still be reading them
		r.Facts = facts
	}
	return facts, err
}

// Packages returns a digest of what is installed in the sandboxes. Call it after [Room.Probe].
func (r *Room) Packages(ctx context.Context) (record.Digest, error) {
	return r.Facts.Packages(ctx, r.runOnce, r.Notice)
}

// runOnce runs a job of the room's own in a new sandbox.
func (r *Room) runOnce(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
	order := lifecycle.Order{Limit: job.Request.Timeout(), MemoryBytes: job.MemoryBytes, Options: options}
	return r.Use(ctx, order, func(ctx context.Context, s lifecycle.Sandbox) (providers.Answer, error) { return s.Run(ctx, job) })
}

// Offer completes the provider's traits with the languages that work.
func (r *Room) Offer(ctx context.Context, traits record.Traits) (err error) {
	if traits.Engines, err = r.Facts.Engines(r.Config); err != nil {
		return err
	}
	if len(r.Config.Command) > 0 && traits.Engines[record.JavaScript] != "" {
		if err := r.tryCommand(ctx); err != nil {
			return fmt.Errorf("the command %q does not run a script: %w", r.Config.Command, err)
		}
	}
	r.Room.Offer(traits)
	if !boot.Wants(r.Config, record.Shell) {
		return nil
	}
	switch err := r.OfferSessions(ctx, "/work"); {
	case err == nil:
	case len(r.Config.Languages) > 0 || len(traits.Engines) == 0 || ctx.Err() != nil:
		return fmt.Errorf("the room cannot keep sessions: %w", err)
	case r.Facts.Shell:
		r.Notice("keeps no sessions: %v", err)
	}
	return nil
}

func (r *Room) tryCommand(ctx context.Context) error {
	job := providers.Job{
		Request:  &record.Request{Protocol: record.Protocol, Kind: record.KindJavaScript, TimeoutMS: boot.StartTime.Milliseconds(), Code: "0;\n"},
		Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 4 << 10},
	}
	answer, err := r.runOnce(ctx, r.Facts.Options(r.Config, job), job)
	if err == nil && answer.Ending != record.EndOK {
		return fmt.Errorf("it ended with %s: %.300q", answer.Ending, answer.Result.Stderr)
	}
	return err
}
