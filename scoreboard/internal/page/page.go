// Package page writes the scoreboard as an HTML file, in three steps:
//
//  1. readContent picks the trials to show, and reads their runs (content.go). The same scan
//     writes the files that the page loads on demand (details.go).
//  2. newLayout makes the data of each section (layout.go, and a file for each section).
//  3. The templates in assets/ write it out, with the styles and scripts inline.
package page

import (
	"context"
	"errors"
	"io"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/sweep/plan"
)

// rendererVersion goes up with every change to the bytes of any page.
// That includes the comments in assets/*.css and assets/*.js.
const rendererVersion = 12

// Options are documented in package scoreboard.
type Options struct {
	Group     string
	Metric    string
	Goal      plan.Goal
	Published bool
	Following bool
}

// Site passes each of the page's files to write, the page itself last.
func Site(ctx context.Context, b *bundle.Bundle, options Options, write func(name string, content []byte) error) error {
	page, err := render(ctx, b, options, write)
	if err != nil {
		return err
	}
	return write("index.html", page)
}

// Write writes a page that has no details.
func Write(ctx context.Context, w io.Writer, b *bundle.Bundle, options Options) error {
	page, err := render(ctx, b, options, nil)
	if err == nil {
		_, err = w.Write(page)
	}
	return err
}

// render returns the page. If writeDetails is not nil, it is given the files that the page loads on demand.
func render(ctx context.Context, b *bundle.Bundle, options Options, writeDetails func(name string, content []byte) error) ([]byte, error) {
	if labels := analysis.LabelNames(b.Plan); options.Group == "" && len(labels) > 0 && b.Plan.Suite == nil {
		options.Group = labels[0]
	}
	if err := analysis.CheckLabel(b.Plan, options.Group); options.Group != "" && err != nil {
		return nil, err
	}
	b, err := analysis.Rerank(ctx, b, options.Metric, options.Goal)
	if err != nil {
		return nil, err
	}
	if analysis.Reranked(b) == nil {
		options.Metric, options.Goal = "", "" // so a stamp names a rule only if it is not the plan's
	}
	c, err := readContent(ctx, b, options.Group, writeDetails)
	if err != nil {
		return nil, err
	}
	// Long names and outputs can make any list too large, so all lists are halved until the page fits.
	const mostHalvings = 10
	for halvings := 0; ; halvings++ {
		var page boundedPage
		err := errors.Join(ctx.Err(), templates().ExecuteTemplate(&page, "page", newLayout(c, options, halvings)))
		if errors.Is(err, errPageFull) && halvings < mostHalvings && ctx.Err() == nil {
			continue
		}
		return page, err
	}
}

// maxPageBytes leaves room for ECharts within 5 MB.
const maxPageBytes = 3_900_000

var errPageFull = errors.New("the page does not fit in 5 MB")

type boundedPage []byte

func (p *boundedPage) Write(text []byte) (int, error) {
	if len(*p)+len(text) > maxPageBytes {
		return 0, errPageFull
	}
	*p = append(*p, text...)
	return len(text), nil
}
