//go:build unix

package fleet_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

// figure reads one number from Redis's INFO.
func (s *site) figure(name string) float64 {
	s.TB.Helper()
	info, err := s.redis.Client.Info(s.TB.Context()).Result()
	s.must(err)
	value, err := strconv.ParseFloat(regexp.MustCompile(name + `:([\d.]+)`).FindStringSubmatch(info)[1], 64)
	s.must(err)
	return value
}

func (s *site) redisPeakMB() float64 { return s.figure("used_memory_peak") / 1e6 }

// BenchmarkCartpole runs the sweep at ten times its size in one process, and then
// through Redis and a worker process per room, each with its default slots.
// The fleet should reach 80% of the in-process rate, with Redis under 50 MB.
func BenchmarkCartpole(b *testing.B) {
	s := newSite(b)
	for _, room := range []string{"quickjs", "goja"} {
		s.workers.Start("worker", "-redis", s.roomURL(room), "-room", room).Await("msg=serving room=")
	}
	timed := func(args ...string) time.Duration {
		start := time.Now()
		s.Run("enqueue", append([]string{cartpole, "seeds=10"}, args...)...).Want(0)
		return time.Since(start)
	}
	var alone, fleet time.Duration
	for b.Loop() {
		alone += timed()
		fleet += timed("-redis", s.url)
	}
	b.ReportMetric(float64(2560*b.N)/alone.Seconds(), "in-process-trials/s")
	b.ReportMetric(float64(2560*b.N)/fleet.Seconds(), "fleet-trials/s")
	b.ReportMetric(alone.Seconds()/fleet.Seconds(), "fleet/in-process")
	b.ReportMetric(s.redisPeakMB(), "redis-peak-MB")
}

// BenchmarkShares runs the same sweep on three equal rooms. Each should be within 20% of an equal share.
func BenchmarkShares(b *testing.B) {
	s := newSite(b)
	rooms := s.Write("rooms.yaml", "rooms: [{name: a, provider: quickjs}, {name: b, provider: quickjs}, {name: c, provider: quickjs}, {name: goja, provider: goja}]")
	for _, room := range []string{"a", "b", "c", "goja"} {
		s.startWorker(s.url, room, "-rooms", rooms).Await("msg=serving room=")
	}
	var shares []float64
	for b.Loop() {
		s.bundle = b.TempDir()
		s.enqueue(cartpole, "seeds=10", "-bundle", s.bundle).Wait().Want(0)
		for _, room := range s.Report(s.bundle).Rooms {
			if room.Name != "goja" {
				shares = append(shares, float64(room.Runs)/(2560.0/3))
			}
		}
	}
	b.ReportMetric(slices.Min(shares), "least/equal-share")
	b.ReportMetric(slices.Max(shares), "most/equal-share")
}

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkThousandSlots finds where one harness saturates. Four rooms of 250
// slots only sleep, for less and less long. The harness is alone in this
// process, so -cpuprofile shows it, and its CPU time per run gives its ceiling.
func BenchmarkThousandSlots(b *testing.B) {
	for _, c := range []struct {
		nap    time.Duration
		trials int
	}{{time.Second, 10_000}, {250 * time.Millisecond, 30_000}, {50 * time.Millisecond, 100_000}} {
		b.Run(fmt.Sprint("nap=", c.nap), func(b *testing.B) {
			s := newSite(b)
			var workers []*clitest.Process
			for _, name := range []string{"a", "b", "c", "d"} {
				workers = append(workers, s.startStandIn(standIn{name: name, slots: 250, nap: c.nap}))
				s.awaitRoom(name)
			}
			loaded, err := sweep.Load(s.sweepOf("naps", upTo(c.trials)))
			s.must(err)
			var shares []float64
			before := cpuTime(b)
			for b.Loop() {
				for _, usage := range s.runHere(loaded).Usage {
					shares = append(shares, float64(usage.Runs)/(float64(c.trials)/2))
				}
			}
			runs, harness := float64(2*c.trials*b.N), cpuTime(b)-before
			var working time.Duration
			for _, worker := range workers {
				worker.Stop(syscall.SIGKILL)
				working += worker.State.UserTime() + worker.State.SystemTime()
			}
			b.ReportMetric(runs/b.Elapsed().Seconds(), "runs/s")
			b.ReportMetric(runs*c.nap.Seconds()/1000/b.Elapsed().Seconds(), "slots-busy")
			b.ReportMetric(harness.Seconds()*1e6/runs, "harness-µs/run")
			b.ReportMetric(working.Seconds()*1e6/runs, "worker-µs/run")
			b.ReportMetric((s.figure("used_cpu_user")+s.figure("used_cpu_sys"))*1e6/runs, "redis-µs/run")
			b.ReportMetric(s.redisPeakMB(), "redis-peak-MB")
			b.ReportMetric(slices.Min(shares), "least/equal-share")
		})
	}
}

// runHere is enqueue -redis in this process.
func (s *site) runHere(loaded *sweep.Sweep) *bundle.Bundle {
	ctx := s.TB.Context()
	key, err := record.GenerateKey()
	s.must(err)
	batch, err := pool.Open(ctx, bundle.Folder(s.TB.TempDir()), key, record.NewBatchID(), loaded.Plan, bundle.Terms{})
	s.must(err)
	client, err := redisqueue.Connect(ctx, s.url)
	s.must(err)
	queue, err := client.Join(ctx, batch.Bundle().Batch, "", "")
	s.must(err)
	s.must(errors.Join(batch.Run(ctx, queue, pool.Options{Wait: time.Minute}), queue.Close(), client.Close()))
	return batch.Bundle()
}
