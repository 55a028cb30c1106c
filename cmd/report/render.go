package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A format is a value of -format. It writes either the results or the gate's decision.
type format struct {
	name     string
	results  func(scoreboard.Options, context.Context, io.Writer, *bundle.Bundle) error
	decision func(*gate.Result, io.Writer) error
}

var formats = []format{
	{name: "json", results: scoreboard.Options.JSON},
	{name: "jsonl", results: scoreboard.Options.JSONL},
	{name: "csv", results: scoreboard.Options.CSV},
	{name: "markdown", decision: (*gate.Result).Markdown},
	{name: "junit", decision: (*gate.Result).JUnit},
}

func formatNames() string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return plain.List(names, "or")
}

func (o *options) isGate() bool { return o.baseline != "" || o.known != "" || o.format.decision != nil }

// render writes the page before it applies the gate, so that a failing CI job still has a page.
func (o *options) render(ctx context.Context, b *bundle.Bundle) (err error) {
	isGate := o.isGate()
	if planned := b.Plan.Scoring.Metric; o.view.Metric != "" && o.view.Metric != planned.Name || o.view.Goal != "" && o.view.Goal != planned.Goal {
		defer func() {
			if err == nil {
				o.console.Notice("this ranking is not the planned rule")
			}
		}()
	}
	if alone := o.format.results == nil && !isGate; alone || o.out != "" || o.publish {
		if err := o.writePage(ctx, b, alone); err != nil {
			return err
		}
	} else if o.view.Group != "" {
		// Only a page has ever failed for want of its label.
		if _, err := o.view.Groups(b); err != nil {
			o.console.Noticef("warning: nothing is grouped: %v", err)
			o.view.Group = ""
		}
	}
	if o.format.results != nil {
		if err := o.format.results(o.view, ctx, o.console.Out, b); err != nil {
			return err
		}
	}
	if isGate {
		return o.gate(ctx, b)
	}
	return nil
}

func (o *options) gate(ctx context.Context, b *bundle.Bundle) (err error) {
	options := gate.Options{Tolerance: o.tolerance, Label: o.view.Group}
	if options.Label != "" {
		if options.Groups, err = o.view.Groups(b); err != nil {
			return err
		}
	}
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
	result, err := gate.Judge(ctx, b, options)
	if err != nil {
		return err
	}
	switch {
	case o.format.decision != nil:
		err = o.format.decision(result, o.console.Out)
	case o.format.results != nil:
		// The results went to stdout, so this goes to stderr.
		err = result.Text(o.console)
	default:
		err = result.Text(o.console.Out)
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

// writePage names the page on stdout only if nothing else goes there.
func (o *options) writePage(ctx context.Context, b *bundle.Bundle, alone bool) error {
	dir := o.out
	if dir == "" {
		dir = "fanseal-scoreboard"
		if info, err := os.Stat(o.location); err == nil && info.IsDir() && !o.publish {
			dir = o.location
		}
	}
	o.view.Published = o.publish
	page, err := cli.WritePage(ctx, o.console, b, dir, o.view)
	if err != nil {
		return err
	}
	if !b.Sealed {
		o.console.Notice("the batch is unfinished, and the page says so")
	}
	published := filepath.Join(dir, "bundle.jsonl.gz")
	if _, err := os.Stat(published); err == nil && !o.publish && filepath.Clean(o.location) != published {
		o.console.Noticef("warning: %s is left as it was, and may not be this page's; -publish replaces it", published)
	}
	if o.out != "" && !o.publish && b.Plan.Mode != plan.ModeLive {
		holds := "every candidate's code and output"
		if b.Plan.Suite != nil {
			holds = "any samples' code, the runs' output, and why each trial failed, which may quote a test"
		}
		o.console.Noticef("%s holds %s", filepath.Join(dir, scoreboard.DetailsFolder), holds)
	}
	if o.publish {
		o.console.Notice("warning: the published bundle holds every program, checker, data file and output in full")
		err := errors.Join(
			export(ctx, b, published),
			cli.WriteFile(filepath.Join(dir, "harness.pub"), cli.Bytes(b.Key.PEM())),
		)
		if err != nil {
			return err
		}
	}
	if alone {
		o.console.Printf("%s\n", page)
	} else {
		o.console.Noticef("wrote %s", page)
	}
	return nil
}

func export(ctx context.Context, b *bundle.Bundle, path string) error {
	return cli.WriteFile(path, func(w io.Writer) error {
		if !strings.HasSuffix(path, ".gz") {
			return b.Export(ctx, w)
		}
		zipped := gzip.NewWriter(w)
		return errors.Join(b.Export(ctx, zipped), zipped.Close())
	})
}

func (o *options) printReceipt(ctx context.Context, b *bundle.Bundle) error {
	text, err := b.Receipts(ctx, o.receipt)
	if err != nil {
		return err
	}
	if b.Plan.Suite != nil {
		o.console.Notice("warning: the receipts hold this problem's tests")
	} else if b.Plan.Checker != nil {
		o.console.Notice("warning: the receipts hold the checker and its files, as well as this candidate")
	}
	return cli.Bytes(text)(o.console.Out)
}

func isReceiptFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	start, err := io.ReadAll(io.LimitReader(file, 64))
	return errors.Join(err, file.Close()) == nil && bundle.IsReceipts(start)
}
