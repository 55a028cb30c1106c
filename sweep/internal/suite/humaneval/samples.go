package humaneval

import (
	"cmp"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// readSamples adds a trial for each of an entrant's samples. Its text is the whole program, with the prompt if it is a completion.
func readSamples(b *suite.Builder, entrant int, problems *problemSet) error {
	add := func(p *problem, program string) {
		b.AddTrial([]byte(program), plan.Entry{Place: plan.Place{Problem: p.index, Entrant: entrant}})
	}
	if b.Plan.Suite.Entrants[entrant].Reference {
		for _, p := range problems.wanted {
			if p.Solved {
				add(p, p.Solution)
			}
		}
		return nil
	}
	return eachLine(b, b.Samples[entrant], func(line *input.Node) error {
		name, err := taskID(line)
		if err != nil {
			return err
		}
		p, node := problems.byName[name], cmp.Or(given(line, "solution"), given(line, "completion"), line.Get("completion"))
		switch {
		case p == nil:
			return line.Errorf("%s has no problem with the task_id %s; its own are like %s", b.Path.Shown, input.Quote(name), input.Quote(problems.example))
		case node == nil:
			return line.Errorf("this sample has no code; add completion, with what follows the prompt, or solution, with a whole program")
		}
		program, err := code(node)
		if node.Key == "completion" {
			program = p.prompt + program
		}
		if err == nil && p.index >= 0 {
			add(p, program)
		}
		return err
	})
}

// given returns a key's value unless it is null, which a table of both kinds of sample has in its empty cells.
func given(line *input.Node, key string) *input.Node {
	if node := line.Get(key); node != nil && node.Kind != input.Null {
		return node
	}
	return nil
}
