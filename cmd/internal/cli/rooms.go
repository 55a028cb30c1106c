package cli

import (
	"context"
	"errors"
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
	"github.com/fanseal/fanseal/sweep/plan"
)

// Providers chooses and opens rooms of the providers that a program was built with.
type Providers struct{ roomsfile.Providers }

// BuiltInNames lists the rooms that need no rooms file, with two of the local ones.
func (known Providers) BuiltInNames() []string {
	return append(known.BuiltIn().Names(), localName(1), localName(2), fastName)
}

// ChooseRooms returns the named rooms, from the rooms file or else built in. With no names it
// returns the file's rooms, or with no file the default ones for the plan, which may be nil.
func (known Providers) ChooseRooms(file string, names []string, p *plan.Plan) (chosen []providers.Config, err error) {
	var offered []providers.Config
	if file != "" {
		if _, err := os.Stat(file); err != nil && slices.Contains(known.BuiltInNames(), strings.Split(file, ",")[0]) {
			return nil, fmt.Errorf("-rooms takes a file; to choose rooms by name, pass -room %s", file)
		}
		if offered, err = roomsfile.Load(file, known.Providers); err != nil || len(names) == 0 {
			return offered, err
		}
		if slices.Contains(names, fastName) && !slices.ContainsFunc(names, func(name string) bool { return indexOfRoom(offered, name) >= 0 }) {
			return nil, fmt.Errorf("fast stands for built-in rooms, so no room of %s would be used; drop fast or -rooms. "+
				"To speed up containers, add fresh: program to the sweep", file)
		}
	}
	add := func(configs ...providers.Config) {
		for _, config := range configs {
			if indexOfRoom(chosen, config.Name) < 0 {
				chosen = append(chosen, config)
			}
		}
	}
	if len(names) == 0 {
		add(known.defaultRooms(p)...)
	}
	for _, name := range names {
		config, ok := known.builtInRoom(name)
		switch at := indexOfRoom(offered, name); {
		case at >= 0:
			config = offered[at]
		case name == fastName:
			add(known.fastRooms(p, usableHere)...)
			continue
		case localNames.MatchString(name):
			config = localRoom(name, p)
		case taskNames.MatchString(name):
			config = taskRoom(name)
		case !ok:
			return nil, known.unknownRoom(name, file, offered)
		}
		add(config)
	}
	shareCPUs(chosen, offered, p)
	return chosen, nil
}

// IsPaid reports whether a room costs money.
func IsPaid(config providers.Config) bool { return config.USDPerSecond > 0 }

func indexOfRoom(configs []providers.Config, name string) int {
	return slices.IndexFunc(configs, func(c providers.Config) bool { return c.Name == name })
}

func (known Providers) unknownRoom(name, file string, offered []providers.Config) error {
	names := known.BuiltInNames()
	for _, config := range offered {
		if !slices.Contains(names, config.Name) {
			names = append(names, config.Name)
		}
	}
	fix := input.Suggest(name, names)
	if file == "" && input.Nearest(name, names) == "" {
		fix = "only " + plain.List(names, "and") + " are built in, so describe it in a rooms file and pass -rooms FILE"
	}
	return fmt.Errorf("there is no room %q; %s", name, fix)
}

// OpenWorker opens and smoke-tests one of the rooms that [Providers.ChooseRooms] returns.
func (known Providers) OpenWorker(ctx context.Context, console *Console, config providers.Config) (*pool.Worker, error) {
	rooms := known.Open(ctx, console, []providers.Config{config})
	if len(rooms.Workers) == 0 {
		return nil, errors.New(rooms.SatOut[0].Reason)
	}
	return rooms.Workers[0], nil
}

// Rooms are the rooms of this process: those that work, and those that sit out.
type Rooms struct {
	Workers []*pool.Worker
	// About describes the room of each worker.
	About  []record.Room
	SatOut []bundle.SatOut
	// NoSandbox says what to install, if local rooms or those for tasks were chosen and none can be made.
	NoSandbox error
	console   *Console
}

// Open opens the rooms concurrently. The result must be closed.
func (known Providers) Open(ctx context.Context, console *Console, configs []providers.Config) *Rooms {
	return known.openFor(ctx, console, configs, nil)
}

// openFor is [Providers.Open] with a batch, if any, that pays for opening the paid rooms.
func (known Providers) openFor(ctx context.Context, console *Console, configs []providers.Config, payer *pool.Batch) *Rooms {
	o := &opening{
		known: known, console: console, payer: payer, configs: slices.Clone(configs),
		workers: make([]*pool.Worker, len(configs)), errs: make([]error, len(configs)),
	}
	all := make([]int, len(configs))
	for i := range all {
		all[i] = i
	}
	o.open(ctx, all)
	rooms := &Rooms{console: console, NoSandbox: errors.Join(o.fallBack(ctx), o.noEngine())}
	for i, config := range o.configs {
		if o.errs[i] == nil {
			rooms.Workers, rooms.About = append(rooms.Workers, o.workers[i]), append(rooms.About, o.workers[i].Offer().Room)
			continue
		}
		about := record.Room{Name: config.Name, Traits: record.Traits{Provider: config.Provider}, Where: config.Where}
		rooms.SatOut = append(rooms.SatOut, bundle.SatOut{Room: about, Reason: o.errs[i].Error()})
	}
	return rooms
}

// An opening is some rooms on their way to being open. Each ends with a worker or an error.
type opening struct {
	known   Providers
	console *Console
	payer   *pool.Batch
	configs []providers.Config
	workers []*pool.Worker
	errs    []error
}

func (o *opening) open(ctx context.Context, indexes []int) {
	var group sync.WaitGroup
	var paid []int
	for _, i := range indexes {
		o.configs[i].Notices = &roomNotices{o.console, o.configs[i].Name}
		if config := o.configs[i]; o.payer != nil && IsPaid(config) {
			paid = append(paid, i)
		} else {
			group.Go(func() { o.workers[i], o.errs[i] = pool.OpenWorker(ctx, o.known.Named(config.Provider).Open, config) })
		}
	}
	// Each has what the last one left of the budget.
	for _, i := range paid {
		o.workers[i], o.errs[i] = o.payer.OpenWorker(ctx, o.known.Named(o.configs[i].Provider).Open, o.configs[i])
	}
	group.Wait()
}

// roomNotices passes on a room's notices, but not those that another room has given: rooms on one machine find the same things.
type roomNotices struct {
	console *Console
	name    string
}

func (n *roomNotices) Write(line []byte) (int, error) {
	if first, _ := n.console.firstToSay.LoadOrStore(strings.TrimPrefix(string(line), "room "+n.name+": "), n); first != n {
		return len(line), nil
	}
	return n.console.Write(line)
}

// For returns the workers whose rooms meet the needs.
func (r *Rooms) For(needs record.Needs) (workers []*pool.Worker) {
	for i, worker := range r.Workers {
		if r.About[i].Lacks(needs) == "" {
			workers = append(workers, worker)
		}
	}
	return workers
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
