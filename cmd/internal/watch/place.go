package watch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
)

// A Place returns where a bundle is, and a mark that changes when the bundle grows or is replaced. It verifies nothing.
type Place func(context.Context) (source bundle.Source, mark string, err error)

func segments(ctx context.Context, store bundle.Store) ([]string, error) {
	names, err := store.List(ctx, "segments")
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(path.Base(name), ".") })
	if err == nil && len(names) == 0 {
		err = bundle.ErrNotFound
	}
	return names, err
}

// OnDisk is a folder or an exported file, which need not exist yet. Its mark has each file's size and time.
func OnDisk(location string) Place {
	return func(ctx context.Context) (bundle.Source, string, error) {
		source, names := bundle.InFile(location), []string{""}
		info, err := os.Stat(location)
		if err == nil && info.IsDir() {
			source = bundle.InStore(bundle.Folder(location))
			names, err = segments(ctx, bundle.Folder(location))
		}
		mark := sha256.New()
		for i := 0; i < len(names) && err == nil; i++ {
			if info, err = os.Stat(filepath.Join(location, names[i])); err == nil {
				fmt.Fprintln(mark, names[i], info.Size(), info.ModTime().UnixNano())
			}
		}
		return source, string(mark.Sum(nil)), err
	}
}

// InBucket is a bundle in a store. Its mark has the number of segments and the start of the last, which names the line before it.
func InBucket(store bundle.Store) Place {
	return func(ctx context.Context) (bundle.Source, string, error) {
		source := bundle.InStore(store)
		names, err := segments(ctx, store)
		if err != nil {
			return source, "", err
		}
		last, err := store.Open(ctx, slices.Max(names))
		if err != nil {
			return source, "", err
		}
		start, err := io.ReadAll(io.LimitReader(last, 4096))
		return source, fmt.Sprint(len(names), record.Sum(start)), errors.Join(err, last.Close())
	}
}
