package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

const (
	sweepEvery = time.Minute
	// listTime bounds a listing, with all its pages.
	listTime = time.Minute
)

// list reads every page. Only an empty token ends a listing: a page may be empty.
func (r *room) list(ctx context.Context) ([]Listed, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	var all []Listed
	for token, seen := "", map[string]bool{}; !seen[token]; {
		seen[token] = true
		if err := Repeat(ctx, func() error {
			page, next, err := r.service.List(ctx, token)
			if err == nil {
				all, token = append(all, page...), next
			}
			return err
		}); err != nil {
			return nil, err
		}
		if token == "" {
			return all, nil
		}
	}
	return nil, errors.New("the service's list of sandboxes goes round in a circle")
}

// find looks for the sandbox of a create that gave no clear answer. It may take a moment to appear.
func (r *room) find(ctx context.Context, name string) (found Listed, err error) {
	err = Repeat(ctx, func() error {
		listed, err := r.list(ctx)
		if err != nil {
			// The listing has done its own repeating.
			return &CallError{Kind: providers.Broken, Err: err}
		}
		at := slices.IndexFunc(listed, func(sandbox Listed) bool { return sandbox.Name == name })
		if at < 0 {
			return &CallError{Kind: providers.Broken, Transient: true, Err: errors.New("the service does not list it")}
		}
		found = listed[at]
		return CheckID(found.ID)
	})
	if err != nil {
		return Listed{}, err
	}
	return found, nil
}

func (r *room) delete(ctx context.Context, sandbox Listed) error {
	return Repeat(ctx, func() error { return r.service.Delete(ctx, sandbox) })
}

func (r *room) keepSweeping(ctx context.Context) {
	for sleep(ctx, sweepEvery) {
		if err := r.sweep(ctx); err != nil && ctx.Err() == nil {
			r.notice("%v", err)
		}
	}
}

func (r *room) sweep(ctx context.Context) error {
	began := time.Now()
	listed, err := r.list(ctx)
	if err != nil {
		return fmt.Errorf("looking for sandboxes that were left behind: %w", err)
	}
	r.forgetStrays(func(name string, until time.Time) bool {
		return began.After(until) && !slices.ContainsFunc(listed, func(sandbox Listed) bool { return sandbox.Name == name })
	})
	return r.reap(ctx, listed)
}

// reap deletes this room's strays and the sandboxes of dead workers.
func (r *room) reap(ctx context.Context, listed []Listed) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, sandbox := range listed {
		if CheckID(sandbox.ID) != nil || !r.isStray(sandbox.Name) && !owner.Abandoned(sandbox.Labels, time.Now()) {
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, r.terms.DeleteTime)
			defer cancel()
			if err := r.delete(ctx, sandbox); err != nil {
				return fmt.Errorf("the sandbox %s was left behind and could not be deleted: %w", sandbox.ID, err)
			}
			r.forgetStrays(func(name string, _ time.Time) bool { return name == sandbox.Name })
			return nil
		})
	}
	return group.Wait()
}

func (r *room) addStray(name string, until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.strays[name] = until
}

func (r *room) forgetStrays(which func(name string, until time.Time) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.strays, which)
}

func (r *room) isStray(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.strays[name]
	return ok
}

func (r *room) hasStrays() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.strays) > 0
}
