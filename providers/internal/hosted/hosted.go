// Package hosted is a whole room, runs and sessions, over a [Host] that can start
// a command as process 1 of a fresh sandbox. It keeps a few sandboxes started ahead.
package hosted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/shell"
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
	// nothing is left. An error that is no fault counts as a broken room.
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
	// Lifetime is when the command will end by itself.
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
	// Examine tells what the host knows about a kill or a silence.
	Examine func() boot.Evidence
	// Destroy ends the sandbox, and returns once Gone is closed. It is called once.
	Destroy func() error
	// Weigh and WeighInside are as in [shell.Sandbox].
	Weigh       func() int64
	WeighInside bool
}

// A Room implements [providers.SessionRoom]. Call [Room.Probe] and then [Room.Offer] before use.
type Room struct {
	host   Host
	config providers.Config
	// paths are the interpreters' paths, where the search path will not do.
	paths  map[record.Language]string
	facts  boot.Facts
	traits record.Traits
	stock  *stock
}

// New returns a room that owns the host. The interpreters' paths may be empty.
func New(host Host, config providers.Config, paths map[record.Language]string) *Room {
	return &Room{host: host, config: config, paths: paths, stock: newStock(host, config.Concurrency)}
}

// Probe finds out what the host's sandboxes have inside.
func (r *Room) Probe(ctx context.Context) (boot.Facts, error) {
	var err error
	r.facts, err = boot.Probe(ctx, r.runOnce)
	return r.facts, err
}

// Offer completes the provider's traits with the languages that work.
func (r *Room) Offer(ctx context.Context, traits record.Traits) error {
	engines, err := r.facts.Engines(r.config)
	if err != nil {
		return err
	}
	if len(r.config.Command) > 0 && engines[record.JavaScript] != "" {
		if err := r.tryCommand(ctx); err != nil {
			return fmt.Errorf("the command %q does not run a script: %w", r.config.Command, err)
		}
	}
	if boot.Wants(r.config, record.Shell) {
		switch err := shell.Probe(ctx, "/work", r.openSession); {
		case err == nil:
			engines[record.Shell] = shell.Engine
		case len(r.config.Languages) > 0 || len(engines) == 0 || ctx.Err() != nil:
			return fmt.Errorf("the room cannot keep sessions: %w", err)
		case r.facts.Shell:
			Notify(r.config, "keeps no sessions: %v", err)
		}
	}
	traits.Engines, traits.Projects = engines, true
	overhead := MakeTime + boot.StartTime + endTime
	if r.stock.warm = warmCount(r.config); r.stock.warm > 0 {
		overhead += idleTime
	}
	traits.OverheadMS = overhead.Milliseconds()
	r.traits = traits
	return nil
}

func warmCount(config providers.Config) int {
	const most = 4
	switch {
	case config.USDPerSecond > 0: // no record would account for the wait
		return 0
	case config.Warm != nil:
		return *config.Warm
	}
	return min(max(config.Concurrency, 1), most)
}

func (r *Room) tryCommand(ctx context.Context) error {
	answer, err := r.runOnce(ctx, r.options(record.JavaScript), providers.Job{
		Request:  &record.Request{Protocol: record.Protocol, Kind: record.KindJavaScript, TimeoutMS: boot.StartTime.Milliseconds(), Code: "0;\n"},
		Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 4 << 10},
	})
	if err == nil && answer.Ending != record.EndOK {
		return fmt.Errorf("it ended with %s: %.300q", answer.Ending, answer.Result.Stderr)
	}
	return err
}

// Notify writes one line for the room's operator.
func Notify(config providers.Config, format string, args ...any) {
	if config.Notices != nil {
		fmt.Fprintf(config.Notices, "room %s: %s\n", config.Name, fmt.Sprintf(format, args...))
	}
}

// Traits implements [providers.Room].
func (r *Room) Traits() record.Traits { return r.traits }

// Close implements [providers.Room].
func (r *Room) Close() error { return errors.Join(r.stock.close(), r.host.Close()) }
