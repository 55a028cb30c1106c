package scoreboard

import (
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
)

var csvResults = []string{"trials", "passed", "scored", "metric", "disagreed", "incomplete"}

// CSV writes the ranking, best first, with a column for each parameter and
// label. Text that a spreadsheet would take for a formula gets a ' in front.
func CSV(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	p, out := b.Plan, csv.NewWriter(w)
	parameters, labels := parameterNames(p), labelNames(p)
	if err := out.Write(csvHeader(parameters, labels)); err != nil {
		return err
	}
	var row []string
	for _, s := range b.Tally.Standings() {
		rank, metric := "", ""
		if s.Rank > 0 {
			rank = strconv.Itoa(s.Rank)
		}
		if s.HasMetric {
			metric = exact(s.Metric)
		}
		row = append(row[:0], rank)
		params := p.CandidateParams(s.Candidate)
		for _, name := range parameters {
			row = append(row, csvValue(lookup(params, name)))
		}
		for _, name := range labels {
			row = append(row, csvValue(lookup(labelsOf(p, s.Candidate), name)))
		}
		row = append(row, strconv.Itoa(p.TrialsEach()), strconv.Itoa(s.Passed), strconv.Itoa(s.Scored), metric,
			strconv.Itoa(s.Disagreed), strconv.Itoa(s.Incomplete))
		if err := out.Write(row); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// csvHeader gives every column its own name: a parameter called rank becomes params.rank.
func csvHeader(parameters, labels []string) []string {
	header := []string{"rank"}
	add := func(prefix string, names []string) {
		for _, name := range names {
			for slices.Contains(header, csvText(name)) || slices.Contains(csvResults, name) {
				name = prefix + name
			}
			header = append(header, csvText(name))
		}
	}
	add("params.", parameters)
	add("labels.", labels)
	return append(header, csvResults...)
}

func csvValue(value string) string {
	if _, ok := asNumber(value); ok {
		return value
	}
	return csvText(unquote(value))
}

func csvText(text string) string {
	// Spreadsheets skip leading white space, and some accept the full-width signs.
	const formulaStarts = "=+-@＝＋－＠"
	text = plain.Block(text)
	if strings.IndexAny(strings.TrimSpace(text), formulaStarts) == 0 {
		return "'" + text
	}
	return text
}

// exact is the shortest text that reads back as x, with no exponent at everyday sizes.
func exact(x float64) string {
	if size := max(x, -x); size >= 1e21 || size < 1e-6 && size > 0 {
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
