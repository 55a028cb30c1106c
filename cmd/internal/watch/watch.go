// Package watch serves a bundle's scoreboard on loopback, and follows the bundle as it grows.
//
// A [Watch] verifies the whole bundle and renders it into memory each time it has changed (watch.go).
// A cheap look tells when that is (place.go). Requests are answered from memory alone (site.go).
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

// Options say what to follow, and how to show it.
type Options struct {
	// Location names Place in messages.
	Location string
	Place    Place
	Trust    cli.Trust
	View     scoreboard.Options
	// Charts is ECharts, and may be nil.
	Charts []byte
	// Notice hears of each change of state, in a line.
	Notice func(string)
}

// A Watch is an [net/http.Handler] that shows what [Watch.Look] last verified.
type Watch struct {
	site
	options Options
	// shown is the mark of the bundle on the page. A mark does not cover every byte, so after any trouble each look reads again.
	shown string
	// cost is how long the last look took to read and render.
	cost time.Duration
	// last describes the bundle that was last verified, and replaced says that it is not the first.
	last     progress
	replaced string
}

// progress tells whether a later reading continues an earlier one.
type progress struct {
	batch record.BatchID
	plan  record.Digest
	lines int
	// runHead is the digest of the last run's line, which is line runLine.
	runLine int
	runHead record.Digest
}

// New returns a Watch that has not looked yet.
func New(options Options) *Watch {
	options.View.Following = true
	return &Watch{options: options, site: site{
		charts: options.Charts, notice: options.Notice, status: scoreboard.Status{Title: "Reading the bundle."},
	}}
}

const (
	// The batch may be running on the same cores, so each reading is followed by a rest restFactor times as long.
	restFactor = 9
	leastRest  = time.Second
	// Most of a failed reading is spent waiting, which costs the batch nothing.
	mostRestInOutage = 10 * time.Second
)

// Follow looks until the bundle is sealed or the context ends. It fails only if the
// first look finds what a plain report would refuse, other than a bundle that is not there yet.
func (w *Watch) Follow(ctx context.Context) error {
	for first := true; ctx.Err() == nil; first = false {
		sealed, err := w.Look(ctx)
		rest := max(restFactor*w.cost, leastRest)
		switch {
		case sealed:
			return nil
		case errors.Is(err, bundle.ErrUnavailable):
			rest = min(rest, mostRestInOutage)
		case err != nil && first && ctx.Err() == nil:
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(rest):
		}
	}
	return nil
}

// Look brings the page up to date, and reports whether that was the last time. The page and the notices already tell of an error.
func (w *Watch) Look(ctx context.Context) (sealed bool, err error) {
	source, mark, err := w.options.Place(ctx)
	if w.cost = 0; err == nil && mark == w.shown {
		w.setStale("")
		return false, nil
	}
	var b *bundle.Bundle
	began := time.Now()
	if w.shown = ""; err == nil {
		b, err = w.read(ctx, source)
	}
	if err == nil {
		err = w.show(ctx, b)
	}
	w.cost, err = time.Since(began), cli.ReadError(w.options.Location, err)
	absent := errors.Is(err, bundle.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err == nil:
		w.shown = mark
		return b.Sealed, nil
	case cli.CodeOf(err) == cli.Unverified:
		w.publish(nil, scoreboard.Status{Title: "The bundle fails verification, so nothing of it is shown.", Detail: err.Error(), Alarm: true})
	case absent && w.last.lines == 0:
		w.publish(nil, scoreboard.Status{Title: "Waiting for the bundle.", Detail: "There is none at " + w.options.Location + " yet."})
		return false, nil
	case absent:
		w.setStale("The bundle is no longer at " + w.options.Location + ".")
	case b == nil || errors.Is(err, bundle.ErrUnavailable):
		w.setStale("The bundle cannot be read: " + err.Error())
	default:
		w.publish(nil, scoreboard.Status{Title: "The page cannot be made.", Detail: err.Error(), Alarm: true})
		if !b.Sealed {
			// A later trial may yet print the metric to rank by.
			return false, nil
		}
	}
	return false, err
}

// Silent marks the page as stale while a look waits for the store. It may be called from any goroutine.
func (w *Watch) Silent(why string) { w.setStale("The store is slow: " + why + ".") }

// read verifies the bundle, and notes if it does not continue the one before.
func (w *Watch) read(ctx context.Context, source bundle.Source) (*bundle.Bundle, error) {
	var now progress
	was, continues := w.last, w.last.runLine == 0
	b, err := bundle.Read(ctx, source, func(b *bundle.Bundle, _ *bundle.Run) {
		now.runLine, now.runHead = b.Lines, b.Head
		continues = continues || b.Head == was.runHead
	})
	if err != nil {
		return nil, err
	}
	if _, err := w.options.Trust.Signer(b.Key); err != nil && w.options.Trust.Given {
		return nil, fmt.Errorf("%s: %w", w.options.Location, err)
	}
	now.batch, now.plan, now.lines = b.Batch, b.PlanDigest, b.Lines
	switch w.last = now; {
	case was.lines == 0:
	case now.batch != was.batch || now.plan != was.plan:
		w.replaced = fmt.Sprintf("It was batch %.40s, and is now batch %.40s, signed by %s.", was.batch, now.batch, b.Key.ID().Short())
	case !continues || now.lines < was.lines:
		w.replaced = fmt.Sprintf("It no longer starts with the %d lines that were verified before.", was.lines)
	}
	return b, nil
}

func (w *Watch) show(ctx context.Context, b *bundle.Bundle) error {
	files := map[string][]byte{}
	err := scoreboard.Site(ctx, b, w.options.View, func(name string, content []byte) error {
		files[name] = w.share(name, content)
		return nil
	})
	if err != nil {
		return err
	}
	status := scoreboard.Status{Version: b.Head.String(), Final: b.Sealed, Title: "Following the batch.", Detail: "The page is renewed as verified results arrive."}
	if b.Sealed {
		status.Title, status.Detail = "The batch is sealed.", "This page is final."
	}
	if w.replaced != "" {
		status.Title, status.Detail, status.Alarm = "The bundle was replaced.", w.replaced+" "+status.Title, true
	}
	w.publish(files, status)
	return nil
}
