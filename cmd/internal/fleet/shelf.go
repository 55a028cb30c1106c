package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/bundle/s3store"
	"github.com/fanseal/fanseal/record"
)

// A shelf is the prefix under which a harness worker keeps its bundles.
type shelf interface {
	String() string
	names(ctx context.Context) ([]string, error)
	// store returns the place of the bundle with this name, which must fit nameForm.
	store(name string) (store bundle.Store, location string)
	// lock keeps other writers out of that place, as far as the store does not.
	lock(name string) (unlock func() error, err error)
}

func openShelf(ctx context.Context, prefix string) (shelf, error) {
	if !strings.Contains(prefix, "://") {
		path, err := filepath.Abs(prefix)
		if err == nil {
			err = os.MkdirAll(path, 0o700)
		}
		if err != nil {
			return nil, refuse("bundles cannot be kept there: %w", err)
		}
		return folderShelf(path), nil
	}
	store, err := s3store.Open(ctx, prefix)
	if err != nil {
		return nil, refusalError{err}
	}
	switch conditional, err := store.Probe(ctx); {
	case errors.Is(err, bundle.ErrUnavailable):
		return nil, err
	case err != nil:
		return nil, refusalError{err}
	case !conditional:
		return nil, refuse("the store behind %s ignores conditional writes, so a takeover could damage a bundle; use one that honours If-None-Match", store)
	}
	return bucketShelf{store}, nil
}

type bucketShelf struct{ *s3store.Store }

func (s bucketShelf) names(ctx context.Context) ([]string, error) { return s.Folders(ctx) }
func (s bucketShelf) lock(string) (func() error, error)           { return func() error { return nil }, nil }

func (s bucketShelf) store(name string) (bundle.Store, string) {
	sub := s.Sub(name)
	return sub, sub.String()
}

type folderShelf string

func (s folderShelf) String() string { return string(s) }

func (s folderShelf) names(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (s folderShelf) store(name string) (bundle.Store, string) {
	path := filepath.Join(string(s), name)
	return bundle.Folder(path), path
}

func (s folderShelf) lock(name string) (func() error, error) {
	_, path := s.store(name)
	// A link could lead out of the prefix, and on Windows so could a name such as NUL.
	if info, err := os.Lstat(path); err == nil && !info.IsDir() || !filepath.IsLocal(name) {
		return nil, refuse("%s is not a plain folder; choose another name", path)
	}
	lock, err := bundle.Folder(path).Lock()
	if err != nil {
		return nil, err
	}
	return lock.Close, nil
}

// mayBeDue rules out a sealed bundle and another key's, from their smallest
// parts, so that a long history is cheap to pass over. It checks nothing.
func mayBeDue(ctx context.Context, store bundle.Store, key *record.PublicKey) (bool, error) {
	segments, err := store.List(ctx, "segments")
	if err != nil || len(segments) == 0 {
		return false, err
	}
	pem, err := tail(ctx, store, "harness.pub")
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(pem, key.PEM()) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, err := tail(ctx, store, slices.Max(segments))
	if errors.Is(err, bundle.ErrUnavailable) {
		return false, err
	}
	text = bytes.TrimSpace(text)
	var last struct{ Type string }
	sealed := json.Unmarshal(text[bytes.LastIndexByte(text, '\n')+1:], &last) == nil && last.Type == "seal"
	return !sealed, nil
}

// tail returns the last few kilobytes of an object, unzipped.
func tail(ctx context.Context, store bundle.Store, name string) (text []byte, err error) {
	object, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, object.Close()) }()
	content := io.Reader(object)
	if strings.HasSuffix(name, ".gz") {
		if content, err = gzip.NewReader(object); err != nil {
			return nil, err
		}
	}
	var last tailWriter
	_, err = io.Copy(&last, content)
	return last, err
}

type tailWriter []byte

func (t *tailWriter) Write(p []byte) (int, error) {
	const keep = 4096
	all := append(*t, p[max(len(p)-keep, 0):]...)
	*t = all[max(len(all)-keep, 0):]
	return len(p), nil
}
