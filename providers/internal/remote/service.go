// Package remote is the life of a sandbox at a service that is reached over the
// network. A provider supplies the service's calls, as a [Service]; this package
// paces them, bounds them, bills them and cleans up after them.
//
// # A run
//
//	turn     create, wait     read back, deliver, run      delete
//	....|-----------------|----------------------------|------------|
//	     Profile.StartTime    the job's limit + runSlack   Profile.DeleteTime
//
// Each stretch has its own deadline. The service is asked to destroy the
// sandbox by itself once the last two have passed, so the three together bound
// its life even if this process dies.
//
// A create is never repeated while its outcome is unknown. The sandbox is looked
// for by its name and deleted, and the run fails with nothing having run.
package remote

import (
	"context"
	"io"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A Service is one vendor's calls. Each method but Create may be repeated, and
// is when it returns a transient [CallError].
type Service interface {
	// Create asks once for a sandbox with no network.
	Create(ctx context.Context, order Order) (Sandbox, error)
	// List returns a page of sandboxes that includes those with the label of
	// package owner, and the next page's token, if there is one.
	List(ctx context.Context, token string) (page []Listed, next string, err error)
	// Delete returns nil once the sandbox is gone, or if it never was.
	Delete(ctx context.Context, sandbox Listed) error
	Close() error
}

// An Order describes a sandbox to be made.
type Order struct {
	// Name is never used twice. It is 19 of a-z, 0-9 and "-".
	Name   string
	Labels map[string]string
	// Lifetime is whole seconds, counted from when the sandbox is ready.
	Lifetime time.Duration
	// MemoryBytes is what the job and its supervisor need.
	MemoryBytes int64
}

// Listed names a sandbox.
type Listed struct {
	ID, Name string
	Labels   map[string]string
}

// A Sandbox is one that a service has agreed to make.
type Sandbox interface {
	ID() string
	// State says how far the sandbox has come. The reason is the service's, for one that is down.
	State(ctx context.Context) (state State, reason string, err error)
	// Inspect reads back a sandbox that is up. It fails unless the sandbox is
	// as it was ordered, and its policy lets no traffic out.
	Inspect(ctx context.Context) (Inspection, error)
	// Upload writes a new file in /tmp. It does its own repeating.
	Upload(ctx context.Context, path string, content []byte) error
	// Exec runs a command and copies its output. The exit code is not wanted.
	Exec(ctx context.Context, command Command) error
}

// A State is a stage in a sandbox's life.
type State int

// The states.
const (
	Starting State = iota
	Up
	Down
)

// Inspection is what a service says of a sandbox.
type Inspection struct {
	// Tier is the service's claim. A look from inside may change it.
	Tier                record.Tier
	Environment, Policy string
	// MemoryBytes is the sandbox's size, where that does not follow the job.
	MemoryBytes int64
}

// A Command is something to run in a sandbox. It gets no input.
type Command struct {
	Argv           []string
	Stdout, Stderr io.Writer
	// OutputBytes is the most that the command writes to each stream.
	OutputBytes int64
}

// Profile are what differs between services, beside their calls.
type Profile struct {
	Provider string
	// Image is the image or template as the operator named it.
	Image string
	// Priced is set for a service that charges by the second.
	Priced bool
	// Secrets are kept out of everything that the room says.
	Secrets Secrets
	// CreatesPerSecond applies unless the room's configuration has its own.
	CreatesPerSecond float64
	// StartTime is allowed from asking for a sandbox until it is up, and DeleteTime for removing it.
	StartTime, DeleteTime time.Duration
	// LongestJob is the highest time limit that the service can honour. Zero is any.
	LongestJob time.Duration
	// Buffered is set when a command's output comes only after it has ended.
	Buffered bool
}

// runSlack is allowed beside the job's limit for reading the policy back,
// delivering the job, starting its engine and hearing how it ended.
const runSlack = 30 * time.Second

// lifetime is what the service is asked for.
func (t *Profile) lifetime(limit time.Duration) time.Duration {
	return (limit + runSlack + t.DeleteTime).Truncate(time.Second)
}

func (t *Profile) overhead() time.Duration { return t.StartTime + runSlack + t.DeleteTime }
