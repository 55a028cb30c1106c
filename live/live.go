// Package live gives an agent a sandbox, one call at a time, and signs each
// call into a bundle. The agent's model loop stays outside the sandbox.
//
// A live bundle never scores. To score an attempt, save [Session.Attempt] and
// grade it with a sweep, which plays it again in two rooms and runs the checker.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Config says what to work on, where, and who signs.
type Config struct {
	// Plan is a live plan, such as sweep.LoadLive returns.
	Plan *plan.Plan
	// Open and Room make the room, such as docker.Open and its settings.
	Open providers.Opener
	Room providers.Config
	// Store must be empty.
	Store bundle.Store
	Key   *record.PrivateKey
	// BudgetUSD is needed for a paid room.
	BudgetUSD *float64
}

// A Recorder opens sessions in one room and writes them to one bundle. It is
// safe for concurrent use, and must be closed.
type Recorder struct {
	room *serving.Room

	// mu guards the writer and the set of open sessions, which is nil once the recorder has closed.
	mu     sync.Mutex
	writer *bundle.Writer
	open   map[*Session]bool
}

// ErrClosed is a session or a recorder that has ended.
var ErrClosed = errors.New("the session has ended")

// Begin opens and smoke-tests the room, and stores the signed plan.
func Begin(ctx context.Context, config Config) (*Recorder, error) {
	switch {
	case config.Plan == nil || config.Plan.Mode != plan.ModeLive || config.Open == nil || config.Store == nil || config.Key == nil:
		return nil, errors.New("a recorder needs a live plan, a room, a store and a key")
	case config.Room.USDPerSecond > 0 && config.BudgetUSD == nil:
		return nil, fmt.Errorf("the room %s is paid, so it needs a budget", config.Room.Name)
	}
	room, err := serving.Open(ctx, config.Open, config.Room)
	if err != nil {
		return nil, fmt.Errorf("the room %s: %w", config.Room.Name, err)
	}
	if reason := room.About.Lacks(config.Plan.Needs(record.StageProgram)); reason != "" {
		return nil, errors.Join(fmt.Errorf("the room %s cannot take the task: %s", config.Room.Name, reason), room.Close())
	}
	writer, err := bundle.Create(ctx, config.Store, config.Key, record.NewBatchID(), config.Plan, bundle.Terms{BudgetUSD: config.BudgetUSD})
	if err != nil {
		return nil, errors.Join(err, room.Close())
	}
	if err := errors.Join(writer.AddRoom(room.About, ""), writer.Spend(room.About.Name, room.Opening)); err != nil {
		return nil, errors.Join(err, writer.Close(ctx), room.Close())
	}
	return &Recorder{room: room, writer: writer, open: map[*Session]bool{}}, nil
}

// Batch returns the bundle's ID.
func (r *Recorder) Batch() record.BatchID { return r.writer.Batch }

// write runs a change to the bundle, unless the recorder has closed.
func (r *Recorder) write(change func(*bundle.Writer) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		return ErrClosed
	}
	return change(r.writer)
}

// awaitStore waits until the writer has no backlog, and has stored the given reservation.
func (r *Recorder) awaitStore(ctx context.Context, reservation int) error {
	return r.await(ctx, func(status bundle.WriterStatus) bool { return !status.Backlogged && status.Reserved >= reservation })
}

func (r *Recorder) await(ctx context.Context, ready func(bundle.WriterStatus) bool) error {
	for {
		status := r.writer.Status()
		if status.Err != nil || ready(status) {
			return status.Err
		}
		if !retry.Sleep(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Flush returns once every call so far is stored.
func (r *Recorder) Flush(ctx context.Context) error {
	queued := r.writer.Status().Queued
	r.writer.Flush()
	return r.await(ctx, func(status bundle.WriterStatus) bool { return status.Written >= queued })
}

// Room describes the room in which the sessions are opened.
func (r *Recorder) Room() record.Room { return r.room.About }

// reserve counts a paid session's worst-case cost against the budget.
func (r *Recorder) reserve(lifetime time.Duration) (id int, err error) {
	about := &r.room.About
	err = r.write(func(w *bundle.Writer) error {
		if !about.Paid() {
			return nil
		}
		worst := about.Longest(lifetime)
		if w.CostUSD()+about.Cost(worst) > *w.BudgetUSD {
			return fmt.Errorf("another session could take the estimate of $%.4f past the budget of $%g", w.CostUSD(), *w.BudgetUSD)
		}
		id, err = w.Reserve(w.Trials(), about.Name, worst)
		return err
	})
	return id, err
}

// Close ends any open sessions, seals the bundle and closes the room. ctx bounds the wait for the store.
func (r *Recorder) Close(ctx context.Context) error {
	var errs []error
	// A session that was being opened may join while the others are closed.
	for {
		var sessions []*Session
		if r.write(func(w *bundle.Writer) error {
			if sessions = slices.Collect(maps.Keys(r.open)); len(sessions) == 0 {
				r.open, errs = nil, append(errs, w.Seal(), w.Close(ctx))
			}
			return nil
		}) != nil {
			return r.writer.Status().Err
		}
		if len(sessions) == 0 {
			return errors.Join(append(errs, r.room.Close())...)
		}
		for _, session := range sessions {
			// Nobody gets these sessions' files.
			if _, err := session.Close(ctx); !errors.Is(err, ErrOutputs) {
				errs = append(errs, err)
			}
		}
	}
}
