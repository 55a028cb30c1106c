package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A night is a bundle that has been verified, and let go.
type night struct {
	location, sweep string
	// folder names the batch, and is the same for every copy of it.
	folder  string
	started time.Time
	lines   int
	head    string
}

func nightOf(location string, b *bundle.Bundle) night {
	id := record.Sum(fmt.Append(nil, b.Key.ID(), b.Batch, b.PlanDigest, b.Started.UnixMilli()))
	return night{
		location: location, sweep: b.Plan.Name, started: b.Started, lines: b.Lines, head: b.Head.String(),
		folder: path.Join("nights", b.Started.UTC().Format(time.DateOnly)+"-"+id.Short()),
	}
}

// history reads every bundle twice: to verify and order them all before anything is written, and then one by one.
func (o *options) history(ctx context.Context, locations []string) (err error) {
	index := filepath.Join(o.out, cli.PageName)
	const maxIndexBytes = 1 << 30
	if old, err := input.ReadFile(index, index, maxIndexBytes); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(old) > 0 && !scoreboard.IsHistory(old) {
		return fmt.Errorf("%s is not a history, and is left alone; name another folder with -o", index)
	}
	options := gate.Options{Tolerance: o.tolerance}
	if o.known != "" {
		if options.Known, err = gate.LoadKnown(o.known); err != nil {
			return err
		}
	}
	nights, notes, err := o.survey(ctx, locations)
	if err != nil {
		return err
	}
	charts := cli.Charts(ctx, o.console)
	var series []*scoreboard.Series
	for _, nights := range bySweep(nights) {
		timeline := gate.NewTimeline(options)
		for _, n := range nights {
			if err := o.addNight(ctx, timeline, n, charts); err != nil {
				return cli.ReadError(n.location, err)
			}
		}
		series = append(series, timeline.Series())
	}
	if len(series) > 1 {
		o.console.Noticef("the bundles are of %d sweeps, by their names, and each gets its own history", len(series))
	}
	if err := cli.WriteFile(index, func(w io.Writer) error { return scoreboard.History(w, series, notes) }); err != nil {
		return err
	}
	o.console.Printf("%s\n", index)
	return nil
}

// survey returns the batches in the order of their start, and a note for the page on each that cannot be a night. It names every bundle that is bad.
func (o *options) survey(ctx context.Context, locations []string) (nights []night, notes []string, err error) {
	var failures []error
	code := cli.Usage
	for _, location := range locations {
		switch b, err := o.read(ctx, location); {
		case ctx.Err() != nil:
			return nil, nil, cli.ReadError(location, ctx.Err())
		case errors.Is(err, bundle.ErrNotFound):
			failures = append(failures, fmt.Errorf("%w; for a folder of bundles, write %s", err, filepath.Join(location, "*")))
		case err != nil:
			failures, code = append(failures, err), max(code, cli.CodeOf(err))
		case b.Plan.Mode == plan.ModeLive:
			o.console.Noticef("%s is left out: a live bundle has no trials to compare", location)
			notes = append(notes, fmt.Sprintf("The live batch %s is left out, since it has no trials to compare.", b.Batch))
		default:
			nights = append(nights, nightOf(location, b))
		}
	}
	if failures != nil {
		return nil, nil, code.Errorf("%w\nno history was written", errors.Join(failures...))
	}
	if nights == nil {
		return nil, nil, errors.New("no bundle is of a sweep, so there is no history to write")
	}
	// Among the copies of one batch, the longest comes first.
	slices.SortFunc(nights, func(a, b night) int {
		return cmp.Or(a.started.Compare(b.started), cmp.Compare(a.folder, b.folder), cmp.Compare(b.lines, a.lines), cmp.Compare(a.head, b.head))
	})
	var distinct []night
	for _, n := range nights {
		if last := len(distinct) - 1; last >= 0 && distinct[last].folder == n.folder {
			o.console.Noticef("%s is left out: it is the same batch as %s, and no longer", n.location, distinct[last].location)
		} else {
			distinct = append(distinct, n)
		}
	}
	slices.Sort(notes)
	return distinct, slices.Compact(notes), nil
}

// bySweep keeps each sweep's nights in order, and puts first the sweep that ran last.
func bySweep(nights []night) (sweeps [][]night) {
	at := map[string]int{}
	for _, n := range slices.Backward(nights) {
		if _, seen := at[n.sweep]; !seen {
			at[n.sweep], sweeps = len(sweeps), append(sweeps, nil)
		}
		sweeps[at[n.sweep]] = slices.Insert(sweeps[at[n.sweep]], 0, n)
	}
	return sweeps
}

func (o *options) addNight(ctx context.Context, timeline *gate.Timeline, n night, charts []byte) error {
	b, err := o.read(ctx, n.location)
	if err != nil {
		return err
	}
	if nightOf(n.location, b).folder != n.folder {
		return fmt.Errorf("%s was replaced by another batch while the history was being written; run the command again", n.location)
	}
	dir := filepath.Join(o.out, filepath.FromSlash(n.folder))
	if err := cli.WriteSite(ctx, b, dir, scoreboard.Options{}, charts); err != nil {
		return err
	}
	return timeline.Add(ctx, b, path.Join(n.folder, cli.PageName))
}
