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
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/record"
)

// A bundleRoot is the folder or S3 prefix under which a harness worker keeps its bundles.
type bundleRoot struct {
	location string
	// bucket is nil for a folder.
	bucket *s3store.Store
}

func openBundleRoot(ctx context.Context, waiter cli.Waiter, prefix string) (*bundleRoot, error) {
	if !strings.Contains(prefix, "://") {
		path, err := filepath.Abs(prefix)
		if err == nil {
			err = os.MkdirAll(path, 0o700)
		}
		if err != nil {
			return nil, refuse("bundles cannot be kept there: %w", err)
		}
		return &bundleRoot{location: path}, nil
	}
	store, err := s3store.Open(ctx, prefix)
	if err != nil {
		return nil, refusalError{err}
	}
	store.OnSilence(waiter.Notice)
	var conditional bool
	err = waiter.Await(ctx, store.String(), cli.StoreAway, func(ctx context.Context) (err error) {
		conditional, err = store.Probe(ctx)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !conditional:
		return nil, refuse("the store behind %s ignores conditional writes, so a takeover could damage a bundle; use one that honours If-None-Match", store)
	}
	return &bundleRoot{location: store.String(), bucket: store}, nil
}

func (r *bundleRoot) names(ctx context.Context) (names []string, err error) {
	if r.bucket != nil {
		return r.bucket.Folders(ctx)
	}
	entries, err := os.ReadDir(r.location)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// store returns where the named bundle is kept. The name must fit nameForm.
func (r *bundleRoot) store(name string) (store bundle.Store, location string) {
	if r.bucket != nil {
		sub := r.bucket.Sub(name)
		return sub, sub.String()
	}
	path := filepath.Join(r.location, name)
	return bundle.Folder(path), path
}

// withBundle runs work while nobody else may write the named bundle. It holds the
// bundle's lease and, against processes outside the fleet, its folder's lock.
func (h *harnessWorker) withBundle(ctx context.Context, name string, work func(context.Context) error) error {
	_, location := h.bundles.store(name)
	return h.withLease(ctx, location, func(ctx context.Context) error {
		if h.bundles.bucket != nil {
			return work(ctx)
		}
		// A link could lead out of the prefix, and on Windows so could a name such as NUL.
		if info, err := os.Lstat(location); err == nil && !info.IsDir() || !filepath.IsLocal(name) {
			return refuse("%s is not a plain folder; choose another name", location)
		}
		lock, err := bundle.Folder(location).Lock()
		if err != nil {
			return err
		}
		return errors.Join(work(ctx), lock.Close())
	})
}

// mayBeDue is false for a bundle that is sealed or has another key. It verifies nothing,
// and reads only the key and the last segment, so that many old bundles are cheap to skip.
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

// tail returns the end of an object, unzipped.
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

// A tailWriter keeps the end of what is written to it.
type tailWriter []byte

func (t *tailWriter) Write(p []byte) (int, error) {
	const keep = 128 << 10 // a seal may hold a timestamp
	all := append(*t, p[max(len(p)-keep, 0):]...)
	*t = all[max(len(all)-keep, 0):]
	return len(p), nil
}
