// Package wiring connects the commands to every provider and store. It is the
// one place that links the Docker, Kubernetes, gRPC and AWS clients.
package wiring

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/bundle/s3store"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring/builtin"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/providers/agentsandbox"
	"github.com/fanseal/fanseal/providers/bubblewrap"
	"github.com/fanseal/fanseal/providers/docker"
	"github.com/fanseal/fanseal/providers/dockercloud"
	"github.com/fanseal/fanseal/providers/e2b"
	"github.com/fanseal/fanseal/providers/openshell"
	"github.com/fanseal/fanseal/providers/wasi"
)

// Providers returns every provider. After adding one, run go generate ./cmd/... for the rooms file's schema.
func Providers() cli.Providers {
	return builtin.Providers(append(slices.Concat(bubblewrap.JITProviders(), wasi.Providers()),
		docker.Provider(),
		bubblewrap.Provider(),
		agentsandbox.Provider(),
		e2b.Provider(),
		dockercloud.Provider(),
		openshell.Provider(),
	)...)
}

func isBucket(location string) (bool, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	if isURL && scheme != "s3" {
		return false, fmt.Errorf("a bundle is a folder, a file or an s3:// URL, and cannot be at a %.20s:// URL", scheme)
	}
	return isURL, nil
}

// Store returns the folder or bucket in which to write a bundle. It waits for a bucket that is away.
func Store(ctx context.Context, waiter cli.Waiter, location string) (bundle.Store, error) {
	if bucket, err := isBucket(location); err != nil {
		return nil, err
	} else if !bucket {
		if info, err := os.Stat(location); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a file; -bundle takes a folder or an s3:// URL", location)
		}
		return bundle.Folder(location), nil
	}
	store, err := s3store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	store.OnSilence(waiter.Notice)
	var conditional bool
	err = waiter.Await(ctx, store.String(), cli.StoreAway, func(ctx context.Context) (err error) {
		conditional, err = store.Probe(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !conditional {
		waiter.Notice("warning: the store behind " + location + " ignores conditional writes, so nothing stops a second harness from damaging this bundle")
	}
	return store, nil
}

// Source returns the folder, bucket or exported file from which to read a bundle. notice hears of a bucket that is silent.
func Source(ctx context.Context, notice func(string), location string) (bundle.Source, error) {
	if bucket, err := isBucket(location); err != nil {
		return bundle.Source{}, err
	} else if bucket {
		store, err := s3store.Open(ctx, location)
		if err != nil {
			return bundle.Source{}, err
		}
		store.OnSilence(notice)
		return bundle.InStore(store), nil
	}
	info, err := os.Stat(location)
	switch {
	case err != nil:
		return bundle.Source{}, input.FileError(location, location, err)
	case info.IsDir():
		return bundle.InStore(bundle.Folder(location)), nil
	case !info.Mode().IsRegular():
		return bundle.Source{}, fmt.Errorf("%s is not a file; a bundle is read more than once, so save it first", location)
	}
	return bundle.InFile(location), nil
}
