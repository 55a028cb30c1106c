package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// printSuite counts a suite's trials, in all and by entrant.
func printSuite(console *cli.Console, p *plan.Plan) {
	s := p.Suite
	console.Printf("%s: %s in the format %s, with %s\n", plain.Text(p.Name), plain.Count(len(s.Problems), "problem"), s.Format, plain.Count(p.Trials(), "trial"))
	samples, problems := make([]int, len(s.Entrants)+1), make([]int, len(s.Entrants)+1)
	for i := range p.Entries {
		at := p.Entries[i].Place
		if samples[at.Entrant]++; at.Sample == 0 {
			problems[at.Entrant]++
		}
	}
	for i, entrant := range s.Entrants {
		console.Printf("  %s: %s of %s\n", plain.Text(entrant.Name), plain.Count(samples[i], "sample"), plain.Count(problems[i], "problem"))
	}
}

func suiteRanking(s *plan.Suite) string {
	if len(s.PassAt) == 0 {
		return "none; the suite tests the rooms' engines"
	}
	return fmt.Sprintf("highest pass@%d", s.PassAt[0])
}

// printProblems lists those that have needs of their own, or cannot run.
func printProblems(console *cli.Console, p *plan.Plan) {
	console.Printf("\nproblems:\n")
	listed := 0
	for i := range p.Suite.Problems {
		problem := &p.Suite.Problems[i]
		if needs := needsOf(problem); len(needs) > 0 {
			listed++
			console.Printf("  %s: %s\n", plain.Text(problem.Name), plain.Text(strings.Join(needs, "; ")))
		}
	}
	if rest := len(p.Suite.Problems) - listed; rest > 0 {
		console.Printf("  %s, with no needs beyond the limits above\n", plain.Count(rest, "problem"))
	}
	console.Printf("  trial 0 is %s\n", plain.Text(plain.Clip(p.Params(0).JSON(), 300)))
}

func needsOf(problem *plan.Problem) (needs []string) {
	if problem.Unsupported != "" {
		return []string{"cannot run: " + problem.Unsupported}
	}
	for i, sandbox := range problem.Sandboxes() {
		if needs = append(needs, describeSandbox(sandbox)); i > 0 {
			needs[i] = "then, to judge it, " + needs[i]
		}
	}
	if problem.SessionMS > 0 {
		needs = append(needs, "at most "+(time.Duration(problem.SessionMS)*time.Millisecond).String())
	}
	return needs
}

func describeSandbox(s *record.Sandbox) string {
	parts := []string{"the image " + s.Image, input.FormatSize(s.MemoryBytes) + " of memory"}
	if s.Context != "" {
		parts[0] = "an image built from its Dockerfile"
	}
	if s.MilliCPUs > 0 {
		parts = slices.Insert(parts, 1, fmt.Sprintf("%g CPU", float64(s.MilliCPUs)/1000))
	}
	if s.Workdir != "" {
		parts = append(parts, "the work folder "+s.Workdir)
	}
	if s.Network {
		parts = append(parts, "a network if the room allows one")
	}
	return strings.Join(parts, ", ")
}

// A problemJSON is what one of a suite's problems needs.
type problemJSON struct {
	Name        string            `json:"name"`
	Unsupported string            `json:"unsupported,omitempty"`
	Sandboxes   []*record.Sandbox `json:"sandboxes,omitempty"`
	SessionMS   int64             `json:"session_ms,omitempty"`
}

func problemsJSON(s *plan.Suite) (all []problemJSON) {
	if s == nil {
		return nil
	}
	for i := range s.Problems {
		problem := &s.Problems[i]
		all = append(all, problemJSON{problem.Name, problem.Unsupported, problem.Sandboxes(), problem.SessionMS})
	}
	return all
}
