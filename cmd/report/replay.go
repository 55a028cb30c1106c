package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/precheck"
	"github.com/fanseal/fanseal/cmd/internal/replay"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// shownDifferences bounds how many differences a replay prints in full.
const shownDifferences = 20

func (o *options) replay(ctx context.Context, b *bundle.Bundle, oneTrial bool) error {
	if b.Plan.Mode == plan.ModeLive && b.Plan.Task.Lasting {
		return errors.New("the calls of these sessions overlap, so they cannot be compared one by one; grade their attempt files with a sweep")
	}
	configs, err := o.replayRooms(b, oneTrial)
	if err != nil {
		return err
	}
	for _, config := range configs {
		if cli.IsPaid(config) && o.budget == 0 {
			return fmt.Errorf("the room %s is paid; pass -budget N, or choose others with -room", config.Name)
		}
	}
	rooms := wiring.Providers().Open(ctx, o.console, configs)
	defer rooms.Close()
	if ctx.Err() == nil && rooms.NoSandbox != nil && slices.ContainsFunc(b.Plan.Stages(), func(stage record.Stage) bool { return rooms.For(b.Plan.Needs(stage)) == nil }) {
		return rooms.NoSandbox
	}
	for _, out := range rooms.SatOut {
		o.console.Noticef("the room %s sits out: %s", out.Room.Name, out.Reason)
	}
	if len(rooms.Workers) == 0 {
		return errors.New("none of your rooms works; mend one, or pass -rooms FILE")
	}

	// What these rooms lack is no evidence against a bundle whose own rooms had it.
	if counts := b.Tally.Counts(); counts.Agreed+counts.Unchecked > 0 {
		if err := precheck.Check(ctx, b.Plan, rooms); err != nil {
			return cli.Incomplete.Errorf("your rooms cannot replay this bundle: %w", err)
		}
	}

	totals := map[replay.Outcome]int{}
	err = replay.Run(ctx, b, replay.Options{Workers: rooms.Workers, Trials: o.chosenTrials(b, oneTrial), BudgetUSD: o.budget}, func(c replay.Comparison) {
		totals[c.Outcome]++
		if oneTrial || c.Outcome != replay.Same && totals[c.Outcome] <= shownDifferences {
			o.printComparison(c)
		}
	})
	if errors.Is(err, context.Canceled) {
		return cli.Incomplete.Errorf("the replay was interrupted")
	}
	if err != nil {
		return err
	}
	all := totals[replay.Same] + totals[replay.Different] + totals[replay.Disputed] + totals[replay.Unanswered]
	o.console.Printf("replayed %s: %d the same, %d different, %d of trials that the bundle shows as disagreed, %d unanswered\n",
		plain.Count(all, "run"), totals[replay.Same], totals[replay.Different], totals[replay.Disputed], totals[replay.Unanswered])
	if declined := totals[replay.Declined]; declined > 0 {
		o.console.Printf("and left out %s that your rooms cannot make\n", plain.Count(declined, "run"))
	}
	switch {
	case totals[replay.Different] > 0:
		return cli.Finding.Errorf("%d replayed runs differ from what the bundle says", totals[replay.Different])
	case totals[replay.Unanswered] > 0 || len(rooms.SatOut) > 0:
		return cli.Incomplete.Errorf("not every chosen room answered every request")
	case all == 0:
		return cli.Incomplete.Errorf("the chosen trials have no answers to replay")
	}
	return nil
}

func (o *options) chosenTrials(b *bundle.Bundle, oneTrial bool) func(int) bool {
	switch {
	case oneTrial:
		return func(trial int) bool { return trial == o.trial }
	case o.sample == 0:
		return nil
	case o.seed == "":
		// A random seed, so that the bundle's author cannot know which trials will be checked.
		o.seed = rand.Text()
		o.console.Noticef("sampling with -seed %s", o.seed)
	}
	return replay.Sample(b, o.sample, o.seed)
}

func (o *options) printComparison(c replay.Comparison) {
	o.console.Printf("trial %d, %s, in %s: %s\n", c.Trial, c.Stage, c.Room, plain.Text(c.Remark))
	if c.Outcome == replay.Different {
		o.console.Printf("  stored:   %s\n", plain.Text(plain.Clip(c.Stored, 400)))
	}
	if c.Outcome != replay.Unanswered && c.Outcome != replay.Declined {
		o.console.Printf("  replayed: %s\n", plain.Text(plain.Clip(c.Replayed, 400)))
	}
	if c.Stderr == "" {
		return
	}
	// An error is usually at the end.
	const shownBytes = 8 << 10
	start := plain.Boundary(c.Stderr, max(len(c.Stderr)-shownBytes, 0))
	if o.console.Printf("  stderr:\n"); start > 0 {
		o.console.Printf("  … %s left out …\n", plain.Count(start, "byte"))
	}
	for line := range strings.Lines(plain.Block(c.Stderr[start:])) {
		o.console.Printf("  | %s\n", strings.TrimSuffix(line, "\n"))
	}
}
