package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
)

// load reads the sweep and returns its job. For a format 1 bundle it reads the sweep by that format's rules.
func (o *options) load(ctx context.Context, console *cli.Console, mode string, words, args []string) (*cli.Job, error) {
	stamper, err := o.waiter(console).Stamper(o.timestamp)
	if err != nil {
		return nil, err
	}
	s, err := cli.LoadSweep(0, o.drive, words[0], words[1:])
	waiter := o.waiter(console)
	if err != nil {
		// Most likely the sweep has a mistake, which nobody should have to wait to hear of.
		waiter.Wait = 0
	}
	switch format, lookErr := o.storedFormat(ctx, waiter, mode); {
	case format == 1 && o.drive:
		return nil, fmt.Errorf("%s is a format 1 bundle, which cannot be driven; name a new -bundle", o.bundle)
	case format == 1 && stamper != nil:
		return nil, fmt.Errorf("%s is a format 1 bundle, which cannot hold timestamps; leave out -timestamp, or name a new -bundle", o.bundle)
	case format == 1:
		if s, err = cli.LoadSweep(format, o.drive, words[0], words[1:]); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	case lookErr != nil:
		return nil, lookErr
	}
	job := o.jobFor(console, s)
	job.Timestamp = stamper
	if o.sweep = s; o.reuse != "" {
		if job.Reuse, err = o.readOld(ctx, job); err != nil {
			return nil, err
		}
	}
	if err := o.prepare(ctx, job, mode); err != nil {
		return nil, err
	}
	if o.bundle == "" {
		args = append(slices.Clone(args), "-bundle", job.Location)
	}
	job.Resume = cli.CommandLine(append([]string{"enqueue"}, args...)...)
	job.DebugArgs = slices.Clone(words)
	if o.rooms != "" {
		job.DebugArgs = append(job.DebugArgs, "-rooms", o.rooms)
	}
	if len(o.room) > 0 && o.redis == "" {
		job.DebugArgs = append(job.DebugArgs, "-room", strings.Join(o.room, ","))
	}
	return job, nil
}

// storedFormat returns the format of the bundle that -bundle names, or 0 if there is none to go by.
// When the batch is to run here it also opens the store.
func (o *options) storedFormat(ctx context.Context, waiter cli.Waiter, mode string) (format int, err error) {
	var source bundle.Source
	switch {
	case o.bundle == "", mode == "dry-run" && (!o.forReader() || o.detached):
		return 0, nil
	case mode == "detach":
		return o.detachedFormat(ctx, waiter)
	case mode == "dry-run":
		source, err = wiring.Source(ctx, waiter.Notice, o.bundle)
	default:
		o.store, err = wiring.Store(ctx, waiter, o.bundle)
		source = bundle.InStore(o.store)
	}
	if err == nil {
		err = waiter.Await(ctx, o.bundle, cli.StoreAway, func(ctx context.Context) (err error) {
			format, err = source.Format(ctx)
			return err
		})
	}
	_, damaged := errors.AsType[*bundle.DamageError](err)
	absent := errors.Is(err, bundle.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	switch {
	case mode == "dry-run" && absent:
		waiter.Notice(o.bundle + " holds no bundle, so these digests are those of a new one")
		return 0, nil
	case mode == "dry-run" && o.digests && err != nil && ctx.Err() == nil:
		// -digests has never needed a bundle that can be read.
		waiter.Notice(fmt.Sprintf("warning: %s cannot be read, so these digests are those of a new bundle: %v", o.bundle, err))
		return 0, nil
	case mode != "dry-run" && (damaged || absent):
		return 0, nil // opening the batch deals with both
	}
	return format, cli.ReadError(o.bundle, err)
}
