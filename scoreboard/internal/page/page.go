// Package page writes the scoreboard as one HTML file, in three steps:
//
//  1. readContent picks the trials to show, and reads their runs (content.go).
//  2. newLayout makes the data of each section (layout.go, and a file for each section).
//  3. The templates in assets/ write it out, with the styles and scripts inline.
package page

import (
	"context"
	"errors"
	"io"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
)

// rendererVersion goes up with every change to the bytes of any page.
// That includes the comments in assets/*.css and assets/*.js.
const rendererVersion = 3

// Write writes the page, with the candidates grouped by the given label, or else by their first.
func Write(ctx context.Context, w io.Writer, b *bundle.Bundle, group string) error {
	if labels := analysis.LabelNames(b.Plan); group == "" && len(labels) > 0 {
		group = labels[0]
	}
	if err := analysis.CheckLabel(b.Plan, group); group != "" && err != nil {
		return err
	}
	c, err := readContent(ctx, b)
	if err != nil {
		return err
	}
	// Long names and outputs can make any list too large, so all lists are halved until the page fits.
	const mostHalvings = 10
	for halvings := 0; ; halvings++ {
		var page boundedPage
		err := errors.Join(ctx.Err(), templates().ExecuteTemplate(&page, "page", newLayout(c, group, halvings)))
		if errors.Is(err, errPageFull) && halvings < mostHalvings && ctx.Err() == nil {
			continue
		}
		if err == nil {
			_, err = w.Write(page)
		}
		return err
	}
}

const maxPageBytes = 4_900_000

var errPageFull = errors.New("the page does not fit in 5 MB")

type boundedPage []byte

func (p *boundedPage) Write(text []byte) (int, error) {
	if len(*p)+len(text) > maxPageBytes {
		return 0, errPageFull
	}
	*p = append(*p, text...)
	return len(text), nil
}
