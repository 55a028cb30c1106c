package cli

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/bwrap"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// fastName stands for the quickest rooms of this machine that suit a plan.
const fastName = "fast"

// twinSuffix makes the name of a second room of a compiling engine.
const twinSuffix = "-2"

// An engineRoom is a built-in room of one engine.
type engineRoom struct {
	name string
	// needs names the program that it runs in bubblewrap, if it is not embedded.
	needs      string
	interprets bool
}

// bySpeed lists each language's rooms, the quickest first.
var bySpeed = map[record.Language][]engineRoom{
	record.JavaScript: {
		{name: "node", needs: "node"}, {name: "bun", needs: "bun"}, {name: "node-2", needs: "node"}, {name: "bun-2", needs: "bun"},
		{name: "quickjs", interprets: true}, {name: "goja", interprets: true}, {name: "wasm", interprets: true},
	},
	record.WASI: {{name: "wazero"}, {name: "wazero-2"}, {name: "node-wasi", needs: "node"}, {name: "wazero-interpreter", interprets: true}},
}

func engineRoomNamed(name string) (engineRoom, bool) {
	for _, rooms := range bySpeed {
		if at := slices.IndexFunc(rooms, func(room engineRoom) bool { return room.name == name }); at >= 0 {
			return rooms[at], true
		}
	}
	return engineRoom{}, false
}

func isJIT(provider string) bool { return provider == "node" || provider == "bun" }

// EngineTier returns the highest tier that a built-in room of one engine can have.
func EngineTier(provider string) record.Tier {
	if room, _ := engineRoomNamed(provider); room.needs != "" {
		return record.Container
	}
	return record.Process
}

// builtInRoom returns the room that a built-in provider's name, or that of its twin, stands for.
func (known Providers) builtInRoom(name string) (providers.Config, bool) {
	provider := name
	if _, ok := engineRoomNamed(name); ok {
		provider = strings.TrimSuffix(name, twinSuffix)
	}
	room, ok := known.BuiltInRoom(provider)
	room.Name = name
	return room, ok
}

// fastRooms is [Providers.defaultRooms] with the quickest engines. usable reports whether a program can be run in bubblewrap.
func (known Providers) fastRooms(p *plan.Plan, usable func(program string) bool) []providers.Config {
	p = cmp.Or(p, &plan.Plan{Agree: plan.Agree{Copies: 2, DifferBy: plan.ByRoom}, Program: &plan.Stage{Language: record.JavaScript}})
	return roomsFor(p, func(language record.Language) (rooms []providers.Config) {
		for _, offer := range bySpeed[language] {
			room, ok := known.builtInRoom(offer.name)
			differs := p.Agree.DifferBy == plan.ByRoom || room.Name == room.Provider
			if ok && differs && len(rooms) < p.Agree.Fewest() && (offer.needs == "" || usable(offer.needs)) {
				rooms = append(rooms, room)
			}
		}
		return rooms
	})
}

func usableHere(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil && bubblewrapWorks()
}

var bubblewrapWorks = sync.OnceValue(func() bool { return bwrap.Try(context.Background()) == nil })

func roomNames(configs []providers.Config) (names []string) {
	for _, config := range configs {
		names = append(names, config.Name)
	}
	return names
}

// FastRoomsFor returns the fast rooms if a batch had node or bun, since its trials may be too long for an interpreter.
func (known Providers) FastRoomsFor(console *Console, p *plan.Plan, had []record.Room) []providers.Config {
	if !slices.ContainsFunc(had, func(room record.Room) bool { return isJIT(room.Provider) }) {
		return nil
	}
	rooms := known.fastRooms(p, usableHere)
	advice := ""
	if interpreters(rooms) > 0 {
		advice = "; an interpreter may time out where they did not, so install bubblewrap, node and bun if you can"
	}
	console.Noticef("the batch had node or bun, so it is replayed in %s%s", plain.List(roomNames(rooms), "and"), advice)
	return rooms
}

// sayFast tells the user what fast stood for, if it was among the names that gave these rooms.
func sayFast(console *Console, names []string, chosen []providers.Config) {
	if !slices.Contains(names, fastName) || indexOfRoom(chosen, fastName) >= 0 {
		return
	}
	advice := ""
	if interpreters(chosen) > 0 {
		advice = "; it is quickest with bubblewrap, node and bun, on Linux"
	}
	console.Noticef("fast is %s%s", plain.List(roomNames(chosen), "and"), advice)
}

func interpreters(configs []providers.Config) (n int) {
	for _, config := range configs {
		if room, _ := engineRoomNamed(config.Provider); room.interprets {
			n++
		}
	}
	return n
}

const (
	// hintAfter is how long a batch is watched. One that would end within as long again gets no hint.
	hintAfter = 3 * time.Second
	// slowRun is over twice what it costs to start a run in node or bun.
	slowRun = 5 * time.Millisecond
)

// A speedHint suggests the fast rooms once, if interpreters hold a batch up.
type speedHint struct {
	console *Console
	rooms   []providers.Config
	faster  func() []providers.Config

	start time.Time
	first pool.Progress
	done  bool
}

func (h *speedHint) watch(p pool.Progress) {
	if h.start.IsZero() {
		h.start, h.first = time.Now(), p
	}
	spent := time.Since(h.start)
	if h.done || spent < hintAfter {
		return
	}
	h.done = true
	quick := spent*time.Duration(runtime.NumCPU()) < slowRun*time.Duration(p.Runs-h.first.Runs)
	// With any other room in the batch, the time may be going there.
	others := slices.ContainsFunc(h.rooms, func(c providers.Config) bool { _, ok := engineRoomNamed(c.Provider); return !ok })
	if quick || others || p.Waiting != "" || p.Incomplete <= h.first.Incomplete/2 || interpreters(h.rooms) == 0 {
		return
	}
	if faster := h.faster(); interpreters(faster) < interpreters(h.rooms) {
		h.console.Noticef("these runs are slow in an interpreter; -room fast would use %s, which can be many times as quick. "+
			"Give it a new -bundle, since a trial that has timed out here stays so", plain.List(roomNames(faster), "and"))
	}
}
