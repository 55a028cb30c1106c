package fleet

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	// endingLife is how long the status remembers a detached batch.
	endingLife = 7 * 24 * time.Hour
	// foundTriage is for a batch that was found under the prefix, and whose own setting is lost.
	foundTriage = 1000
)

// A tuning is what a submission sets that its bundle does not hold.
type tuning struct {
	Triage int           `json:"triage"`
	Wait   time.Duration `json:"wait"`
}

// passing reports whether a batch that met an error in its store is worth another try.
func passing(err error) bool {
	return errors.Is(err, bundle.ErrUnavailable) || errors.Is(err, bundle.ErrConflict) || errors.Is(err, context.Canceled)
}

// receive answers a submission, and runs its batch.
func (h *harnessWorker) receive(ctx context.Context, id string) error {
	return h.withLease(ctx, submissionPrefix+id, func(ctx context.Context) error {
		// One byte over the limit is enough to refuse it.
		text, err := h.rdb.GetRange(ctx, submissionPrefix+id, 0, maxSubmissionBytes).Bytes()
		if redisconn.Outage(err) || err == nil && len(text) == 0 && h.rdb.Exists(ctx, submissionPrefix+id).Val() == 0 {
			return err
		}
		var once sync.Once
		answer := func(accepted Accepted, err error) { once.Do(func() { h.reply(ctx, id, accepted, err) }) }
		submission, err := unpack(text)
		if err == nil {
			err = h.take(ctx, id, submission, answer)
		}
		// A worker that is stopping leaves the submission to another.
		if ctx.Err() == nil {
			answer(Accepted{}, err)
		}
		return nil
	})
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// take opens a submission's bundle, accepts it and runs it.
func (h *harnessWorker) take(ctx context.Context, id string, s *Submission, answer func(Accepted, error)) error {
	// The ID and the name follow from the submission's, so one that is taken twice makes one batch.
	digest := record.Sum([]byte(id))
	batch, name := record.BatchID(hex.EncodeToString(digest[:8])), s.Name
	if name == "" {
		name = strings.Trim(unsafeInName.ReplaceAllString(fmt.Sprintf("%.40s %s", strings.ToLower(s.Plan.Name), batch), "-"), "-")
	}
	store, location := h.shelf.store(name)
	accept := func(batch record.BatchID) {
		answer(Accepted{Batch: batch, Location: location, KeyID: h.Key.Public().ID()}, nil)
	}
	err := h.holding(ctx, name, func(ctx context.Context) error {
		opened, err := pool.Open(ctx, store, h.Key, batch, s.Plan, s.Terms)
		if err != nil {
			return err
		}
		return h.run(ctx, name, opened, tuning{Triage: s.Triage, Wait: s.Wait}, accept)
	})
	switch {
	case s.Name == "" && (errors.Is(err, errLeased) || errors.Is(err, bundle.ErrSealed)) && ctx.Err() == nil:
		accept(batch)
		return nil
	case errors.Is(err, errLeased), errors.Is(err, bundle.ErrConflict):
		return refuse("%s: its batch is running already; enqueue -status shows it", location)
	case unusable(err):
		return refuse("%s: %w; name a new -bundle", location, err)
	}
	return err
}

// unusable reports whether an error is the bundle's own, and so will not pass.
func unusable(err error) bool {
	_, damaged := errors.AsType[*bundle.DamageError](err)
	return damaged || errors.Is(err, bundle.ErrSealed) || errors.Is(err, bundle.ErrOtherKey) ||
		errors.Is(err, pool.ErrOtherPlan) || errors.Is(err, bundle.ErrNewerFormat) || errors.Is(err, bundle.ErrNotFound)
}

func (h *harnessWorker) reply(ctx context.Context, id string, accepted Accepted, failure error) {
	answer := reply{Accepted: accepted}
	if failure != nil {
		answer.Error, answer.Refused = failure.Error(), errors.Is(failure, ErrRefused)
		h.Log.Warn("turned a submission down", "reason", failure)
	}
	text, err := json.Marshal(answer)
	if err == nil {
		err = h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
			pipe.Set(ctx, replyPrefix+id, text, submissionLife)
			pipe.Del(ctx, submissionPrefix+id)
		})
	}
	if err != nil {
		h.Log.Warn("could not answer a submission", "reason", err)
	}
}

// persist makes changes that are safe to repeat, together, through a short outage and the end of ctx.
func (h *harnessWorker) persist(ctx context.Context, change func(context.Context, redis.Pipeliner)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryTime)
	defer cancel()
	return redisconn.Retry(ctx, func() error {
		pipe := h.rdb.TxPipeline()
		change(ctx, pipe)
		_, err := pipe.Exec(ctx)
		return err
	})
}

// holding runs work while nobody else may write the named bundle.
func (h *harnessWorker) holding(ctx context.Context, name string, work func(context.Context) error) error {
	_, location := h.shelf.store(name)
	return h.withLease(ctx, location, func(ctx context.Context) error {
		unlock, err := h.shelf.lock(name)
		if err != nil {
			return err
		}
		return errors.Join(work(ctx), unlock())
	})
}

// adopt goes on with a due batch that nobody is running, unless somebody meant it to stop.
func (h *harnessWorker) adopt(ctx context.Context, name, tuned string) error {
	t := tuning{Triage: foundTriage}
	if json.Unmarshal([]byte(tuned), &t) != nil {
		t = tuning{Triage: foundTriage}
	}
	store, location := h.shelf.store(name)
	drop := func() error { return h.rdb.HDel(ctx, h.due, name).Err() }
	err := h.holding(ctx, name, func(ctx context.Context) error {
		// Its last holder may have finished with it during the wait for the lease.
		if due, err := h.rdb.HExists(ctx, h.due, name).Result(); !due {
			return err
		}
		batch, err := pool.Resume(ctx, store, h.Key)
		if err != nil {
			return err
		}
		if cause := batch.Bundle().Paused; cause == grade.CauseCancelled || cause == grade.CauseBudget {
			h.Log.Info("left a paused batch alone", "batch", batch.Bundle().Batch, "bundle", location, "cause", cause)
			return errors.Join(batch.Close(), drop())
		}
		return h.run(ctx, name, batch, t, func(record.BatchID) {})
	})
	if !unusable(err) && !errors.Is(err, ErrRefused) {
		return err
	}
	if !errors.Is(err, bundle.ErrSealed) {
		h.Log.Warn("passed over a bundle", "bundle", location, "reason", err)
	}
	return drop()
}

// run runs a batch and closes it. It calls begun once the batch is sure to be finished by somebody.
func (h *harnessWorker) run(ctx context.Context, name string, batch *pool.Batch, t tuning, begun func(record.BatchID)) error {
	b := batch.Bundle()
	_, location := h.shelf.store(name)
	log := h.Log.With("batch", b.Batch)
	queue, err := h.queue.Join(ctx, b.Batch, b.Plan.Name, location)
	if err != nil {
		return errors.Join(err, batch.Close())
	}
	tuned, err := json.Marshal(t)
	if err == nil {
		err = h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) { pipe.HSet(ctx, h.due, name, tuned) })
	}
	if err != nil {
		return errors.Join(err, batch.Close(), queue.Close())
	}
	begun(b.Batch)
	log.Info("running a batch", "bundle", location, "trials", b.Plan.Trials(), "resumed", batch.Resumed())

	h.running.Inc()
	defer h.running.Dec()
	end := ending{Batch: b.Batch, Name: b.Plan.Name, Location: location}
	err = batch.Run(ctx, queue, pool.Options{
		Wait: max(t.Wait, h.Wait), Triage: t.Triage,
		Notice: func(text string) { log.Info(text) }, Progress: func(p pool.Progress) { end.Progress = p },
	})
	outcome, due := outcomeOf(ctx, b, err)
	h.stopped.WithLabelValues(outcome).Inc()
	if end.State, end.At = outcome, time.Now(); err != nil && ctx.Err() == nil {
		end.State += ": " + err.Error()
	}
	log.Info("a batch has stopped", "bundle", location, "state", end.State)
	if errors.Is(err, bundle.ErrConflict) {
		// The batch's state is for the other harness to tell.
		return errors.Join(err, queue.Close())
	}
	if noteErr := errors.Join(h.note(ctx, name, end, due), queue.Close()); noteErr != nil {
		log.Warn("Redis could not be told that the batch has stopped", "reason", noteErr)
	}
	if due {
		return err
	}
	return nil
}

// outcomeOf says how a run ended, and whether the batch is to be taken up again without being asked.
func outcomeOf(ctx context.Context, b *bundle.Bundle, err error) (outcome string, due bool) {
	_, paused := errors.AsType[*pool.PausedError](err)
	switch {
	case err == nil && b.Stopped:
		return "stopped by a control", false
	case err == nil:
		return "sealed", false
	case ctx.Err() != nil:
		return "handed over", true
	case paused:
		return "paused", false
	}
	return "failed", passing(err)
}

func (h *harnessWorker) note(ctx context.Context, name string, end ending, due bool) error {
	text, err := json.Marshal(end)
	if err != nil {
		return err
	}
	return h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.Set(ctx, endingPrefix+string(end.Batch), text, endingLife)
		if !due {
			pipe.HDel(ctx, h.due, name)
		}
	})
}
