package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/roomsfile"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Providers chooses and opens rooms of the providers that a program was built with.
type Providers struct{ roomsfile.Providers }

// DefaultRooms names the rooms to use when none is named: the first two that are built in.
func (known Providers) DefaultRooms() []string { return known.BuiltIn().Names()[:2] }

// ChooseRooms returns the named rooms, from the rooms file or else built in.
// With no names it returns the file's rooms, or with no file the default ones.
func (known Providers) ChooseRooms(file string, names []string) ([]providers.Config, error) {
	var offered []providers.Config
	if file != "" {
		if _, err := os.Stat(file); err != nil && known.Named(strings.Split(file, ",")[0]).BuiltIn {
			return nil, fmt.Errorf("-rooms takes a file; to choose rooms by name, pass -room %s", file)
		}
		var err error
		if offered, err = roomsfile.Load(file, known.Providers); err != nil || len(names) == 0 {
			return offered, err
		}
	}
	if len(names) == 0 {
		names = known.DefaultRooms()
	}
	var chosen []providers.Config
	for _, name := range names {
		config, ok := known.BuiltInRoom(name)
		if at := slices.IndexFunc(offered, func(c providers.Config) bool { return c.Name == name }); at >= 0 {
			config, ok = offered[at], true
		}
		if !ok {
			return nil, known.unknownRoom(name, file, offered)
		}
		chosen = append(chosen, config)
	}
	return chosen, nil
}

func (known Providers) unknownRoom(name, file string, offered []providers.Config) error {
	names := known.BuiltIn().Names()
	for _, config := range offered {
		if !slices.Contains(names, config.Name) {
			names = append(names, config.Name)
		}
	}
	fix := input.Suggest(name, names)
	if file == "" && input.Nearest(name, names) == "" {
		fix = "only " + plain.List(known.BuiltIn().Names(), "and") + " are built in, so describe it in a rooms file and pass -rooms FILE"
	}
	return fmt.Errorf("there is no room %q; %s", name, fix)
}

// OpenWorker opens and smoke-tests one of the rooms that [Providers.ChooseRooms] returns.
func (known Providers) OpenWorker(ctx context.Context, console *Console, config providers.Config) (*pool.Worker, error) {
	config.Notices = console
	return pool.OpenWorker(ctx, known.Named(config.Provider).Open, config)
}

// Rooms are the rooms of this process: those that work, and those that sit out.
type Rooms struct {
	Workers []*pool.Worker
	// About describes the room of each worker.
	About   []record.Room
	SatOut  []bundle.SatOut
	console *Console
}

// Open opens the rooms concurrently. The result must be closed.
func (known Providers) Open(ctx context.Context, console *Console, configs []providers.Config) *Rooms {
	workers, errs := make([]*pool.Worker, len(configs)), make([]error, len(configs))
	var opening sync.WaitGroup
	for i, config := range configs {
		opening.Go(func() { workers[i], errs[i] = known.OpenWorker(ctx, console, config) })
	}
	opening.Wait()
	rooms := &Rooms{console: console}
	for i, config := range configs {
		if errs[i] == nil {
			rooms.Workers, rooms.About = append(rooms.Workers, workers[i]), append(rooms.About, workers[i].Offer().Room)
			continue
		}
		about := record.Room{Name: config.Name, Traits: record.Traits{Provider: config.Provider}, Where: config.Where}
		rooms.SatOut = append(rooms.SatOut, bundle.SatOut{Room: about, Reason: errs[i].Error()})
	}
	return rooms
}

// Close closes the rooms. A failure changes no result, so it is only a notice.
func (r *Rooms) Close() {
	var closing sync.WaitGroup
	for _, worker := range r.Workers {
		closing.Go(func() {
			if err := worker.Close(); err != nil {
				r.console.Noticef("closing the room %s: %v", worker.Offer().Room.Name, err)
			}
		})
	}
	closing.Wait()
}
