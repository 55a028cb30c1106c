package sweep

import (
	"slices"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// keys holds the values that are read after the others, or only for some modes.
// A key that is absent is nil.
type keys struct {
	program, files, task, taskFiles *input.Node
	parameters, scenarios, seeds    *input.Node
	candidates, controls            *input.Node
	checker, checkerFiles           *input.Node
	pass, metric, agree, math       *input.Node
	command, outputs, env, fresh    *input.Node
	suite, samples, passAt          *input.Node
}

func defaultPlan(name string, mode plan.Mode) *plan.Plan {
	return &plan.Plan{
		Name:         name,
		Mode:         mode,
		Scoring:      plan.Scoring{Version: plan.NewestScoring},
		Agree:        plan.Agree{Copies: 2, DifferBy: plan.ByRoom},
		MinIsolation: record.Process,
		Limits:       plan.Limits{TimeMS: 10_000, MemoryBytes: 256 << 20, OutputBytes: 1 << 20},
		Sources:      plan.Sources{},
	}
}

// readKeys reads the keys that sweeps and live sessions share, and saves the others in l.keys.
func (l *loader) readKeys() error {
	var ignored *input.Node
	fields := []input.Field{
		input.Into("name", &l.Plan.Name, input.Label),
		input.Keep("program", &l.keys.program),
		{Key: "command", Read: l.readCommandLine},
		input.Keep("parameters", &l.keys.parameters),
		input.Keep("candidates", &l.keys.candidates),
		input.Keep("scenarios", &l.keys.scenarios),
		input.Keep("seeds", &l.keys.seeds),
		{Key: "search", Read: l.readSearch},
		input.Keep("pass", &l.keys.pass),
		input.Keep("metric", &l.keys.metric),
		input.Keep("agree", &l.keys.agree),
		input.Into("min_isolation", &l.Plan.MinIsolation, readTier),
		input.Into("rooms", &l.Rooms, distinct(input.RoomName)),
		input.Keep("math", &l.keys.math),
		input.Keep("fresh", &l.keys.fresh),
		{Key: "limits", Read: l.readLimits},
		input.Into("budget", &l.BudgetUSD, readBudget),
		input.Keep("checker", &l.keys.checker),
		input.Keep("controls", &l.keys.controls),
		input.Keep("files", &l.keys.files),
		{Key: "outputs", Read: l.readOutputs},
		{Key: "env", Read: l.readEnv},
		input.Keep("checker_files", &l.keys.checkerFiles),
		input.Keep("task", &l.keys.task),
		input.Keep("suite", &l.keys.suite),
		input.Keep("samples", &l.keys.samples),
		input.Keep("pass_at", &l.keys.passAt),
		input.Keep("base", &ignored), // open has read it
		input.Into("encoding", &l.tables.Encoding, input.ReadEncoding),
		input.Keep("$schema", &ignored),
	}
	if l.format1 {
		fields = slices.DeleteFunc(fields, func(field input.Field) bool {
			return slices.Contains([]string{"command", "outputs", "env", "fresh", "base", "search", "suite", "samples", "pass_at"}, field.Key)
		})
	}
	if l.wandb {
		fields = append(fields, l.wandbFields()...)
	}
	err := l.root.Fields(fields...)
	l.misspelt = l.root.Misspelt(fields...)
	if l.keys.task == nil {
		return err
	}
	return input.Join(err, l.readTask(l.keys.task))
}

// misspells reports whether one of the keys is misspelt, so that its absence is no second mistake.
func (l *loader) misspells(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(l.misspelt, key) })
}

func readTier(node *input.Node) (tier record.Tier, err error) {
	var names []string
	for known := record.Process; known <= record.VM; known++ {
		names = append(names, known.String())
	}
	name, err := input.OneOf(names...)(node)
	if err == nil {
		err = tier.UnmarshalText([]byte(name))
	}
	return tier, err
}

// distinct reads a list of words in which none is repeated.
func distinct(read input.Reader[string]) input.Reader[[]string] {
	seen := map[string]bool{}
	return input.Each(func(node *input.Node) (string, error) {
		word, err := read(node)
		if err == nil && seen[word] {
			return "", node.Errorf("%s lists %s twice; keep one", node.Key, input.Quote(word))
		}
		seen[word] = true
		return word, err
	})
}

func (l *loader) readLimits(node *input.Node) error {
	limits := &l.Plan.Limits
	return node.Fields(
		input.Into("time", &limits.TimeMS, input.Milliseconds(plan.MaxTimeMS)),
		input.Into("memory", &limits.MemoryBytes, input.Size(1<<20, plan.MaxMemoryBytes)),
		input.Into("output", &limits.OutputBytes, input.Size(1, plan.MaxOutputBytes)),
	)
}

func readBudget(node *input.Node) (*float64, error) {
	if node.Kind != input.Map || len(node.Items) == 0 {
		return nil, node.Want("an amount such as {usd: 5}")
	}
	var usd float64
	return &usd, node.Fields(input.Into("usd", &usd, input.Amount))
}

// checkCombination refuses keys that make no sense together, or without another.
func (l *loader) checkCombination() (err error) {
	k, p := l.keys, l.Plan
	refuse := func(wrong bool, at *input.Node, format string, args ...any) {
		if wrong {
			err = input.Join(err, at.Errorf(format, args...))
		}
	}
	lacks := func(key string) bool { return l.root.Get(key) == nil && !l.misspells(key) }
	// A map of candidates without files is refused when it is read.
	noFiles := lacks("candidates") || k.candidates != nil && k.candidates.Kind != input.Map
	for _, node := range []*input.Node{k.samples, k.passAt} {
		refuse(node != nil && lacks("suite"), node, "this key belongs to a suite; add one, as in suite: {format: humaneval, path: HumanEval.jsonl.gz}")
	}
	refuse(k.command != nil && k.program != nil, k.command, "a sweep has a program or a command, not both; remove one")
	refuse(k.task != nil && noFiles && k.program == nil && k.command == nil, k.task, `a task needs attempts; add candidates: {files: "attempts/*.jsonl"}`)
	refuse(k.task != nil && lacks("checker") && (k.pass != nil || k.metric != nil), k.task, "only a checker can score a task; add checker: check.py")
	refuse(k.task != nil && k.checker != nil && k.task.Get("outputs") == nil && !l.misspells("outputs"), k.task,
		"the checker sees only the task's outputs, and it has none; add outputs: [answer.txt]")
	refuse(lacks("task") && lacks("program") && k.command == nil && !l.misspells("command", "suite") && noFiles, l.root,
		`there is nothing to run; add program: trial.js, a command, or candidates: {files: "submissions/*.js"}`)
	refuse(k.checkerFiles != nil && lacks("checker"), k.checkerFiles, "checker_files need a checker; add checker: check.js")
	refuse(k.controls != nil && lacks("pass"), k.controls, "controls need a pass metric; add pass: with a true-or-false key that the program prints")
	refuse(p.Scoring.Pass != "" && p.Scoring.Pass == p.Scoring.Metric.Name, k.metric,
		"%s cannot be both true-or-false and a number; give metric another key, or remove it", input.Quote(p.Scoring.Pass))
	return input.Join(err, l.checkRoomCount())
}

func (l *loader) checkRoomCount() error {
	if copies := l.Plan.Agree.Fewest(); l.Rooms != nil && len(l.Rooms) < copies && !slices.Contains(l.Rooms, "fast") {
		return l.root.Get("rooms").Errorf("%d copies need as many rooms, and rooms lists %d; add a room, or leave rooms out", copies, len(l.Rooms))
	}
	return nil
}
