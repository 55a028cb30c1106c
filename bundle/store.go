package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var (
	// ErrConflict is an object that already exists with other bytes: another
	// harness is writing the same bundle.
	ErrConflict = errors.New("another harness is writing this bundle")
	// ErrUnavailable marks a store's error as temporary, so the write is tried again.
	ErrUnavailable = errors.New("the store is unavailable")
)

// A Store holds a bundle's objects, which are written once and never changed.
// Names are relative and use forward slashes.
type Store interface {
	// List returns the full names of the objects in a folder, such as "segments",
	// in any order. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Open reads an object. The error for a missing one is [io/fs.ErrNotExist].
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Create stores a new object, whole or not at all, and returns once it is
	// durable. If it exists with the same bytes that is success, and with others [ErrConflict].
	Create(ctx context.Context, name string, data []byte) error
}

const (
	keyName       = "harness.pub"
	segmentFolder = "segments"
	segmentSuffix = ".jsonl.gz"
)

func segmentName(n int) string { return fmt.Sprintf("%s/%08d%s", segmentFolder, n, segmentSuffix) }

// A Source is a place from which a bundle is read.
type Source struct {
	store Store
	file  string
}

// InStore names the bundle in a folder or a bucket.
func InStore(store Store) Source { return Source{store: store} }

// InFile names a bundle that was exported as one .jsonl or .jsonl.gz file.
func InFile(path string) Source { return Source{file: path} }

// files lists what must be read, in order.
func (s Source) files(ctx context.Context) ([]string, error) {
	if s.store == nil {
		return []string{s.file}, nil
	}
	names, err := s.listSegments(ctx)
	if _, gap := errors.AsType[*DamageError](err); gap {
		// A listing can miss a segment that is being written at that moment.
		return s.listSegments(ctx)
	}
	return names, err
}

func (s Source) listSegments(ctx context.Context) ([]string, error) {
	names, err := s.store.List(ctx, segmentFolder)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, segmentFolder+"/.") })
	if len(names) == 0 {
		return nil, ErrNotFound
	}
	slices.Sort(names)
	for i, name := range names {
		if want := segmentName(i + 1); name != want {
			return nil, &DamageError{File: want, Err: fmt.Errorf("the segment is missing, or %.80q does not belong here", name)}
		}
	}
	return names, nil
}

func (s Source) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if s.store == nil {
		return openRegular(name)
	}
	return s.store.Open(ctx, name)
}
