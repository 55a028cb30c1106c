package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plandiff"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	// ErrOtherPlan is a bundle that was begun from another sweep. The error that wraps it says what differs.
	ErrOtherPlan = errors.New("the bundle was begun from another plan")
	// ErrHandOver is a cause to cancel a batch's context with. The batch then stops
	// without recording a pause, so that another harness continues it.
	ErrHandOver = errors.New("the harness is handing the batch over")
)

// A Batch is an open bundle and what is needed to finish it. It must be closed.
type Batch struct {
	writer *bundle.Writer
	// resumed is set when the bundle already existed, and so needs a new start line.
	resumed     bool
	terms       bundle.Terms
	submissions unjudged
	// tooDear says which room the budget has kept from opening, if any.
	tooDear string
}

// Open resumes the bundle in the store, or begins one with the given ID if
// there is none. It refuses a bundle of another plan ([ErrOtherPlan]), and any
// that [bundle.Resume] refuses.
func Open(ctx context.Context, store bundle.Store, key *record.PrivateKey, id record.BatchID, p *plan.Plan, terms bundle.Terms) (*Batch, error) {
	batch, err := Resume(ctx, store, key)
	if errors.Is(err, bundle.ErrNotFound) {
		writer, err := bundle.Create(ctx, store, key, id, p, terms)
		if err != nil {
			return nil, err
		}
		return &Batch{writer: writer, terms: terms, submissions: unjudged{}}, nil
	}
	if err != nil {
		return nil, err
	}
	stored, err1 := batch.writer.Plan.Identity()
	asked, err2 := p.Identity()
	if err = errors.Join(err1, err2); err == nil && stored != asked {
		err = fmt.Errorf("%w: %s", ErrOtherPlan, plandiff.Since(batch.writer.Plan, p, "its files or axes are ordered or grouped differently"))
	}
	if err != nil {
		return nil, errors.Join(err, batch.Close())
	}
	batch.terms = terms
	return batch, nil
}

// Resume opens the unsealed bundle in the store, under the terms it last had.
func Resume(ctx context.Context, store bundle.Store, key *record.PrivateKey) (*Batch, error) {
	submitted := unjudged{}
	writer, err := bundle.Resume(ctx, store, key, submitted.keep)
	if err != nil {
		return nil, err
	}
	batch := &Batch{writer: writer, resumed: true, terms: writer.Terms, submissions: submitted}
	if writer.Plan.Mode != plan.ModeSweep {
		return nil, errors.Join(fmt.Errorf("%w: it holds live sessions", ErrOtherPlan), batch.Close())
	}
	var runs []*bundle.Run
	for _, all := range submitted {
		for _, s := range all {
			runs = append(runs, s.run)
		}
	}
	if err := writer.Fill(ctx, runs...); err != nil {
		return nil, errors.Join(err, batch.Close())
	}
	return batch, nil
}

// Bundle returns the batch as it stands. It must not be used while Run is running.
func (b *Batch) Bundle() *bundle.Bundle { return b.writer.Bundle }

// Resumed reports whether the bundle was there before the batch was opened.
func (b *Batch) Resumed() bool { return b.resumed }

// closeTimeout is how long a stopping harness waits for an unreachable store.
const closeTimeout = 20 * time.Second

// Close stores what is still queued. It may be called more than once.
func (b *Batch) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return b.writer.Close(ctx)
}

// Options tune one execution of a batch. The zero value waits for nothing and does no triage.
type Options struct {
	// Wait is how long to wait when no room can take the remaining work.
	Wait time.Duration
	// Triage limits how many mismatches are run again to find their cause.
	Triage int
	// Notice takes a line for the operator. It may hold a worker's or a program's text.
	Notice func(string)
	// Progress is called a few times a second.
	Progress func(Progress)
	// Failed is called for each trial that fails, with the answer that came last, if there is one.
	Failed func(trial int, outcome grade.Outcome, last *record.Result)
	// Stored is called for each run that the bundle gains.
	Stored func(*bundle.Run)
	// Reuse, if set, supplies runs before any is made.
	Reuse *Reuse
	// Timestamp, if set, is asked for a timestamp of the plan before any run, and of the seal. Its error pauses the batch.
	Timestamp bundle.Stamper
	// Asks brings the rounds of a driven study, one at a time. Closing it lets the batch finish.
	Asks <-chan Ask
}

// A PausedError is a batch that stopped short, and can be resumed.
type PausedError struct {
	// Cause is empty if only a timestamp is lacking.
	Cause grade.Cause
	// Detail says what would let it go on.
	Detail string
}

func (e *PausedError) Error() string { return e.Detail }

// Run dispatches what the bundle lacks, and closes the batch. It returns nil
// once the seal is stored, and a [*PausedError] when it stops short with
// everything so far stored. When ctx ends it stops the running tasks and pauses.
func (b *Batch) Run(ctx context.Context, queue Queue, options Options) error {
	var err error
	if b.writer.OnRun(options.Stored); b.writer.PlanStamp != nil && options.Timestamp == nil {
		err = ErrNeedsTimestamp
	} else if b.resumed {
		err = b.writer.Start(b.terms)
	}
	if err == nil {
		err = newHarness(b, queue, options).run(ctx)
	}
	closing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	if err != nil {
		// Only a finished batch waits for its store without limit.
		defer time.AfterFunc(closeTimeout, giveUp).Stop()
	}
	defer context.AfterFunc(ctx, func() {
		// Whoever interrupts wants to be done, and waits only for a store that is working.
		for end := time.Now().Add(closeTimeout); time.Now().Before(end) && retry.Sleep(closing, tickInterval); {
			if b.writer.Status().Overdue {
				break
			}
		}
		giveUp()
	})()
	return cmp.Or(storeError(b.writer.Close(closing)), err)
}

func storeError(err error) error {
	if err != nil {
		return fmt.Errorf("the bundle could not be written: %w", err)
	}
	return nil
}
