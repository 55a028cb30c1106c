package hosted

import (
	"context"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

// A Forker makes a sandbox as a copy of a waiting Python, which then acts as a shell parent and its runner would.
type Forker interface {
	// Refuses reports whether it is known already that Fork would return nil.
	Refuses(fork *boot.Fork, spec Spec) bool
	// Fork is like [Host.Start], but ignores the spec's command. It returns nil if the job needs a fresh interpreter.
	Fork(ctx context.Context, fork *boot.Fork, spec Spec, token string, args []string) *Sandbox
}

// ForkWith has the room try the forker first for Python.
func (r *Room) ForkWith(forker Forker) {
	b := r.Backend.(*backend)
	b.forker, r.Forks = forker, func(job providers.Job, order lifecycle.Order) *boot.Fork {
		spec := Spec{MemoryBytes: order.MemoryBytes, LargeFiles: order.LargeFiles}
		if fork := boot.ForkOf(job, b.paths); fork != nil && !forker.Refuses(fork, spec) {
			return fork
		}
		return nil
	}
}

func (b *backend) fork(ctx context.Context, order lifecycle.Order, launch *boot.Launch, spec Spec) *Sandbox {
	if order.Fork == nil {
		return nil
	}
	token, args := launch.ForkArgs(order.Fork)
	started := b.forker.Fork(ctx, order.Fork, spec, token, args)
	if started != nil {
		launch.Forked()
	}
	return started
}
