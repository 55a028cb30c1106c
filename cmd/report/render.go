package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/scoreboard"
)

var exports = map[string]func(context.Context, io.Writer, *bundle.Bundle) error{
	"json": scoreboard.JSON, "jsonl": scoreboard.JSONL, "csv": scoreboard.CSV,
}

// render writes the page before it applies the gate, so that a failing CI job still has a page.
func (o *options) render(ctx context.Context, b *bundle.Bundle) error {
	export, isExport := exports[o.format]
	isGate := o.baseline != "" || o.known != "" || o.format != "" && !isExport
	if o.out != "" || o.publish || !isExport && !isGate {
		if err := o.writePage(ctx, b, !isExport && !isGate); err != nil {
			return err
		}
	}
	if isExport {
		if err := export(ctx, o.console.Out, b); err != nil {
			return err
		}
	}
	if isGate {
		return o.gate(ctx, b)
	}
	return nil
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
	page, err := cli.WritePage(ctx, o.console, b, dir, scoreboard.Options{Group: o.group})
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
	if b.Plan.Checker != nil {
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
