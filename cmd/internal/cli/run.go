package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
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

// RunLocally runs the job in rooms of this process. Its results are those of [Job.Run].
func (j *Job) RunLocally(ctx context.Context, known Providers, configs []providers.Config) (*bundle.Bundle, error) {
	for _, config := range configs {
		if config.USDPerSecond > 0 && j.Terms.BudgetUSD == nil {
			return nil, fmt.Errorf("the room %s is paid, so the sweep needs a budget; add budget: {usd: N} or pass -budget N", config.Name)
		}
	}
	if len(j.Terms.Rooms) > 0 {
		sayFast(j.Console, j.Terms.Rooms, configs)
		j.Terms.Rooms = roomNames(configs)
	}
	if j.Plan.Suite == nil { // a suite may be there to test these very engines
		j.hint = &speedHint{console: j.Console, rooms: configs, faster: func() []providers.Config { return known.fastRooms(j.Plan, usableHere) }}
	}
	rooms := known.Open(ctx, j.Console, configs)
	defer rooms.Close()
	if ctx.Err() != nil {
		return nil, Incomplete.Errorf("interrupted before anything ran")
	}
	if err := known.TooFewRooms(j.Plan, rooms.About); err != nil {
		if len(rooms.SatOut) == 0 || rooms.NoSandbox != nil {
			return nil, cmp.Or(rooms.NoSandbox, err)
		}
		// Go on, so that the bundle records which rooms sat out, but do not wait: no more will come.
		j.Wait = 0
	} else if j.Precheck != nil {
		if err := j.Precheck(ctx, j.Plan, rooms); err != nil {
			return nil, err
		}
	}
	return j.Run(ctx, func(record.BatchID) (pool.Queue, func(), error) {
		queue := pool.NewLocal(rooms.Workers, rooms.SatOut)
		return queue, queue.Close, nil
	})
}

// TooFewRooms returns an error if the rooms cannot give every copy that the plan asks for.
func (known Providers) TooFewRooms(p *plan.Plan, rooms []record.Room) error {
	shortage := pool.Shortage(p, rooms)
	if shortage == "" {
		return nil
	}
	builtIn := ""
	if names := known.builtInFor(p); slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(rooms, func(room record.Room) bool { return room.Name == name })
	}) {
		builtIn = "name more built-in rooms with -room " + strings.Join(names, ",") + ", or "
	}
	example := "{name: a, provider: bubblewrap}, {name: b, provider: docker, image: IMAGE}"
	if p.Task != nil && p.Task.Image != "" {
		example = fmt.Sprintf("{name: a, provider: docker, image: %q}, {name: b, provider: docker, image: %[1]q}", p.Task.Image)
	}
	return fmt.Errorf("%s\n%spass -rooms FILE with a file such as\n  rooms: [%s]", shortage, builtIn, example)
}

// Run runs the batch and prints its summary. It returns the bundle, if one was
// opened, with the error that gives the exit code.
func (j *Job) Run(ctx context.Context, connect Connector) (_ *bundle.Bundle, err error) {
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
