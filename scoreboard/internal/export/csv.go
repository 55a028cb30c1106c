package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

var csvResults = []string{"trials", "passed", "scored", "metric", "disagreed", "incomplete"}

// csvWeaker are the columns that a draft, or a comparison of metrics, adds.
var csvWeaker = []string{"approximate", "unchecked", "agree"}

// CSV writes a row for each candidate. A label adds the columns of its group.
func CSV(ctx context.Context, w io.Writer, b *bundle.Bundle, label string) error {
	grouping, err := newGrouping(b, label)
	if err != nil {
		return err
	}
	p, out := b.Plan, csv.NewWriter(w)
	if p.Suite != nil {
		return suiteCSV(ctx, out, b)
	}
	parameters, labels := analysis.ParameterNames(p), analysis.LabelNames(p)
	results, weaker := csvResults, analysis.CaveatOf(p) != nil
	if weaker {
		results = slices.Concat(results, csvWeaker)
	}
	hasRounds, reuses := analysis.HasRounds(p), b.Reused+len(b.Redone) > 0
	if hasRounds {
		results = slices.Concat(results, []string{"round"})
	}
	if reuses {
		results = slices.Concat(results, []string{"reused", "redone"})
	}
	if label != "" {
		results = slices.Concat(results, csvGroup)
	}
	metrics, err := analysis.ReadMetrics(ctx, b)
	if err != nil {
		return err
	}
	r := analysis.NewRanking(b, metrics)
	// A format 1 bundle keeps the columns that its readers count on.
	withScores := b.Format() > bundle.Format || analysis.Reranked(b) != nil
	if withScores {
		results = slices.Concat(results, scoreColumns(r))
	}
	if err := out.Write(csvHeader(parameters, labels, results)); err != nil {
		return err
	}
	var row []string
	for _, s := range r.Standings {
		rank, metric := "", ""
		if s.Rank > 0 {
			rank = strconv.Itoa(s.Rank)
		}
		if s.HasMetric {
			metric = human.Exact(s.Metric)
		}
		row = append(row[:0], rank)
		c := newCandidateJSON(r, s)
		for _, name := range parameters {
			row = append(row, csvValue(analysis.Lookup(c.Params, name)))
		}
		for _, name := range labels {
			row = append(row, csvValue(analysis.Lookup(c.Labels, name)))
		}
		row = append(row, strconv.Itoa(c.Trials), strconv.Itoa(s.Passed), strconv.Itoa(s.Scored), metric,
			strconv.Itoa(s.Disagreed), strconv.Itoa(s.Incomplete))
		if weaker {
			row = append(row, strconv.Itoa(c.Approximate), strconv.Itoa(c.Unchecked), analysis.AgreeValue(p.Agree))
		}
		if hasRounds {
			row = append(row, strconv.Itoa(c.Round))
		}
		if reuses {
			row = append(row, strconv.Itoa(c.Reused), strconv.Itoa(c.Redone))
		}
		if group := grouping.of(p, s.Candidate); group != nil {
			row = append(row, group.cells()...)
		}
		if withScores {
			row = append(row, scoreCells(r, &c)...)
		}
		if err := cmp.Or(out.Write(row), ctx.Err()); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// scoreColumns come last, since they vary with what the programs printed.
func scoreColumns(r *analysis.Ranking) (columns []string) {
	if analysis.Scores(r.Plan) {
		columns = append(columns, "tied_with_first")
	}
	if analysis.HasMetric(r.Plan) {
		columns = append(columns, "interval_low", "interval_high")
	}
	if analysis.HasPass(r.Plan) {
		columns = append(columns, "pass_interval_low", "pass_interval_high")
	}
	if r.HasFront() {
		columns = append(columns, "pareto")
	}
	if analysis.Reranked(r.Bundle) != nil {
		columns = append(columns, "unplanned_rule")
	}
	for _, name := range r.MetricNames() {
		columns = append(columns, "metrics."+plain.Block(name))
	}
	return columns
}

func ends(interval *stats.Interval) []string {
	if interval == nil {
		return []string{"", ""}
	}
	return []string{human.Exact(interval[0]), human.Exact(interval[1])}
}

func scoreCells(r *analysis.Ranking, c *candidateJSON) (cells []string) {
	if analysis.Scores(r.Plan) {
		cells = append(cells, strconv.FormatBool(c.Tied))
	}
	if analysis.HasMetric(r.Plan) {
		cells = append(cells, ends(c.Interval)...)
	}
	if analysis.HasPass(r.Plan) {
		cells = append(cells, ends(c.PassInterval)...)
	}
	if r.HasFront() {
		cells = append(cells, strconv.FormatBool(*c.Pareto))
	}
	if rule := r.Plan.Scoring.Metric; analysis.Reranked(r.Bundle) != nil {
		cells = append(cells, plain.Block(string(rule.Goal)+" "+rule.Name))
	}
	for _, name := range r.MetricNames() {
		cells = append(cells, analysis.Lookup(c.Metrics, name))
	}
	return cells
}

// csvHeader gives every column its own name: a parameter called rank becomes params.rank.
func csvHeader(parameters, labels, results []string) []string {
	header := []string{"rank"}
	add := func(prefix string, names []string) {
		for _, name := range names {
			for slices.Contains(header, csvText(name)) || slices.Contains(results, name) {
				name = prefix + name
			}
			header = append(header, csvText(name))
		}
	}
	add("params.", parameters)
	add("labels.", labels)
	return append(header, results...)
}

func csvValue(value string) string {
	if _, ok := human.ParseNumber(value); ok {
		return value
	}
	return csvText(plan.Argument(value))
}

// csvText keeps a spreadsheet from running text as a formula.
func csvText(text string) string {
	// Spreadsheets skip leading white space, and some accept the full-width signs.
	const formulaStarts = "=+-@＝＋－＠"
	text = plain.Block(text)
	if strings.IndexAny(strings.TrimSpace(text), formulaStarts) == 0 {
		return "'" + text
	}
	return text
}
