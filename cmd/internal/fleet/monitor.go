package fleet

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A monitor holds a process's metrics, and serves them if it is given an address.
type monitor struct {
	promauto.Factory
	registry *prometheus.Registry
	// redisUp says whether the last heartbeat reached Redis.
	redisUp atomic.Bool
}

func newMonitor(labels prometheus.Labels) *monitor {
	m := &monitor{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Factory = promauto.With(prometheus.WrapRegistererWith(labels, m.registry))
	m.NewGaugeFunc(prometheus.GaugeOpts{Name: "fanseal_redis_up", Help: "Whether the last heartbeat reached Redis."}, func() float64 {
		if m.redisUp.Load() {
			return 1
		}
		return 0
	})
	return m
}

func (m *monitor) onBeat(err error) { m.redisUp.Store(err == nil) }

func (m *monitor) health(w http.ResponseWriter, _ *http.Request) {
	if !m.redisUp.Load() {
		http.Error(w, "not in touch with Redis", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// serveWhile serves /metrics and /healthz on the address, unless it is empty, while work runs.
func (m *monitor) serveWhile(address string, log *slog.Logger, work func() error) error {
	if address == "" {
		return work()
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return refuse("cannot serve metrics: %w; give an address such as 127.0.0.1:9464", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", m.health)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "reason", err)
		}
	})
	defer serving.Wait()
	log.Info("serving /metrics and /healthz", "address", listener.Addr().String())
	return errors.Join(work(), server.Close())
}
