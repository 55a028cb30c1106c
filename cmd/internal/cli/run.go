package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Defaults for a batch.
const (
	DefaultWait   = time.Minute
	DefaultTriage = 1000
)

// A Job is a batch to begin or resume.
type Job struct {
	Console *Console
	Plan    *plan.Plan
	Terms   bundle.Terms
	// ID is used if the batch is new.
	ID      record.BatchID
	KeyFile string
	// Store holds the bundle, and Location is its name for the user.
	Store    bundle.Store
	Location string
	Wait     time.Duration
	Triage   int
	// Resume is the command that goes on with the batch.
	Resume string
	// DebugArgs are those of enqueue that give the same trials in the same rooms.
	DebugArgs []string
	// Precheck, if set, can refuse the batch once the rooms of this process are open.
	Precheck func(context.Context, *plan.Plan, *Rooms) error
	// Timestamp, Reuse and Asks are those of [pool.Options].
	Timestamp bundle.Stamper
	Reuse     *pool.Reuse
	Asks      <-chan pool.Ask
	// Scores follows a driven study, once it is open.
	Scores *scoreboard.Follower
	// JSONProgress asks for progress that a program can read.
	JSONProgress bool

	// FailureShown is set once the user has been shown why the first trials failed.
	FailureShown bool

	// hint is set for a batch in rooms of this process.
	hint *speedHint
	key  *record.PrivateKey
}

// SigningKey loads the job's key once, since it may come from a pipe.
func (j *Job) SigningKey(ctx context.Context) (_ *record.PrivateKey, err error) {
	if j.key == nil {
		j.key, err = SigningKey(ctx, j.Console, j.KeyFile)
	}
	return j.key, err
}

// A Connector returns a batch's queue, and a function that closes it.
type Connector func(batch record.BatchID) (pool.Queue, func(), error)

// Run runs the batch and prints its summary. It returns the bundle, if one was
// opened, with the error that gives the exit code.
func (j *Job) Run(ctx context.Context, connect Connector) (*bundle.Bundle, error) {
	return j.withBatch(ctx, func(batch *pool.Batch) (*bundle.Bundle, error) { return j.runBatch(ctx, batch, connect) })
}

// withBatch begins or resumes the bundle, and keeps other writers out of it during use, which must close the batch.
func (j *Job) withBatch(ctx context.Context, use func(*pool.Batch) (*bundle.Bundle, error)) (_ *bundle.Bundle, err error) {
	key, err := j.SigningKey(ctx)
	if err != nil {
		return nil, err
	}
	// A lock keeps other writers out of a folder. A bucket relies on its create-only writes instead.
	if folder, ok := j.Store.(bundle.Folder); ok {
		lock, lockErr := folder.Lock()
		if lockErr != nil {
			return nil, j.cannotOpen(lockErr)
		}
		defer func() { err = errors.Join(err, lock.Close()) }()
	}
	var batch *pool.Batch
	err = Waiter{j.Wait, j.Console.Notice}.Await(ctx, j.Location, StoreAway, func(context.Context) (err error) {
		batch, err = pool.Open(ctx, j.Store, key, j.ID, j.Plan, j.Terms) // a large bundle may take longer to read than the wait
		return err
	})
	if err != nil {
		return nil, j.cannotOpen(err)
	}
	return use(batch)
}

func (j *Job) runBatch(ctx context.Context, batch *pool.Batch, connect Connector) (_ *bundle.Bundle, err error) {
	b := batch.Bundle()
	var stored func(*bundle.Run)
	if j.Asks != nil {
		if j.Scores, err = scoreboard.Follow(ctx, b); err != nil {
			return nil, j.stoppedShort(errors.Join(err, batch.Close()))
		}
		stored = j.Scores.Add
	}
	queue, closeQueue, err := connect(b.Batch)
	if err != nil {
		return nil, j.stoppedShort(errors.Join(err, batch.Close()))
	}
	defer closeQueue()

	counts := b.Tally.Counts()
	done := counts.Trials - counts.Incomplete
	switch rounds, more := b.Plan.LaterRounds(); {
	case batch.Resumed():
		j.Console.Noticef("resuming batch %s in %s: %d of %d trials are done", b.Batch, j.Location, done, counts.Trials)
	case b.Plan.IsDriven():
		j.Console.Noticef("batch %s: driven over stdin, into %s", b.Batch, j.Location)
	case rounds > 0:
		j.Console.Noticef("batch %s: %s in %d rounds, into %s", b.Batch, plain.Count(counts.Trials+more, "trial"), rounds+1, j.Location)
	default:
		j.Console.Noticef("batch %s: %s, into %s", b.Batch, plain.Count(counts.Trials, "trial"), j.Location)
	}
	progress := newProgressBar(j.Console, done, b.Plan, j.JSONProgress)
	failures := &firstFailures{job: j, plan: b.Plan, tally: b.Tally, kinds: map[string]bool{}}
	show := func(p pool.Progress) {
		if progress.show(p); j.hint != nil {
			j.hint.watch(p)
		}
	}
	err = batch.Run(ctx, queue, pool.Options{
		Wait: j.Wait, Triage: j.Triage, Notice: j.Console.Notice, Progress: show, Failed: failures.add, Reuse: j.Reuse, Asks: j.Asks, Stored: stored,
		Timestamp: j.Timestamp,
	})
	progress.clear()
	if _, wrong := errors.AsType[timestamp.UnusableError](err); wrong && b.Runs == 0 || errors.Is(err, pool.ErrNeedsTimestamp) {
		return nil, Usage.Errorf("%s: %w", j.Location, err)
	}
	if _, paused := errors.AsType[*pool.PausedError](err); err != nil && !paused {
		// A summary would count runs that were never stored.
		return nil, j.stoppedShort(err)
	}
	if printErr := scoreboard.Summary(j.Console.Out, b); printErr != nil {
		j.Console.Noticef("printing the summary: %v", printErr)
	}
	if err != nil {
		return b, j.stoppedShort(err)
	}
	return b, findings(b)
}

func (j *Job) cannotOpen(err error) error {
	_, damaged := errors.AsType[*bundle.DamageError](err)
	switch {
	case CodeOf(err) == Incomplete:
		return err
	case damaged, errors.Is(err, bundle.ErrNewerFormat):
		return Unverified.Errorf("%s cannot be resumed: %w", j.Location, err)
	case errors.Is(err, bundle.ErrSealed):
		return fmt.Errorf("%s: %w, and holds the results of an earlier run; read those with %s, or name a new -bundle, with -reuse %[1]s to keep its runs",
			j.Location, err, CommandLine("report", j.Location))
	case errors.Is(err, pool.ErrOtherPlan):
		return fmt.Errorf("%s: %w; undo the change, or name a new -bundle, with -reuse %[1]s to keep the runs that still apply", j.Location, err)
	case errors.Is(err, bundle.ErrOtherKey):
		return fmt.Errorf("%s: %w; pass that key with -key, or name a new -bundle", j.Location, err)
	case errors.Is(err, bundle.ErrConflict):
		return fmt.Errorf("%s: %w; wait for it, or name a new -bundle", j.Location, err)
	case errors.Is(err, syscall.ENOSPC):
		return j.stoppedShort(err)
	}
	return fmt.Errorf("%s: %w", j.Location, err)
}

func (j *Job) stoppedShort(err error) error {
	switch {
	case errors.Is(err, bundle.ErrConflict):
		return Incomplete.Errorf("%w\nthis one has stopped, and the other goes on", err)
	case errors.Is(err, syscall.ENOSPC):
		return Incomplete.Errorf("%w\nthe disk is full; what was stored is intact. Make room, then resume with: %s", err, j.Resume)
	}
	if _, paused := errors.AsType[*pool.PausedError](err); !paused {
		return Incomplete.Errorf("%w\nwhat was stored is intact; resume with: %s", err, j.Resume)
	}
	return Incomplete.Errorf("%w\nwhat has finished is stored; resume with: %s", err, j.Resume)
}

// findings returns the error for a sealed batch that somebody should look into.
func findings(b *bundle.Bundle) error {
	counts := b.Tally.Counts()
	switch {
	case b.Stopped:
		return Finding.Errorf("a control failed, so the batch was stopped: %s", strings.Join(b.Tally.Surprises(), "; "))
	case counts.Disagreed > 0:
		return Finding.Errorf("%d of %d trials disagreed", counts.Disagreed, counts.Trials)
	case b.Tally.ControlCounts().Disagreed > 0:
		return Finding.Errorf("%d of the controls' trials disagreed, so they vouch for nothing", b.Tally.ControlCounts().Disagreed)
	case counts.Incomplete > 0 && counts.Incomplete == counts.Trials:
		return Finding.Errorf("the rooms could run none of the trials")
	case counts.Failed > 0 && counts.Failed == counts.Trials:
		return Finding.Errorf("every trial failed")
	}
	return nil
}
