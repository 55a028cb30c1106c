// Package remote is the [lifecycle.Backend] for a [Service] that is reached over
// the network, and the HTTP client and retry rules that such services share.
//
// The service is asked to destroy each sandbox by itself once its time is up, so
// its life is bounded even if this process dies.
//
// A create is never repeated while its outcome is unknown. The sandbox is looked
// for by its name and deleted, and the run fails with nothing having run.
package remote

import (
	"context"
	"io"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

// A Service is one vendor's calls. List and Delete are tried again after a transient [CallError].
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
type Listed = lifecycle.Listed

// A Sandbox is one that a service has agreed to make.
type Sandbox interface {
	ID() string
	// State reads the sandbox's state, with the service's reason if it is down.
	State(ctx context.Context) (state State, reason string, err error)
	// Inspect reads back a sandbox that is up. It fails unless the sandbox is
	// as it was ordered, and its policy lets no traffic out.
	Inspect(ctx context.Context) (Inspection, error)
	// Upload writes a new file in /tmp. It does its own retries.
	Upload(ctx context.Context, path string, content []byte) error
	// Exec runs a command and copies its output.
	Exec(ctx context.Context, command Command) (exitCode int, err error)
}

// A State is a stage in a sandbox's life.
type State int

// The states.
const (
	Starting State = iota
	Up
	Down
)

// An Inspection is what a service reports of a sandbox.
type Inspection struct {
	// Tier is what the service promises. The probe from inside may change it.
	Tier                record.Tier
	Environment, Policy string
	// MemoryBytes is the sandbox's size, if it is the same for every job.
	MemoryBytes int64
	// Warning, if set, is told to the operator when the room opens.
	Warning string
}

// A Command is something to run in a sandbox. It gets no input.
type Command struct {
	Argv           []string
	Stdout, Stderr io.Writer
	// OutputBytes is the most that the command writes to each stream.
	OutputBytes int64
}

// A Profile is what differs between services, beside their calls.
type Profile struct {
	Provider providers.Provider
	// Image is the image or template as the operator named it.
	Image string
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
