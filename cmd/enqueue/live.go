package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/liveio"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

// These bound the closing of a live bundle.
const (
	sealTime            = time.Minute
	interruptedSealTime = 5 * time.Second
)

// serveLive gives agents sandboxes over stdin and stdout.
func (o *options) serveLive(ctx context.Context, console *cli.Console, words []string) (err error) {
	if len(words) > 1 {
		return errors.New("-live takes no overrides: a live session has no parameters")
	}
	s, err := sweep.LoadLive(strings.Join(words, ""))
	if err != nil {
		return err
	}
	var guests net.Listener
	if o.share != "" {
		if guests, err = listenForGuests(ctx, o.share); err != nil {
			return err
		}
		defer func() { _ = guests.Close() }() // it is closed already, unless the room failed
	}
	s.Plan.MinIsolation = max(s.Plan.MinIsolation, o.floor)
	job := o.jobFor(console, s)
	config := live.Config{Plan: job.Plan, BudgetUSD: job.Terms.BudgetUSD}
	if config.Room, err = o.liveRoom(job); err != nil {
		return err
	}
	config.Open, config.Room.Notices = wiring.Providers().Opener(console), console
	if config.Store, err = wiring.Store(ctx, o.waiter(console), job.Location); err != nil {
		return err
	}
	if config.Key, err = cli.SigningKey(ctx, console, o.key); err != nil {
		return err
	}
	var recorder *live.Recorder
	err = o.waiter(console).Await(ctx, job.Location, cli.StoreAway, func(context.Context) (err error) {
		recorder, err = live.Begin(ctx, config) // the room may take longer to open than the wait
		return err
	})
	if errors.Is(err, bundle.ErrConflict) || errors.Is(err, bundle.ErrOtherKey) {
		return fmt.Errorf("%s holds a bundle already, and a live one cannot be resumed; name a new one", job.Location)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return cli.Incomplete.Errorf("%w", err) // the machine's trouble, as it would be later
	}
	if err != nil {
		return err
	}
	console.Noticef("live batch %s in the room %s, into %s", recorder.Batch(), config.Room.Name, job.Location)

	attempts := o.attempts
	if attempts == "" {
		attempts = "attempts"
		if _, local := config.Store.(bundle.Folder); local {
			attempts = filepath.Join(job.Location, attempts)
		}
	}
	host := liveio.Host{
		Bundle: job.Location,
		Serve:  func(in io.Reader, out io.Writer) error { return liveio.Serve(ctx, recorder, in, out, attempts) },
		Seal:   func() error { return sealLive(ctx, recorder) },
	}
	if guests != nil {
		err = host.Run(guests, console.In, console.Out)
	} else {
		err = errors.Join(host.Serve(console.In, console.Out), host.Seal())
	}
	if err != nil {
		return cli.Incomplete.Errorf("%w", err)
	}
	return nil
}

func sealLive(ctx context.Context, recorder *live.Recorder) error {
	sealing, cancel := context.WithTimeout(context.WithoutCancel(ctx), sealTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptedSealTime, cancel) })()
	return recorder.Close(sealing)
}

// listenForGuests listens on a Unix socket. Whoever connects can run and sign as this user, so its folder must be private.
func listenForGuests(ctx context.Context, path string) (net.Listener, error) {
	if folder, err := os.Stat(filepath.Dir(path)); err == nil && folder.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("-share: other users can enter %s; put the socket in a folder of mode 700", filepath.Dir(path))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("-share: %w; name a short path that does not exist yet, in a folder that does", err)
	}
	return listener, nil
}

// liveRoom returns the first of the chosen rooms that is not an embedded engine, which keeps no sessions.
func (o *options) liveRoom(job *cli.Job) (providers.Config, error) {
	known := wiring.Providers()
	var defaultsFor *plan.Plan
	if job.Plan.Task.Lasting {
		defaultsFor = job.Plan
	}
	configs, err := known.ChooseRooms(o.rooms, job.Terms.Rooms, defaultsFor)
	if err != nil {
		return providers.Config{}, err
	}
	at := slices.IndexFunc(configs, func(c providers.Config) bool { return !known.Named(c.Provider).BuiltIn })
	if at < 0 {
		withSessions := known.Where(func(p providers.Provider) bool { return slices.Contains(p.Languages, record.Shell) })
		return providers.Config{}, fmt.Errorf("-live needs a %s room; describe one and pass -rooms FILE", plain.List(withSessions.Names(), "or"))
	}
	return configs[at], nil
}
