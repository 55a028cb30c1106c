// Package suite is what the readers of public suites share. Each of its folders reads one
// format, and only those know a benchmark by name.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Format is one way to write a suite.
type Format struct {
	Name string
	// HasSamples is set if the suite grades entrants, and not the rooms themselves.
	HasSamples bool
	// Keys are those that it adds to the sweep's suite.
	Keys []string
	// Read sets the plan's stages and scoring, and adds the problems and their trials.
	Read func(*Builder) error
}

// OwnSolutions is the word that, in place of a path, stands for each problem's own solution.
const OwnSolutions = "solution"

// A Path is one that the sweep names.
type Path struct {
	// OnDisk opens it, and Shown is for messages. Neither belongs in a plan.
	OnDisk, Shown string
	By            *input.Node
}

// A Builder is a plan that a reader fills in.
type Builder struct {
	// Plan has the sweep's own choices, and its Suite the entrants.
	Plan *plan.Plan
	// Sweep is the sweep file, from which a reader takes its own keys, and sees which defaults were changed.
	Sweep *input.Node
	Path  Path
	// Samples has a path for each entrant. A reference's has only By.
	Samples []Path
	// Wants reports whether the sweep's include and exclude let a problem in.
	Wants   func(name string) bool
	Noticef func(at input.Place, format string, args ...any)
	// Prepare is left by a reader that must run the suite's own code to complete the plan. It is called before the plan
	// is signed, and must give the same plan each time. Until then the reader marks its problems as [Unprepared].
	Prepare func(context.Context, Runner) error
}

// Unprepared is the [plan.Problem.Unsupported] that keeps a plan from scoring before it is complete.
const Unprepared = "the sweep was not prepared; call Sweep.Prepare before running its plan"

// A Runner runs each request in a sandbox of its own. Its error is a room's trouble, never a program's.
type Runner func(context.Context, []plan.Recipe) ([]Answer, error)

// An Answer is what came of one of a [Runner]'s requests.
type Answer struct {
	Stdout record.Bytes
	// Failure says how it ended, as in "ran out of time", unless it succeeded.
	Failure string
}

// AddProblem stores the text that stands for a problem as it was written, and returns the problem's index.
func (b *Builder) AddProblem(name string, written []byte, problem plan.Problem) int {
	problem.Source = plan.Source{Name: name, Digest: b.Plan.Sources.Add(written)}
	b.Plan.Suite.Problems = append(b.Plan.Suite.Problems, problem)
	return len(b.Plan.Suite.Problems) - 1
}

// AddTrial adds an entry that has its Problem, its Entrant or Mode, and its parts or calls. [Builder.Finish] numbers and names it.
func (b *Builder) AddTrial(written []byte, entry plan.Entry) {
	entry.Digest = b.Plan.Sources.Add(written)
	b.Plan.Entries = append(b.Plan.Entries, entry)
}

// Finish puts the trials in the order of their problems, and then of their entrants.
func (b *Builder) Finish() {
	s, entries := b.Plan.Suite, b.Plan.Entries
	order := func(a, b plan.Entry) int { return cmp.Or(a.Problem-b.Problem, a.Entrant-b.Entrant) }
	slices.SortStableFunc(entries, order)
	for i := range entries {
		entry := &entries[i]
		if i > 0 && order(entries[i-1], *entry) == 0 {
			entry.Sample = entries[i-1].Sample + 1
		}
		if entry.Name = s.Problems[entry.Problem].Name; len(s.Entrants) > 0 {
			entry.Name = fmt.Sprintf("%s %s #%d", entry.Name, s.Entrants[entry.Entrant].Name, entry.Sample)
		}
	}
}
