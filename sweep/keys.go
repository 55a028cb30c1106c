package sweep

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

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

// readGrading reads the keys that say how trials are run and scored.
func (l *loader) readGrading() error {
	p := l.Plan
	p.Math = plan.MathPortable
	return input.Visit([]input.Field{
		input.Into("pass", &p.Scoring.Pass, input.Label),
		{Key: "metric", Read: l.readMetrics},
		input.Into("math", &p.Math, input.OneOf(plan.MathPortable, plan.MathNative)),
		{Key: "agree", Read: l.readAgree},
		{Key: "fresh", Read: l.readFresh},
	}, func(_ int, field input.Field) error {
		if node := l.root.Get(field.Key); node != nil {
			return field.Read(node)
		}
		return nil
	})
}

func (l *loader) readFresh(node *input.Node) error {
	fresh, err := input.OneOf("run", plan.FreshProgram)(node)
	switch {
	case fresh != plan.FreshProgram:
		return err
	case l.keys.task != nil:
		return node.Errorf("each attempt at a task needs a sandbox of its own; remove fresh")
	}
	l.Plan.Fresh = fresh
	return nil
}

// readMetrics reads one metric, or a list of which the first ranks.
func (l *loader) readMetrics(node *input.Node) error {
	items := []*input.Node{node}
	if node.Kind == input.List && !l.format1 {
		if items = node.Items; len(items) == 0 || len(items) > plan.MaxMetrics {
			return node.Want(fmt.Sprintf("a metric, or a list of 1 to %d", plan.MaxMetrics))
		}
	}
	return input.Visit(items, func(i int, item *input.Node) error {
		metric, err := l.readMetric(item)
		switch {
		case i == 0:
			l.Plan.Scoring.Metric = metric
		case err == nil && slices.ContainsFunc(l.Plan.Metrics(), func(m plan.Metric) bool { return m.Name == metric.Name }):
			return item.Errorf("metric lists %s twice; keep one, or have the program print it under a second name", input.Quote(metric.Name))
		default:
			l.Plan.OtherMetrics = append(l.Plan.OtherMetrics, metric)
		}
		return err
	})
}

func (l *loader) readReduce(node *input.Node) (plan.Reduce, error) {
	known := []plan.Reduce{plan.Mean, plan.Sum, plan.Min, plan.Max, plan.Median}
	switch how := plan.Reduce(node.Text); {
	case l.format1:
	case how.Valid(plan.NewestScoring):
		return how, nil
	case strings.ContainsAny(node.Text, "0123456789"):
		return "", node.Want("a whole percentile from p1 to p99, such as p90")
	default:
		known = append(known, plan.IQM, "p90")
	}
	return input.OneOf(known...)(node)
}

func (l *loader) readMetric(node *input.Node) (metric plan.Metric, err error) {
	metric = plan.Metric{Goal: plan.Maximize, Reduce: plan.Mean}
	var others []input.Field
	if l.wandb {
		metric.Goal = plan.Minimize
		others = append(l.unused("every candidate runs, whatever the others reach", "target"),
			l.unused("a run without the metric fails", "impute", "impute_while_running")...)
	}
	if node.Kind != input.Map {
		metric.Name, err = input.Label(node)
	} else {
		err = node.Fields(append(others,
			input.Into("name", &metric.Name, input.Label),
			input.Into("goal", &metric.Goal, input.OneOf(plan.Maximize, plan.Minimize)),
			input.Into("reduce", &metric.Reduce, l.readReduce),
		)...)
	}
	switch {
	case err == nil && metric.Name == "":
		err = node.Errorf("metric has no name; add name: with a key that the program prints")
	case node.Get("goal") == nil && l.wandb:
		l.noticef(node.Place, "the lowest %s wins, as in W&B, since metric has no goal; add goal: minimize or goal: maximize", metric.Name)
	case node.Get("goal") == nil && slices.ContainsFunc(wordInName.FindAllString(metric.Name, -1), lowerIsBetter.MatchString):
		l.noticef(node.Place, "the highest %s wins, since metric has no goal; for the lowest write metric: {name: %[1]s, goal: minimize}, and goal: maximize ends this notice", metric.Name)
	}
	return metric, err
}

var (
	// wordInName finds the words of val_loss, settlingTime and RMSE.
	wordInName    = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	lowerIsBetter = regexp.MustCompile(`(?i)^(cost|(log)?loss|err(or)?|(run|wall|cpu)?time|latency|delay|duration|elapsed|seconds|ms|` +
		`r?mse|rms|ma[ep]e?|nll|perplexity|ppl|wer|residual|regret|penalty|overshoot|deviation|failure|violation)(e?s)?$`)
)

func (l *loader) readAgree(node *input.Node) error {
	const bytes plan.Compare = "bytes"
	agree := &l.Plan.Agree
	fields := []input.Field{
		input.Into("copies", &agree.Copies, l.readCopies),
		input.Into("differ_by", &agree.DifferBy, input.OneOf(plan.ByRoom, plan.ByEngine, plan.ByProvider)),
	}
	if l.format1 {
		return node.Fields(fields...)
	}
	err := node.Fields(append(fields,
		input.Into("compare", &agree.Compare, input.OneOf(bytes, plan.CompareMetrics)),
		input.Into("rtol", &agree.RTol, readFraction),
		input.Into("atol", &agree.ATol, input.Amount),
	)...)
	agree.RTol, agree.ATol = math.Abs(agree.RTol), math.Abs(agree.ATol) // -0 would be stored as such.
	switch tolerance := cmp.Or(node.Get("rtol"), node.Get("atol")); {
	case tolerance != nil && agree.Compare == bytes:
		return input.Join(err, tolerance.Errorf("bytes are equal or not, so %s cannot apply; write compare: metrics, or remove %[1]s", tolerance.Key))
	case tolerance != nil:
		agree.Compare = plan.CompareMetrics
	case agree.Compare == bytes:
		agree.Compare = ""
	}
	return err
}

func readFraction(node *input.Node) (float64, error) {
	fraction, err := input.Amount(node)
	if err != nil || fraction >= 1 {
		return 0, node.Want("a fraction from 0 to under 1, such as 1e-9, with no quotes")
	}
	return fraction, nil
}

func (l *loader) readCopies(node *input.Node) (int, error) {
	if node.Text == "all" {
		return plan.AllCopies, nil
	}
	fewest := 1
	if l.format1 {
		fewest = 2
	}
	copies, err := input.Whole(fewest, plan.MaxRooms)(node)
	if err != nil {
		return 0, node.Want(fmt.Sprintf("all, or a whole number from %d to %d", fewest, plan.MaxRooms))
	}
	return copies, nil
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
