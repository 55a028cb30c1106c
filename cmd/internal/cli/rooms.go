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
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/providers/quickjs"
	"github.com/fanseal/fanseal/providers/wasm"
	"github.com/fanseal/fanseal/record"
)

// Providers are the kinds of room that a program can open, by name.
type Providers map[string]providers.Opener

// Embedded returns the providers that need nothing installed.
func Embedded() Providers {
	return Providers{"quickjs": quickjs.Open, "goja": goja.Open, "wasm": wasm.Open}
}

// ChooseRooms returns the named rooms, from the rooms file or else built in.
// With no names it returns the file's rooms, or with no file quickjs and goja.
func ChooseRooms(file string, names []string) ([]providers.Config, error) {
	var offered []providers.Config
	if file != "" {
		if _, err := os.Stat(file); err != nil && Embedded()[strings.Split(file, ",")[0]] != nil {
			return nil, fmt.Errorf("-rooms takes a file; to choose rooms by name, pass -room %s", file)
		}
		var err error
		if offered, err = roomsfile.Load(file); err != nil || len(names) == 0 {
			return offered, err
		}
	}
	if len(names) == 0 {
		names = []string{"quickjs", "goja"}
	}
	var chosen []providers.Config
	for _, name := range names {
		config, ok := roomsfile.Builtin(name)
		if at := slices.IndexFunc(offered, func(c providers.Config) bool { return c.Name == name }); at >= 0 {
			config, ok = offered[at], true
		}
		if !ok {
			return nil, unknownRoom(name, file, offered)
		}
		chosen = append(chosen, config)
	}
	return chosen, nil
}

func unknownRoom(name, file string, offered []providers.Config) error {
	known := []string{"quickjs", "goja", "wasm"}
	for _, config := range offered {
		if !slices.Contains(known, config.Name) {
			known = append(known, config.Name)
		}
	}
	fix := input.Suggest(name, known)
	if file == "" && input.Nearest(name, known) == "" {
		fix = "only quickjs, goja and wasm are built in, so describe it in a rooms file and pass -rooms FILE"
	}
	return fmt.Errorf("there is no room %q; %s", name, fix)
}

// OpenWorker opens and smoke-tests one room.
func (p Providers) OpenWorker(ctx context.Context, console *Console, config providers.Config) (*pool.Worker, error) {
	open, ok := p[config.Provider]
	if !ok {
		return nil, fmt.Errorf("this program was built without the provider %s; use enqueue", config.Provider)
	}
	config.Notices = console
	return pool.OpenWorker(ctx, open, config)
}

// Rooms are the rooms of this process: those that work, and those that sit out.
type Rooms struct {
	Workers []*pool.Worker
	SatOut  []bundle.SatOut
	console *Console
}

// Open opens the rooms side by side. The result must be closed.
func (p Providers) Open(ctx context.Context, console *Console, configs []providers.Config) *Rooms {
	workers, errs := make([]*pool.Worker, len(configs)), make([]error, len(configs))
	var opening sync.WaitGroup
	for i, config := range configs {
		opening.Go(func() { workers[i], errs[i] = p.OpenWorker(ctx, console, config) })
	}
	opening.Wait()
	rooms := &Rooms{console: console}
	for i, config := range configs {
		if errs[i] == nil {
			rooms.Workers = append(rooms.Workers, workers[i])
			continue
		}
		about := record.Room{Name: config.Name, Traits: record.Traits{Provider: config.Provider}, Where: config.Where}
		rooms.SatOut = append(rooms.SatOut, bundle.SatOut{Room: about, Reason: errs[i].Error()})
	}
	return rooms
}

// Described returns the rooms that work.
func (r *Rooms) Described() []record.Room {
	rooms := make([]record.Room, len(r.Workers))
	for i, worker := range r.Workers {
		rooms[i] = worker.Offer().Room
	}
	return rooms
}

// Close closes the rooms. A failure to tidy up is worth a notice, and changes no result.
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
