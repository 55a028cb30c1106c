package cli

import (
	"slices"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// defaultRooms returns the built-in rooms for a plan's stages: embedded engines where they will do, and else local rooms.
func (known Providers) defaultRooms(p *plan.Plan) []providers.Config {
	if p == nil {
		return known.embeddedRooms(record.JavaScript, 2)
	}
	return roomsFor(p, func(language record.Language) []providers.Config {
		if language == record.WASI {
			return known.embeddedRooms(language, p.Agree.Fewest())
		}
		return known.embeddedRooms(language, min(p.Agree.Fewest(), 2))
	})
}

// roomsFor returns the given engines' rooms for each stage that they can run, and local rooms for the rest.
func roomsFor(p *plan.Plan, engines func(record.Language) []providers.Config) (rooms []providers.Config) {
	var local []record.Language
	for _, stage := range p.Stages() {
		if needs := p.Needs(stage); needs.Language == record.System {
			rooms = append(rooms, taskRooms(p)...)
		} else if needsLocal(needs) {
			local = append(local, needs.Language)
		} else {
			for _, room := range engines(needs.Language) {
				if indexOfRoom(rooms, room.Name) < 0 {
					rooms = append(rooms, room)
				}
			}
		}
	}
	if len(local) == 0 && !guest.WantsNode(p) {
		return rooms
	}
	for i := range p.Agree.Fewest() {
		room := localRoom(localName(i+1), p)
		// A stage that the embedded engines can run stays with them. Node for a few candidates is wanted, not required.
		if !guest.WantsNode(p) {
			room.Languages = slices.Compact(slices.Clone(local))
		}
		rooms = append(rooms, room)
	}
	return rooms
}

// embeddedRooms returns the first n built-in rooms that run a language.
func (known Providers) embeddedRooms(language record.Language, n int) (rooms []providers.Config) {
	for _, provider := range known.BuiltIn() {
		if len(rooms) < n && slices.Contains(provider.Languages, language) {
			room, _ := known.BuiltInRoom(provider.Name)
			rooms = append(rooms, room)
		}
	}
	return rooms
}

// builtInFor names the built-in rooms that may be able to run some stage of a plan.
func (known Providers) builtInFor(p *plan.Plan) (names []string) {
	rooms := known.defaultRooms(p)
	for _, stage := range p.Stages() {
		switch needs := p.Needs(stage); {
		case needs.Image != "" || needs.MinIsolation > record.Container:
			return nil
		case needs.Language == record.JavaScript && needs.MinIsolation == record.Container:
			rooms = append(rooms, localRoom(localName(1), p), localRoom(localName(2), p))
		case !needsLocal(needs):
			rooms = append(rooms, known.embeddedRooms(needs.Language, plan.MaxRooms)...)
		}
	}
	for _, room := range rooms {
		if !slices.Contains(names, room.Name) && (IsLocal(room) || isTaskRoom(room) || p.MinIsolation <= record.Process) {
			names = append(names, room.Name)
		}
	}
	return names
}

// needsLocal reports whether a stage is beyond the embedded engines.
func needsLocal(needs record.Needs) bool {
	return needs.Project && needs.Language != record.WASI || needs.Language == record.Processes
}
