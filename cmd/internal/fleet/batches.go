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
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

// finalStatusTTL is how long the status remembers a detached batch.
const finalStatusTTL = 7 * 24 * time.Hour

// runOptions are the settings of a submission that its bundle does not hold.
type runOptions struct {
	Triage int           `json:"triage"`
	Wait   time.Duration `json:"wait"`
}

// temporary reports whether a store's error may clear by itself.
func temporary(err error) bool {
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
		if err == nil && submission.AskFormat {
			err = h.tellFormat(ctx, submission.Name, answer)
		} else if err == nil {
			err = h.openAndRun(ctx, id, submission, answer)
		}
		// A worker that is stopping leaves the submission to another.
		if ctx.Err() == nil {
			answer(Accepted{}, err)
		}
		return nil
	})
}

// tellFormat answers with a bundle's format. Any lasting problem with the bundle is left for the submission that follows.
func (h *harnessWorker) tellFormat(ctx context.Context, name string, answer func(Accepted, error)) error {
	store, _ := h.bundles.store(name)
	format, err := bundle.InStore(store).Format(ctx)
	if temporary(err) {
		return err
	}
	answer(Accepted{Format: format}, nil)
	return nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// openAndRun opens a submission's bundle, accepts it and runs it.
func (h *harnessWorker) openAndRun(ctx context.Context, id string, s *Submission, answer func(Accepted, error)) error {
	// The ID and the name follow from the submission's ID, so one that is received twice makes one batch.
	digest := record.Sum([]byte(id))
	batch, name := record.BatchID(hex.EncodeToString(digest[:8])), s.Name
	if name == "" {
		name = strings.Trim(unsafeInName.ReplaceAllString(fmt.Sprintf("%.40s %s", strings.ToLower(s.Plan.Name), batch), "-"), "-")
	}
	store, location := h.bundles.store(name)
	accept := func(batch record.BatchID) {
		answer(Accepted{Batch: batch, Location: location, KeyID: h.Key.Public().ID()}, nil)
	}
	err := h.withBundle(ctx, name, func(ctx context.Context) error {
		opened, err := pool.Open(ctx, store, h.Key, batch, s.Plan, s.Terms)
		if err != nil {
			return err
		}
		// Running it would say so too, but only after the submission was accepted.
		if opened.Bundle().PlanStamp != nil && h.Timestamp == nil {
			return errors.Join(refuse("%s: its plan has a timestamp, so its seal needs one too; give -timestamp URL to worker -harness", location), opened.Close())
		}
		return h.run(ctx, name, opened, runOptions{Triage: s.Triage, Wait: s.Wait}, accept)
	})
	switch {
	case s.Name == "" && (errors.Is(err, redisconn.ErrHeld) || errors.Is(err, bundle.ErrSealed)) && ctx.Err() == nil:
		accept(batch)
		return nil
	case errors.Is(err, redisconn.ErrHeld), errors.Is(err, bundle.ErrConflict):
		return refuse("%s: its batch is running already; enqueue -status shows it", location)
	case unusable(err):
		return refuse("%s: %w; name a new -bundle", location, err)
	}
	return err
}

// unusable reports whether an error is about the bundle itself, so that trying again is no use.
func unusable(err error) bool {
	_, damaged := errors.AsType[*bundle.DamageError](err)
	return damaged || errors.Is(err, bundle.ErrSealed) || errors.Is(err, bundle.ErrOtherKey) ||
		errors.Is(err, pool.ErrOtherPlan) || errors.Is(err, bundle.ErrNewerFormat) || errors.Is(err, bundle.ErrNotFound)
}

func (h *harnessWorker) reply(ctx context.Context, id string, accepted Accepted, failure error) {
	answer := reply{Accepted: accepted}
	if failure != nil {
		answer.Error, answer.Refused = failure.Error(), errors.Is(failure, ErrRefused)
		answer.StoreAway = errors.Is(failure, bundle.ErrUnavailable)
		h.Log.Warn("turned a submission down", "reason", failure)
	}
	err := h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.Set(ctx, replyPrefix+id, redisconn.JSON{Value: answer}, submissionTTL)
		pipe.Del(ctx, submissionPrefix+id)
	})
	if err != nil {
		h.Log.Warn("could not answer a submission", "reason", err)
	}
}

// persist makes changes in one transaction, even if ctx has ended.
// They must be safe to repeat, since it retries through a short outage.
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

// resume continues an unfinished batch that nobody is running, unless it was cancelled or ran out of budget.
func (h *harnessWorker) resume(ctx context.Context, name, encoded string) error {
	var options runOptions
	if json.Unmarshal([]byte(encoded), &options) != nil {
		options = runOptions{Triage: cli.DefaultTriage} // only its bundle was found
	}
	store, location := h.bundles.store(name)
	drop := func() error { return h.rdb.HDel(ctx, h.due, name).Err() }
	err := h.withBundle(ctx, name, func(ctx context.Context) error {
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
		return h.run(ctx, name, batch, options, func(record.BatchID) {})
	})
	if !unusable(err) && !errors.Is(err, ErrRefused) {
		return err
	}
	if !errors.Is(err, bundle.ErrSealed) {
		h.Log.Warn("passed over a bundle", "bundle", location, "reason", err)
	}
	return drop()
}

// run runs a batch and closes it. It calls begun once Redis lists the batch as due, so that another worker would take it over.
func (h *harnessWorker) run(ctx context.Context, name string, batch *pool.Batch, options runOptions, begun func(record.BatchID)) error {
	b := batch.Bundle()
	_, location := h.bundles.store(name)
	log := h.Log.With("batch", b.Batch)
	queue, err := h.queue.Join(ctx, b.Batch, b.Plan.Name, location)
	if err != nil {
		return errors.Join(err, batch.Close())
	}
	err = h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.HSet(ctx, h.due, name, redisconn.JSON{Value: options})
	})
	if err != nil {
		return errors.Join(err, batch.Close(), queue.Close())
	}
	begun(b.Batch)
	log.Info("running a batch", "bundle", location, "trials", b.Plan.Trials(), "resumed", batch.Resumed())

	h.running.Inc()
	defer h.running.Dec()
	end := finalStatus{Batch: b.Batch, Name: b.Plan.Name, Location: location}
	err = batch.Run(ctx, queue, pool.Options{
		Wait: max(options.Wait, h.Wait), Triage: options.Triage, Timestamp: h.Timestamp,
		Notice: func(text string) { log.Info(text) }, Progress: func(p pool.Progress) { end.Progress = p },
	})
	outcome, due := outcomeOf(ctx, b, err)
	h.stopped.WithLabelValues(outcome).Inc()
	if end.State, end.At = outcome, time.Now(); err != nil && ctx.Err() == nil {
		end.State += ": " + err.Error()
	}
	log.Info("a batch has stopped", "bundle", location, "state", end.State)
	if errors.Is(err, bundle.ErrConflict) {
		// The other harness will record how the batch ends.
		return errors.Join(err, queue.Close())
	}
	saveErr := h.persist(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.Set(ctx, finalStatusPrefix+string(end.Batch), redisconn.JSON{Value: end}, finalStatusTTL)
		if !due {
			pipe.HDel(ctx, h.due, name)
		}
	})
	if saveErr = errors.Join(saveErr, queue.Close()); saveErr != nil {
		log.Warn("Redis could not be told that the batch has stopped", "reason", saveErr)
	}
	if due {
		return err
	}
	return nil
}

// outcomeOf says how a run ended, and whether the batch should be resumed automatically.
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
	return "failed", temporary(err)
}
