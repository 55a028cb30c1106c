package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

// A Lister finds and deletes sandboxes, whoever made them.
type Lister interface {
	// List includes every sandbox that has the label of package owner.
	List(ctx context.Context) ([]Listed, error)
	// Delete succeeds if the sandbox is already gone.
	Delete(ctx context.Context, sandbox Listed) error
}

// Listed names a sandbox.
type Listed struct {
	ID, Name string
	Labels   map[string]string
}

// Reap deletes those of the listed sandboxes that are this room's strays, or a dead worker's.
func (r *Room) Reap(ctx context.Context, listed []Listed) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, sandbox := range listed {
		if _, stray := r.strays.Load(sandbox.Name); !stray && !owner.Abandoned(sandbox.Labels, time.Now()) {
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, r.DestroyTime)
			defer cancel()
			err := r.Lister.Delete(ctx, sandbox)
			if err == nil {
				r.strays.Delete(sandbox.Name)
			}
			return err
		})
	}
	return group.Wait()
}

func (r *Room) listAndReap(ctx context.Context) error {
	began := time.Now()
	listed, err := r.Lister.List(ctx)
	if err != nil {
		return fmt.Errorf("looking for sandboxes that were left behind: %w", err)
	}
	for name, until := range r.strays.Range {
		if began.After(until.(time.Time)) && !slices.ContainsFunc(listed, func(sandbox Listed) bool { return sandbox.Name == name }) {
			r.strays.Delete(name)
		}
	}
	return r.Reap(ctx, listed)
}

func (r *Room) keepReaping() {
	for retry.Sleep(r.life, r.ReapEvery) {
		if err := r.listAndReap(r.life); err != nil && r.life.Err() == nil {
			r.Notice("%v", err)
		}
	}
}

// reapStrays reaps once more if the room has any stray.
func (r *Room) reapStrays() error {
	ctx, cancel := context.WithTimeout(context.Background(), r.DestroyTime)
	defer cancel()
	for range r.strays.Range {
		return r.listAndReap(ctx)
	}
	return nil
}
