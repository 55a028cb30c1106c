package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Rerank returns a view of the bundle in which another metric ranks, or the bundle itself if that is the plan's rule.
// An empty name is the plan's metric, and an empty goal the one that the sweep gives the metric.
func Rerank(ctx context.Context, b *bundle.Bundle, name string, goal plan.Goal) (*bundle.Bundle, error) {
	planned := b.Plan.Scoring.Metric
	if name == "" && goal == "" {
		return b, nil
	}
	if b.Plan.Suite != nil {
		return nil, errors.New("a suite is ranked by its passes, and by no metric; remove -metric and -goal")
	}
	rule := RuleFor(b, cmp.Or(name, planned.Name))
	if rule.Goal = cmp.Or(goal, rule.Goal); rule == planned {
		return b, nil
	}
	metrics, err := ReadMetrics(ctx, b)
	if err != nil {
		return nil, err
	}
	switch names := metrics.Names(); {
	case len(names) == 0:
		return nil, errors.New("no trial printed a number to rank by")
	case rule.Name == "":
		return nil, fmt.Errorf("the sweep has no metric; name one with -metric, such as %s", input.Quote(names[0]))
	case !slices.Contains(names, rule.Name):
		return nil, fmt.Errorf("no trial has the numeric metric %s; %s", input.Quote(rule.Name), plain.Text(input.Suggest(rule.Name, names)))
	case rule.Goal != plan.Minimize && rule.Goal != plan.Maximize:
		return nil, fmt.Errorf("the sweep does not say which end of %s is better; add -goal minimize or -goal maximize", input.Quote(rule.Name))
	}
	view := *b
	view.Tally, view.Plan = b.Tally.Rescored(rule, func(trial int) (float64, bool) {
		value := metrics.Value(rule.Name, trial)
		return value, !math.IsNaN(value)
	})
	return &view, nil
}

// Reranked returns the caveat of a view that [Rerank] made, or nil.
func Reranked(b *bundle.Bundle) *Caveat {
	planned := b.Tally.Planned()
	if planned == b.Plan.Scoring {
		return nil
	}
	describe := func(m plan.Metric) string {
		return BestEnd(m.Goal) + " " + string(m.Reduce) + " of " + human.Short(m.Name)
	}
	was := "had no metric"
	if planned.Metric.Name != "" {
		was = "ranks by the " + describe(planned.Metric)
	}
	return &Caveat{"This is not the planned rule.", "The ranking is by the " + describe(b.Plan.Scoring.Metric) +
		", which was chosen after the runs. The signed plan " + was + ". A trial that lacks this metric counts as failed."}
}

// BestEnd returns "highest" or "lowest".
func BestEnd(goal plan.Goal) string {
	if goal == plan.Minimize {
		return "lowest"
	}
	return "highest"
}
