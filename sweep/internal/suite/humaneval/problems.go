package humaneval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A problem is one line of the suite. Its JSON is what the checker is given.
type problem struct {
	EntryPoint string `json:"entry_point"`
	Test       string `json:"test"`
	// Solution is the prompt with its own solution, or with an empty body if it is not Solved.
	Solution string `json:"solution"`
	Solved   bool   `json:"solved"`

	name, prompt string
	line         int
	// index is its place in the plan, or -1 if the sweep leaves it out.
	index int
}

type problemSet struct {
	byName map[string]*problem
	// wanted are in the plan's order.
	wanted []*problem
	// example is some problem's name.
	example string
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func readProblems(b *suite.Builder) (*problemSet, error) {
	set := &problemSet{byName: map[string]*problem{}}
	return set, eachLine(b, b.Path, func(line *input.Node) error {
		p, err := readProblem(line)
		if err != nil {
			return err
		}
		if first := set.byName[p.name]; first != nil {
			return line.Errorf("the task_id %s is on line %d already; keep one", input.Quote(p.name), first.line)
		}
		if set.byName[p.name], set.example = p, cmp.Or(set.example, p.name); !b.Wants(p.name) {
			return nil
		}
		job, err := json.Marshal(p)
		written := fmt.Appendf(nil, "%s\n%s\ncheck(%s)\n", p.Solution, p.Test, p.EntryPoint)
		p.index = b.AddProblem(p.name, written, plan.Problem{
			Unsupported: suite.Unprepared, Parts: []plan.Part{{Source: b.Plan.Sources.Add(append(job, '\n'))}},
		})
		set.wanted = append(set.wanted, p)
		return err
	})
}

func readProblem(line *input.Node) (p *problem, err error) {
	p = &problem{line: line.Line, index: -1}
	if p.name, err = taskID(line); err != nil {
		return nil, err
	}
	for _, field := range []struct {
		key  string
		into *string
	}{{"prompt", &p.prompt}, {"entry_point", &p.EntryPoint}, {"test", &p.Test}} {
		node := line.Get(field.key)
		if node == nil {
			return nil, line.Errorf("this problem has no %s; a suite's line has task_id, prompt, entry_point and test, and samples go under samples", field.key)
		}
		if *field.into, err = code(node); err != nil {
			return nil, err
		}
	}
	if !identifier.MatchString(p.EntryPoint) {
		return nil, line.Get("entry_point").Want("the name of a function")
	}
	var own string
	if node := line.Get("canonical_solution"); node != nil && node.Kind != input.Null {
		own, err = code(node)
	}
	if p.Solved = strings.TrimSpace(own) != ""; !p.Solved && strings.HasSuffix(strings.TrimSpace(p.prompt), ":") {
		own = "\n    pass\n"
	}
	p.Solution = p.prompt + own
	return p, err
}

func taskID(line *input.Node) (string, error) {
	switch id := line.Get("task_id"); {
	case line.Kind != input.Map:
		return "", line.Errorf(`this line is not a JSON object; write one on each line, as in {"task_id": "HumanEval/0", ...}`)
	case id == nil:
		return "", line.Errorf("this line has no task_id; add the name of its problem")
	default:
		return input.Label(id)
	}
}

func code(node *input.Node) (string, error) {
	if node.Kind != input.String {
		return "", node.Want("Python code, as one string")
	}
	return node.Text, nil
}
