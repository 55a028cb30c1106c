package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	harnessTick = 250 * time.Millisecond
	// retryTime is the pause before something that failed is tried again.
	retryTime = 3 * time.Second
	// scanMark is a field of the due batches that no bundle can be named. Its absence means that Redis lost them.
	scanMark = ".scanned"
)

// HarnessOptions tune a harness worker.
type HarnessOptions struct {
	// Prefix is the folder or s3:// URL under which it keeps bundles.
	Prefix string
	Key    *record.PrivateKey
	Log    *slog.Logger
	// MetricsAddr is where to serve /metrics and /healthz, if anywhere.
	MetricsAddr string
	// Wait is how long a batch waits for rooms before it pauses.
	Wait time.Duration
}

// A harnessWorker runs detached batches. Those with one prefix and key stand in for each other.
type harnessWorker struct {
	*Client
	HarnessOptions
	shelf shelf
	// self is its key of presence. due maps each unfinished bundle's name to its tuning.
	self, due string

	// mustScan is set until the prefix has been searched since the start, or since Redis was lost.
	mustScan atomic.Bool
	busy     sync.Map
	chores   sync.WaitGroup
	running  prometheus.Gauge
	stopped  *prometheus.CounterVec
}

// Harness takes detached batches and runs them, until ctx ends. It then hands
// them over: another harness worker goes on with them, or this one at its next start.
func (c *Client) Harness(ctx context.Context, options HarnessOptions) error {
	bundles, err := openShelf(ctx, options.Prefix)
	if err != nil {
		return err
	}
	options.Log = orDiscard(options.Log)
	m, key := newMonitor(nil), options.Key.Public().ID()
	h := &harnessWorker{
		Client: c, HarnessOptions: options, shelf: bundles,
		self: harnessPrefix + rand.Text(), due: duePrefix + key.Short() + ":" + bundles.String(),
		running: m.NewGauge(prometheus.GaugeOpts{Name: "fanseal_batches_running", Help: "Batches that this harness worker is running."}),
		stopped: m.NewCounterVec(prometheus.CounterOpts{Name: "fanseal_batches_total", Help: "Batches that have stopped, by how."}, []string{"outcome"}),
	}
	h.mustScan.Store(true)
	return m.during(options.MetricsAddr, h.Log, func() error {
		h.Log.Info("taking detached batches", "bundles", bundles.String(), "key", key.Short(), "redis", c.address)
		return h.watch(ctx, m)
	})
}

func (h *harnessWorker) watch(ctx context.Context, m *monitor) error {
	chores, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer h.chores.Wait()
	defer stop(pool.ErrHandOver)
	defer briefly(ctx, func(ctx context.Context) error { return h.rdb.Del(ctx, h.self).Err() })
	for away, begun := false, false; ; {
		err := h.look(chores)
		switch {
		case err != nil && !begun && !redisconn.Outage(err):
			return explain(err)
		case err != nil && !away:
			h.Log.Warn("Redis cannot be reached; waiting for it", "reason", err)
		case err == nil && away:
			h.Log.Info("Redis is back")
		}
		away, begun = err != nil, begun || err == nil
		if m.onBeat(err); !redisconn.Sleep(ctx, harnessTick) {
			h.Log.Info("stopping")
			return nil
		}
	}
}

// look renews the worker's presence, and starts a chore for all that may need doing.
func (h *harnessWorker) look(chores context.Context) error {
	ctx, cancel := context.WithTimeout(chores, retryTime)
	defer cancel()
	about, err := json.Marshal(presence{Prefix: h.shelf.String(), Key: h.Key.Public().ID()})
	if err != nil {
		return err
	}
	pipe := h.rdb.Pipeline()
	pipe.Set(ctx, h.self, about, leaseLife)
	due := pipe.HGetAll(ctx, h.due)
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if _, scanned := due.Val()[scanMark]; !scanned || h.mustScan.Load() {
		h.start(chores, "scan", h.scan)
	}
	for name, tuning := range due.Val() {
		if nameForm.MatchString(name) {
			h.start(chores, "bundle "+name, func(ctx context.Context) error { return h.adopt(ctx, name, tuning) })
		}
	}
	ids, err := redisconn.Names(ctx, h.rdb, submissionPrefix, "")
	for _, id := range ids {
		h.start(chores, "submission "+id, func(ctx context.Context) error { return h.receive(ctx, id) })
	}
	return err
}

// start runs a chore unless it is running. One that fails rests before it can be started again.
func (h *harnessWorker) start(ctx context.Context, chore string, do func(context.Context) error) {
	if _, busy := h.busy.LoadOrStore(chore, true); busy {
		return
	}
	h.chores.Go(func() {
		defer h.busy.Delete(chore)
		if err := do(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, errLeased) {
			h.Log.Warn("will try again", "what", chore, "reason", err)
			redisconn.Sleep(ctx, retryTime)
		}
	})
}

// scan marks as due each bundle under the prefix that may be unfinished.
func (h *harnessWorker) scan(ctx context.Context) error {
	// The mark goes first, so that a loss in the middle of a scan is seen too.
	h.mustScan.Store(true)
	if err := h.rdb.HSet(ctx, h.due, scanMark, "").Err(); err != nil {
		return err
	}
	names, err := h.shelf.names(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !nameForm.MatchString(name) {
			continue
		}
		store, location := h.shelf.store(name)
		due, err := mayBeDue(ctx, store, h.Key.Public())
		if due {
			err = h.rdb.HSetNX(ctx, h.due, name, "").Err()
		}
		if err != nil && (due || passing(err) || ctx.Err() != nil) {
			return err
		} else if err != nil {
			h.Log.Warn("passed over a bundle", "bundle", location, "reason", err)
		}
	}
	h.mustScan.Store(false)
	return nil
}
