package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	harnessTick = 250 * time.Millisecond
	// retryTime is the pause after a routine fails, and the time allowed for a call to Redis.
	retryTime = 3 * time.Second
	// scanMark is stored among the due bundles, and is not a valid name for one. If it is missing, Redis has lost them.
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
	// Wait is how long a batch waits for rooms before it pauses, and the worker for its store as it starts.
	Wait time.Duration
	// Timestamp is that of [pool.Options], for every batch.
	Timestamp bundle.Stamper
}

// A harnessWorker runs detached batches. Workers with the same prefix and key take over from each other.
type harnessWorker struct {
	*Client
	HarnessOptions
	bundles *bundleRoot
	// self and due are Redis keys: its harnessInfo, and a hash from each unfinished bundle's name to its runOptions.
	self, due string

	// mustScan is set at the start and during a scan, so that a scan that fails is repeated.
	mustScan atomic.Bool
	// busy is the set of the names of the running routines.
	busy     sync.Map
	routines sync.WaitGroup
	running  prometheus.Gauge
	stopped  *prometheus.CounterVec
}

// Harness takes detached batches and runs them, until ctx ends. It then hands
// them over: another harness worker resumes them, or this one does at its next start.
func (c *Client) Harness(ctx context.Context, options HarnessOptions) error {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	bundles, err := openBundleRoot(ctx, cli.Waiter{Wait: options.Wait, Notice: func(text string) { options.Log.Warn(text) }}, options.Prefix)
	if err != nil {
		return err
	}
	m, key := newMonitor(nil), options.Key.Public().ID()
	h := &harnessWorker{
		Client: c, HarnessOptions: options, bundles: bundles,
		self: harnessPrefix + rand.Text(), due: duePrefix + key.Short() + ":" + bundles.location,
		running: m.NewGauge(prometheus.GaugeOpts{Name: "fanseal_batches_running", Help: "Batches that this harness worker is running."}),
		stopped: m.NewCounterVec(prometheus.CounterOpts{Name: "fanseal_batches_total", Help: "Batches that have stopped, by how."}, []string{"outcome"}),
	}
	h.mustScan.Store(true)
	return m.serveWhile(options.MetricsAddr, h.Log, func() error {
		h.warnOfUnlikeWorkers(ctx)
		h.Log.Info("taking detached batches", "bundles", bundles.location, "key", key.Short(), "redis", c.address)
		return h.watch(ctx, m)
	})
}

func (h *harnessWorker) info() harnessInfo {
	return harnessInfo{Prefix: h.bundles.location, Key: h.Key.Public().ID()}
}

func (h *harnessWorker) warnOfUnlikeWorkers(ctx context.Context) {
	others, _ := readAll[harnessInfo](ctx, h.rdb, harnessPrefix) // the first tick reports a failure
	if i := slices.IndexFunc(others, func(other harnessInfo) bool { return other != h.info() }); i >= 0 {
		h.Log.Warn("another harness worker has a different -key or -bundles, and either may take a batch",
			"its_bundles", others[i].Prefix, "its_key", others[i].Key.Short())
	}
}

func (h *harnessWorker) watch(ctx context.Context, m *monitor) error {
	routines, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer h.routines.Wait()
	defer stop(pool.ErrHandOver)
	defer h.forget(ctx, h.self)
	logOutage := redisconn.LogOutages(h.Log)
	for connected := false; ; {
		err := h.tick(routines)
		if err != nil && !connected && !redisconn.Outage(err) {
			return explain(err)
		}
		connected = connected || err == nil
		logOutage(err)
		if m.onBeat(err); !retry.Sleep(ctx, harnessTick) {
			h.Log.Info("stopping")
			return nil
		}
	}
}

// tick sends the worker's heartbeat, and starts a routine for each due bundle and each submission.
func (h *harnessWorker) tick(routines context.Context) error {
	ctx, cancel := context.WithTimeout(routines, retryTime)
	defer cancel()
	pipe := h.rdb.Pipeline()
	pipe.Set(ctx, h.self, redisconn.JSON{Value: h.info()}, leaseTTL)
	due := pipe.HGetAll(ctx, h.due)
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if _, scanned := due.Val()[scanMark]; !scanned || h.mustScan.Load() {
		h.start(routines, "scan", h.scan)
	}
	for name, options := range due.Val() {
		if nameForm.MatchString(name) {
			h.start(routines, "bundle "+name, func(ctx context.Context) error { return h.resume(ctx, name, options) })
		}
	}
	ids, err := redisconn.Names(ctx, h.rdb, submissionPrefix, "")
	for _, id := range ids {
		h.start(routines, "submission "+id, func(ctx context.Context) error { return h.receive(ctx, id) })
	}
	return err
}

// start runs a routine unless it is running. After a failure it waits before the routine can start again.
func (h *harnessWorker) start(ctx context.Context, routine string, do func(context.Context) error) {
	if _, busy := h.busy.LoadOrStore(routine, true); busy {
		return
	}
	h.routines.Go(func() {
		defer h.busy.Delete(routine)
		if err := do(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, redisconn.ErrHeld) {
			h.Log.Warn("will try again", "what", routine, "reason", err)
			retry.Sleep(ctx, retryTime)
		}
	})
}

// scan marks as due each bundle under the prefix that may be unfinished.
func (h *harnessWorker) scan(ctx context.Context) error {
	// The mark is set first, so that it is missing if Redis loses its data during the scan.
	h.mustScan.Store(true)
	if err := h.rdb.HSet(ctx, h.due, scanMark, "").Err(); err != nil {
		return err
	}
	names, err := h.bundles.names(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !nameForm.MatchString(name) {
			continue
		}
		store, location := h.bundles.store(name)
		due, err := mayBeDue(ctx, store, h.Key.Public())
		if due {
			err = h.rdb.HSetNX(ctx, h.due, name, "").Err()
		}
		if err != nil && (due || temporary(err) || ctx.Err() != nil) {
			return err
		} else if err != nil {
			h.Log.Warn("passed over a bundle", "bundle", location, "reason", err)
		}
	}
	h.mustScan.Store(false)
	return nil
}
