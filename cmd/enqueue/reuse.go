package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// redoCauses reads -redo, in which a verdict stands for all its causes.
func redoCauses(words []string) (causes []grade.Cause, err error) {
	names := []string{string(grade.Failed), string(grade.Disagreed)}
	for _, cause := range slices.Concat(grade.Failed.Causes(), grade.Disagreed.Causes()) {
		names = append(names, string(cause))
	}
	for _, word := range words {
		if !slices.Contains(names, word) {
			return nil, fmt.Errorf("-redo: %s is no cause of a failure or a mismatch; %s", input.Quote(word), input.Suggest(word, names))
		}
		causes = append(append(causes, grade.Cause(word)), grade.Verdict(word).Causes()...)
	}
	return causes, nil
}

// readOld verifies the bundle that -reuse names.
func (o *options) readOld(ctx context.Context, job *cli.Job) (*pool.Reuse, error) {
	reuse := &pool.Reuse{Notice: job.Console.Notice}
	var err error
	if reuse.Redo, err = redoCauses(o.redo); err != nil {
		return nil, err
	}
	switch {
	case job.Plan.Scoring.Version == plan.ScoringVersion:
		return nil, fmt.Errorf("%s is a format 1 bundle, which cannot hold reused runs; name a new -bundle", o.bundle)
	case cli.FromAnywhere(o.reuse) == cli.FromAnywhere(job.Location):
		return nil, fmt.Errorf("-reuse and -bundle both name %s; to resume it leave out -reuse, and otherwise name a new -bundle", o.reuse)
	}
	trust, err := cli.LoadTrust(ctx, o.pub)
	if err != nil {
		return nil, err
	}
	source, err := wiring.Source(ctx, job.Console.Notice, o.reuse)
	if err == nil {
		reuse.Old, err = cli.Read(ctx, source, o.reuse, cli.Trust{})
	}
	if err != nil {
		return nil, fmt.Errorf("-reuse: %w", err)
	}
	if _, untrusted := trust.Signer(reuse.Old.Key); untrusted != nil {
		// The key that signs the new bundle vouches for the old runs anyway.
		key, err := job.SigningKey(ctx)
		if err != nil {
			return nil, err
		}
		if key.Public().ID() != reuse.Old.Key.ID() {
			return nil, fmt.Errorf("-reuse: %s: %w", o.reuse, untrusted)
		}
	}
	if !reuse.Old.Sealed {
		job.Console.Noticef("%s has no seal; its runs are reused as far as it goes", o.reuse)
	}
	return reuse, nil
}

// forecast counts what the first round would reuse. It opens the free rooms, to see whether they have changed.
func (o *options) forecast(ctx context.Context, job *cli.Job, offers []pool.Offer) (pool.Forecast, error) {
	var rooms []record.Room
	for _, offer := range offers {
		if old := job.Reuse.Old.Tally; o.redis != "" {
			rooms = append(rooms, offer.Room)
		} else if at := old.Room(offer.Room.Name); offer.Room.Paid() && at >= 0 {
			job.Console.Noticef("the room %s is paid, so it is not opened, and is taken to be as it was", offer.Room.Name)
			rooms = append(rooms, old.Rooms()[at])
		}
	}
	if o.redis == "" {
		configs, err := wiring.Providers().ChooseRooms(o.rooms, job.Terms.Rooms, job.Plan)
		if err != nil {
			return pool.Forecast{}, err
		}
		opened := wiring.Providers().Open(ctx, job.Console, slices.DeleteFunc(configs, cli.IsPaid))
		defer opened.Close()
		rooms = append(rooms, opened.About...)
	}
	return job.Reuse.Forecast(ctx, job.Plan, rooms)
}

func printForecast(job *cli.Job, old string, f pool.Forecast) {
	text := fmt.Sprintf("\nreuse: %s from %s, for %d of the %s", plain.Count(f.Runs, "run"), plain.Text(old), f.Trials, plain.Count(job.Plan.AllTrials(), "trial"))
	if rounds, _ := job.Plan.LaterRounds(); rounds > 0 {
		text += " of the first round"
	}
	if f.Redone > 0 {
		text += fmt.Sprintf("; %s to be redone", plain.Count(f.Redone, "trial"))
	}
	job.Console.Printf("%s\n", text)
}
