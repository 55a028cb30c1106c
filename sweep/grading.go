package sweep

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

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
