package pool

import (
	"context"
	"fmt"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
)

// A carrier is the harness's state while it takes runs from an old batch. Each round does so before it runs anything.
type carrier struct {
	matcher *matcher
	// carried is the first trial that has yet to get its old runs.
	carried  int
	carrying bool
}

func (h *harness) mustCarry() bool { return h.matcher != nil && h.carried < h.plan.AllTrials() }

// startCarrying waits for the rooms, since a run counts only if its room is as it was.
func (h *harness) startCarrying() {
	if !h.mustCarry() || h.carrying || !h.fleet.enough {
		return
	}
	h.carrying = true
	var rooms []record.Room
	for _, r := range h.fleet.joined {
		if r.admitted {
			rooms = append(rooms, r.about)
		}
	}
	first, end := h.carried, h.plan.AllTrials()
	untouched := make([]bool, end-first)
	for i := range untouched {
		untouched[i] = h.writer.RunsOf(first+i) == 0
	}
	// The old bundle may be large or far away, so it is read on another goroutine.
	h.outgoing.push(func(ctx context.Context) (event, error) {
		err := h.matcher.each(ctx, end, func(trial int) bool { return untouched[trial-first] }, rooms, func(m match) error {
			for h.writer.Status().Backlogged {
				if !retry.Sleep(ctx, tickInterval) {
					return ctx.Err()
				}
			}
			select {
			case h.events <- func() error { return h.carry(m) }:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		return func() error {
			if h.carried, h.carrying = end, false; err != nil {
				return fmt.Errorf("reading the old bundle: %w", err)
			}
			return nil
		}, nil
	})
}

func (h *harness) carry(m match) error {
	// A resumed batch may have some of these lines already.
	for _, cause := range m.redone[min(len(h.writer.Redone[m.trial]), len(m.redone)):] {
		if err := h.writer.Redo(m.trial, cause); err != nil {
			return err
		}
	}
	if err := h.writer.Reuse(m.trial, h.matcher.Old, m.runs); err != nil {
		return fmt.Errorf("reusing the runs of trial %d: %w", m.trial, err)
	}
	for _, run := range m.runs {
		h.submissions.keep(h.writer.Bundle, run)
	}
	return nil
}
