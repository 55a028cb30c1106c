package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/providers"
)

// ServeOptions tune a room's worker.
type ServeOptions struct {
	Log *slog.Logger
	// MetricsAddr is where to serve /metrics and /healthz, if anywhere.
	MetricsAddr string
	// Drain is how long running tasks may go on once the context has ended.
	Drain time.Duration
}

// Serve serves the worker's room until ctx ends, and then drains.
func (c *Client) Serve(ctx context.Context, worker *pool.Worker, options ServeOptions) error {
	offer := worker.Offer()
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler)).With("room", offer.Room.Name)
	log.Info("the room passed its smoke test", "worker", offer.Workers[0], "provider", offer.Room.Provider,
		"isolation", offer.Room.Isolation, "redis", c.address)
	if key := offer.Room.Key; key != nil {
		log.Info("countersigning", "key", key.ID().Short())
	}
	m := newMonitor(prometheus.Labels{"room": offer.Room.Name})
	m.NewGauge(prometheus.GaugeOpts{Name: "fanseal_slots", Help: "Tasks that the worker takes at once."}).Set(float64(offer.Slots))
	metered := &meteredWorker{
		Worker: worker, log: log,
		running: m.NewGauge(prometheus.GaugeOpts{Name: "fanseal_tasks_running", Help: "Tasks that are claimed and not finished."}),
		runs:    m.NewCounterVec(prometheus.CounterOpts{Name: "fanseal_runs_total", Help: "Answered runs, by how the program ended."}, []string{"ending"}),
		faults:  m.NewCounterVec(prometheus.CounterOpts{Name: "fanseal_faults_total", Help: "Runs that the room did not answer."}, []string{"kind"}),
		billed:  m.NewCounter(prometheus.CounterOpts{Name: "fanseal_billed_seconds_total", Help: "Paid sandbox time."}),
		seconds: m.NewHistogram(prometheus.HistogramOpts{
			Name: "fanseal_run_seconds", Help: "How long answered runs took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 11),
		}),
	}
	return m.serveWhile(options.MetricsAddr, log, func() error {
		err := c.queue.Serve(ctx, metered, redisqueue.ServeOptions{Drain: options.Drain, Log: log, OnBeat: m.onBeat})
		if errors.Is(err, redisqueue.ErrOtherRoom) {
			return refusalError{err}
		}
		if err == nil {
			log.Info("stopped")
		}
		return err
	})
}

// A meteredWorker counts and logs what a worker reports.
type meteredWorker struct {
	*pool.Worker
	log          *slog.Logger
	running      prometheus.Gauge
	runs, faults *prometheus.CounterVec
	billed       prometheus.Counter
	seconds      prometheus.Histogram
	unsigned     sync.Once
}

func (w *meteredWorker) Handle(ctx context.Context, d pool.Delivery) error {
	if w.Offer().Room.Key != nil && d.Task().Place == nil {
		w.unsigned.Do(func() {
			w.log.Warn("some runs go without a countersignature: their harness is of the first release, or their bundle of format 1")
		})
	}
	metered := &meteredDelivery{Delivery: d, worker: w}
	defer func() {
		if metered.claimed {
			w.running.Dec()
		}
	}()
	return w.Worker.Handle(ctx, metered)
}

type meteredDelivery struct {
	pool.Delivery
	worker  *meteredWorker
	claimed bool
}

func (d *meteredDelivery) Claim(ctx context.Context) (_ bool, err error) {
	if d.claimed, err = d.Delivery.Claim(ctx); d.claimed {
		d.worker.running.Inc()
	}
	return d.claimed, err
}

func (d *meteredDelivery) Report(ctx context.Context, report *pool.Report) error {
	if err := d.Delivery.Report(ctx, report); err != nil {
		return err
	}
	w := d.worker
	w.billed.Add(float64(max(report.BilledMS, 0)) / 1000)
	if f := report.Failure; f != nil {
		w.faults.WithLabelValues(string(f.Kind)).Inc()
		if f.Kind != providers.Cancelled && f.Kind != providers.Busy {
			w.log.Warn("the room gave no answer", "task", report.Task, "kind", f.Kind, "room_down", f.RoomDown, "reason", f.Message)
		}
		return nil
	}
	w.runs.WithLabelValues(string(report.Ending)).Inc()
	w.seconds.Observe(report.Record.Duration().Seconds())
	return nil
}
