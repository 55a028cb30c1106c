package analysis

import (
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Verifier says where a problem's tests run.
type Verifier string

const (
	// Separate is a fresh sandbox.
	Separate Verifier = "separate"
	// SameSandbox is the one that the attempt left.
	SameSandbox Verifier = "shared"
)

// VerifierOf goes by whether a call after the attempt starts a sandbox.
func VerifierOf(problem *plan.Problem) Verifier {
	if slices.ContainsFunc(problem.After, func(call plan.Template) bool { return call.Sandbox != nil }) {
		return Separate
	}
	return SameSandbox
}

// networked marks the problems that ask for a network, and have a copy from a room that gives one.
func networked(b *bundle.Bundle) map[int]bool {
	problems := map[int]bool{}
	for trial := range b.Plan.Entries {
		for room := range b.Tally.Answered(trial, record.StageProgram).All() {
			if b.Tally.Rooms()[room].Network && slices.ContainsFunc(b.Plan.Problem(trial).Sandboxes(), func(s *record.Sandbox) bool { return s.Network }) {
				problems[b.Plan.Entries[trial].Problem] = true
			}
		}
	}
	return problems
}

// systemCaveats are the weaker promises of a suite whose problems have systems of their own.
func systemCaveats(b *bundle.Bundle) (caveats []Caveat) {
	const mostNamed = 3
	p := b.Plan
	if p.Mode == plan.ModeLive && p.Task.Lasting && slices.ContainsFunc(b.Tally.Rooms(), func(room record.Room) bool { return room.Network }) {
		return []Caveat{{"A session that asked for a network had one.", "What it fetched is not in the bundle."}}
	}
	if p.Suite == nil || p.Task == nil || !p.Task.System {
		return nil
	}
	if online := slices.Sorted(maps.Keys(networked(b))); len(online) > 0 {
		var names []string
		for _, problem := range online[:min(len(online), mostNamed)] {
			names = append(names, human.Short(p.Suite.Problems[problem].Name))
		}
		if more := len(online) - mostNamed; more > 0 {
			names = append(names, human.Int(more)+" more")
		}
		caveats = append(caveats, Caveat{
			human.Capitalize(human.Share(len(online), len(p.Suite.Problems), "problem")) + " ran with a network.",
			"What was fetched for " + human.List(names) + " is not in the bundle, and could include the answers.",
		})
	}
	shared := map[int]bool{}
	for trial := range p.Entries {
		if VerifierOf(p.Problem(trial)) == SameSandbox && b.Tally.Answered(trial, record.StageProgram) != 0 {
			shared[p.Entries[trial].Problem] = true
		}
	}
	if len(shared) > 0 {
		caveats = append(caveats, Caveat{
			"The tests of " + human.Share(len(shared), len(p.Suite.Problems), "problem") + " ran in the attempt’s own container.",
			"That is weaker than a separate verifier: an attempt could have changed the tools that they use.",
		})
	}
	return caveats
}
