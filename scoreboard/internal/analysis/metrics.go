package analysis

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxMetrics bounds the metrics that are kept beside the plan's own, since a program may print any number.
const maxMetrics = 200

// Metrics gathers the numbers that each trial's scoring copy printed.
type Metrics struct {
	plan *plan.Plan
	// planned are the names of the sweep's metrics, and others the rest, in the order in which they came.
	planned, others []string
	columns         map[string]column
	// has marks the trials that have a copy's numbers.
	has column
}

// A column has a number for each trial, or NaN. It takes memory only for the pages that have one.
type column map[int]*[columnPage]float64

const columnPage = 256

func (c column) get(trial int) float64 {
	if page := c[trial/columnPage]; page != nil {
		return page[trial%columnPage]
	}
	return math.NaN()
}

func (c column) set(trial int, value float64) {
	if c[trial/columnPage] == nil {
		c[trial/columnPage] = (*[columnPage]float64)(slices.Repeat([]float64{math.NaN()}, columnPage))
	}
	c[trial/columnPage][trial%columnPage] = value
}

// NewMetrics returns an empty collection, to which every run must be added.
func NewMetrics(p *plan.Plan) *Metrics {
	m := &Metrics{plan: p, columns: map[string]column{}, has: column{}}
	for _, metric := range p.Metrics() {
		m.planned, m.columns[metric.Name] = append(m.planned, metric.Name), column{}
	}
	return m
}

// ReadMetrics reads the runs again.
func ReadMetrics(ctx context.Context, b *bundle.Bundle) (*Metrics, error) {
	m := NewMetrics(b.Plan)
	return m, ReadRuns(ctx, b, m.Add)
}

// Add takes a run. Each trial's must come in the bundle's order.
func (m *Metrics) Add(run *bundle.Run) {
	p := m.plan
	known := !math.IsNaN(m.has.get(run.Trial))
	if p.Mode == plan.ModeLive || run.Stage != FinalStage(p) || run.Purpose == record.Triage || !EndsWell(p, run) || known && !ByMetrics(p) {
		return
	}
	numbers, rule := grade.Numbers(p.Scoring, run.Answer.Last().Stdout), p.Scoring.Metric
	if known {
		// Of copies that differ within the tolerance, the one with the worse value scores.
		if value, ok := numbers[rule.Name]; !ok || !better(rule.Goal, m.Value(rule.Name, run.Trial), value) {
			return
		}
		for _, column := range m.columns {
			column.set(run.Trial, math.NaN())
		}
	}
	m.has.set(run.Trial, 1)
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		if m.columns[name] == nil && len(m.others) < maxMetrics {
			m.others, m.columns[name] = append(m.others, name), column{}
		}
		if column := m.columns[name]; column != nil {
			column.set(run.Trial, numbers[name])
		}
	}
}

// better reports whether a is strictly better than b.
func better(goal plan.Goal, a, b float64) bool {
	if goal == plan.Minimize {
		return a < b
	}
	return a > b
}

// Names lists the sweep's metrics, and then by name the others that any trial has.
func (m *Metrics) Names() []string {
	return slices.Concat(m.planned, slices.Sorted(slices.Values(m.others)))
}

// Value returns a trial's value of a metric, or NaN. It may have one without having scored.
func (m *Metrics) Value(name string, trial int) float64 { return m.columns[name].get(trial) }

// RuleFor returns how a metric is reduced. One that the sweep does not list has no goal, and the planned metric's reduction.
func RuleFor(b *bundle.Bundle, name string) plan.Metric {
	for _, listed := range b.Plan.Metrics() {
		if listed.Name == name {
			return listed
		}
	}
	return plan.Metric{Name: name, Reduce: cmp.Or(b.Tally.Planned().Metric.Reduce, plan.Mean)}
}
