package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/gate"
)

func (o *options) gate(ctx context.Context, b *bundle.Bundle) (err error) {
	options := gate.Options{Tolerance: o.tolerance}
	if o.known != "" {
		if options.Known, err = gate.LoadKnown(o.known); err != nil {
			return err
		}
	}
	if o.baseline != "" {
		if options.Baseline, err = o.read(ctx, o.baseline); err != nil {
			return fmt.Errorf("the baseline: %w", err)
		}
	}
	result := gate.Judge(b, options)
	switch o.format {
	case "markdown":
		err = result.Markdown(o.console.Out)
	case "junit":
		err = result.JUnit(o.console.Out)
	case "":
		err = result.Text(o.console.Out)
	default:
		// The export went to stdout, so this goes to stderr.
		err = result.Text(o.console)
	}
	if err != nil || len(result.Problems) == 0 {
		return err
	}
	code := cli.Finding
	if result.Unfinished {
		code = cli.Incomplete
	}
	return code.Errorf("red: %s", strings.Join(result.Problems, "; "))
}
