package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
)

// listTime bounds a listing, with all its pages.
const listTime = time.Minute

// List reads every page. Only an empty token ends a listing: a page may be empty.
func (b *backend) List(ctx context.Context) ([]Listed, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	var all []Listed
	for token, seen := "", map[string]bool{}; !seen[token]; {
		seen[token] = true
		if err := Repeat(ctx, func() error {
			page, next, err := b.service.List(ctx, token)
			if err == nil {
				all, token = append(all, page...), next
			}
			return err
		}); err != nil {
			return nil, err
		}
		if token == "" {
			return slices.DeleteFunc(all, func(sandbox Listed) bool { return CheckID(sandbox.ID) != nil }), nil
		}
	}
	return nil, errors.New("the service's list of sandboxes goes round in a circle")
}

func (b *backend) Delete(ctx context.Context, sandbox Listed) error {
	if err := Repeat(ctx, func() error { return b.service.Delete(ctx, sandbox) }); err != nil {
		return fmt.Errorf("the sandbox %s was left behind and could not be deleted: %w", sandbox.ID, err)
	}
	return nil
}

// find returns the ID of a sandbox whose create gave no clear answer. It may take a moment to appear.
func (b *backend) find(ctx context.Context, name string) (id string, err error) {
	err = Repeat(ctx, func() error {
		listed, err := b.List(ctx)
		if err != nil {
			// List has done its own retries.
			return &CallError{Kind: providers.Broken, Err: err}
		}
		at := slices.IndexFunc(listed, func(sandbox Listed) bool { return sandbox.Name == name })
		if at < 0 {
			return &CallError{Kind: providers.Broken, Transient: true, Err: errors.New("the service does not list it")}
		}
		id = listed[at].ID
		return nil
	})
	return id, err
}
