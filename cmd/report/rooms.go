package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// replayRooms returns the reader's rooms. To rerun one trial, a name may also be
// that of a room in the bundle, so that the command that -show prints needs no rooms file.
func (o *options) replayRooms(b *bundle.Bundle, oneTrial bool) (configs []providers.Config, err error) {
	known := wiring.Providers()
	if o.rooms == "" && len(o.room) == 0 && b.Plan.Program != nil {
		if guest.WantsNode(b.Plan) {
			return roomsLikeTheBatch(b)
		}
		if fast := known.FastRoomsFor(o.console, b.Plan, b.Tally.Rooms()); fast != nil {
			return fast, nil
		}
	}
	if !oneTrial || o.rooms != "" || len(o.room) == 0 {
		return known.ChooseRooms(o.rooms, o.room, b.Plan)
	}
	for _, name := range o.room {
		chosen, err := known.ChooseRooms("", []string{name}, b.Plan)
		// A rooms file may have given a built-in name to a container room.
		if at := b.Tally.Room(name); at >= 0 && (err != nil || isOtherContainer(&b.Tally.Rooms()[at], chosen[0])) {
			chosen = []providers.Config{o.roomLike(&b.Tally.Rooms()[at])}
		} else if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(configs, func(c providers.Config) bool { return c.Name == chosen[0].Name }) {
			configs = append(configs, chosen[0])
		}
	}
	return configs, nil
}

// roomsLikeTheBatch returns default rooms that have node only if the batch's had it, since every room replays every candidate.
func roomsLikeTheBatch(b *bundle.Bundle) ([]providers.Config, error) {
	p, program := *b.Plan, *b.Plan.Program
	p.Entries, p.Controls, p.Program = nil, nil, &program
	if slices.ContainsFunc(b.Tally.Rooms(), func(room record.Room) bool { return room.Projects && room.Engines[record.JavaScript] != "" }) {
		program.Template.Kind = record.KindProject
	}
	return wiring.Providers().ChooseRooms("", nil, &p)
}

func isOtherContainer(room *record.Room, builtIn providers.Config) bool {
	return room.Provider != builtIn.Provider && (room.Provider == "docker" || room.Provider == "bubblewrap")
}

// roomLike returns a free room on this machine that is like one in a bundle.
// The bundle may be a stranger's, so it never chooses a command, an endpoint or an account.
func (o *options) roomLike(room *record.Room) providers.Config {
	config := providers.Config{Name: room.Name, Provider: room.Provider, Concurrency: 1}
	how := "is made here with " + room.Provider
	switch {
	case room.Provider == "docker":
		if config.Image = room.Image; room.Image != "" {
			how += ", from the image " + room.Image
		}
		if room.Network {
			how += ", but without its network"
		}
		if runtime, named := strings.CutPrefix(room.Policy, "runtime="); named && room.Isolation > record.Container {
			config.Runtime, _, _ = strings.Cut(runtime, " ")
			how += " under " + config.Runtime
		}
	case room.Provider != "bubblewrap" && !wiring.Providers().Named(room.Provider).BuiltIn:
		config.Name, config.Provider = "bubblewrap", "bubblewrap"
		how = fmt.Sprintf("needs your settings for %s, so bubblewrap stands in", room.Provider)
	}
	o.console.Noticef("the room %s %s; to use your own, pass -rooms FILE", room.Name, plain.Line(how, 300))
	return config
}
