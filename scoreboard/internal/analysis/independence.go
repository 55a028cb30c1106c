package analysis

import (
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The engines that run WASI modules.
const (
	wazeroCompiler    record.Engine = "wazero-compiler"
	wazeroInterpreter record.Engine = "wazero-interpreter"
	v8                record.Engine = "v8"
)

// Independence says what the rooms that ran the program have in common, and so cannot check. It may be "".
func Independence(b *bundle.Bundle) string {
	p := b.Plan
	if p.Mode == plan.ModeLive || p.Agree.Draft() {
		return ""
	}
	needs := p.Needs(record.StageProgram)
	var rooms []record.Room
	for i, room := range b.Tally.Rooms() {
		if b.Usage[i].Runs > 0 && room.Lacks(needs) == "" {
			rooms = append(rooms, room)
		}
	}
	sentences := []string{sharedSoftware(rooms, needs.Language)}
	if needs.Language == record.WASI {
		sentences = append(sentences, wasiEngines(rooms)...)
	}
	return strings.Join(human.NonEmpty(sentences...), " ")
}

// sharedSoftware describes the largest set of rooms with one engine and one environment.
func sharedSoftware(rooms []record.Room, language record.Language) string {
	var alike []string
	for _, room := range rooms {
		var names []string
		for _, other := range rooms {
			if room.Environment != "" && other.Environment == room.Environment && other.Engines[language] == room.Engines[language] {
				names = append(names, human.Short(other.Name))
			}
		}
		if len(names) > len(alike) {
			alike = names
		}
	}
	const shows = " Agreement between them shows that a program repeats itself, not that "
	switch subject := "The rooms " + human.List(alike); {
	case len(alike) < 2:
		return ""
	case language == record.Command || language == record.Shell || language == record.System:
		return subject + " share one system, with the same libraries and interpreters." + shows + "it would on another machine."
	case language == record.WASI:
		return subject + " share one engine." + shows + "the engine is right."
	default:
		return subject + " share one interpreter." + shows + "another interpreter would give the same."
	}
}

func wasiEngines(rooms []record.Room) (sentences []string) {
	used := func(engine record.Engine) bool {
		return slices.ContainsFunc(rooms, func(room record.Room) bool { return room.Engines[record.WASI] == engine })
	}
	if used(wazeroCompiler) && used(wazeroInterpreter) {
		sentences = append(sentences, "The engines wazero-compiler and wazero-interpreter are only partly independent: "+
			"each executes the code its own way, but they share wazero’s decoder, validator and WASI layer.")
	}
	if used(v8) && (used(wazeroCompiler) || used(wazeroInterpreter)) {
		sentences = append(sentences, "The engine v8 is independent: it shares nothing with wazero.")
	}
	return sentences
}
