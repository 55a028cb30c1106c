package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// replayRooms returns the reader's rooms. To rerun one trial, a name may also be
// that of a room in the bundle, so that the command that -show prints needs no rooms file.
func (o *options) replayRooms(b *bundle.Bundle, oneTrial bool) (configs []providers.Config, err error) {
	known := wiring.Providers()
	if !oneTrial || o.rooms != "" || len(o.room) == 0 {
		return known.ChooseRooms(o.rooms, o.room)
	}
	for _, name := range o.room {
		chosen, err := known.ChooseRooms("", []string{name})
		if at := b.Tally.Room(name); err != nil && at >= 0 {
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

// roomLike returns a free room on this machine that is like one in a bundle.
// The bundle may be a stranger's, so it never chooses a command, an endpoint or an account.
func (o *options) roomLike(room *record.Room) providers.Config {
	config := providers.Config{Name: room.Name, Provider: room.Provider, Concurrency: 1}
	how := "is made here with " + room.Provider
	switch {
	case room.Provider == "docker":
		config.Image = room.Image
		how += ", from the image " + room.Image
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
