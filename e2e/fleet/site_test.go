//go:build unix

// Package fleet_test runs the real commands against a real Redis and a real SeaweedFS.
package fleet_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hibiken/asynq"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

var seed = flag.Uint64("seed", 1, "picks the moment of each fault")

var cartpole = clitest.Example("fanout-cartpole", "sweep.yaml")

// A site is one user's fleet. At the test's end nothing that was printed may hold a secret.
type site struct {
	*clitest.User
	redis *testbed.Redis
	s3    *testbed.S3
	// url is how enqueue reaches Redis, and bundle where it writes.
	url, bundle string
	started     []*clitest.Process
	// workers hold neither the bucket's credentials nor the key.
	workers *clitest.User
}

func newSite(tb testing.TB) *site {
	tb.Helper()
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	s := &site{User: clitest.NewUser(tb), workers: clitest.NewUser(tb), redis: testbed.NewRedis(tb)}
	s.url, s.bundle = s.redis.URL(), s.Path("bundle")
	tb.Cleanup(func() {
		for _, process := range s.started {
			if s.wantNoSecret(process.Output()); tb.Failed() {
				tb.Logf("process %d:\n%.3000s", process.Pid, process.Output())
			}
		}
	})
	return s
}

// newBucketSite is a site whose bundle is in S3.
func newBucketSite(tb testing.TB) *site {
	tb.Helper()
	s := newSite(tb)
	s.s3 = testbed.NewS3(tb)
	s.Env, s.bundle = append(s.Env, s.s3.Env(testbed.S3Writer)...), s.s3.URL+"/bundle"
	return s
}

func (s *site) must(err error) {
	s.TB.Helper()
	if err != nil {
		s.TB.Fatal(err)
	}
}

func (s *site) wantNoSecret(text string) {
	s.TB.Helper()
	if strings.Contains(text, s.redis.Password) || s.s3 != nil && strings.Contains(text, s.s3.Secret) {
		s.TB.Errorf("a secret shows in %.2000s", text)
	}
}

// keep has the process's output checked for secrets, and shown if the test fails.
func (s *site) keep(process *clitest.Process) *clitest.Process {
	s.started = append(s.started, process)
	return process
}

// enqueue starts enqueue on the fleet.
func (s *site) enqueue(args ...string) *clitest.Process {
	s.TB.Helper()
	return s.keep(s.Start("enqueue", append([]string{"-redis", s.url}, args...)...))
}

func (s *site) startCartpole() *clitest.Process {
	s.TB.Helper()
	return s.enqueue(cartpole, "-bundle", s.bundle, "-wait", "5m")
}

// roomURL is that of a Redis user with the rules that worker -acl prints.
func (s *site) roomURL(room string) string {
	s.TB.Helper()
	return s.redis.User(room, strings.TrimSpace(s.Run("worker", "-acl", "-room", room).Want(0).Stdout))
}

func (s *site) startWorker(url, room string, args ...string) *clitest.Process {
	s.TB.Helper()
	return s.keep(s.workers.Start("worker", append([]string{"-redis", url, "-room", room, "-concurrency", "1"}, args...)...))
}

// serve starts a worker with one slot for each room, under its ACL.
func (s *site) serve(rooms ...string) {
	s.TB.Helper()
	var workers []*clitest.Process
	for _, room := range rooms {
		workers = append(workers, s.startWorker(s.roomURL(room), room))
	}
	for _, worker := range workers {
		worker.Await("msg=serving room=")
	}
}

func (s *site) until(what string, holds func() bool) {
	s.TB.Helper()
	clitest.Eventually(s.TB, what, holds)
}

// queue is asynq's view of a room's queue. It is empty until a task has been sent.
func (s *site) queue(room string) *asynq.QueueInfo {
	s.TB.Helper()
	inspector, name := asynq.NewInspectorFromRedisClient(s.redis.Client), "fanseal:"+room
	names, err := inspector.Queues()
	if s.must(err); !slices.Contains(names, name) {
		return &asynq.QueueInfo{}
	}
	info, err := inspector.GetQueueInfo(name)
	s.must(err)
	return info
}

// processed counts the deliveries that a room has finished with.
func (s *site) processed(room string) int { return s.queue(room).ProcessedTotal }

// awaitStored waits until report finds agreed trials in the unsealed bundle.
func (s *site) awaitStored() {
	s.TB.Helper()
	s.until("some trials are stored", func() bool {
		report := s.Report(s.bundle)
		if report.Sealed {
			s.TB.Fatal("the batch ended before its fault")
		}
		return report.Totals.Agreed > 0
	})
}

// wantCartpole checks for a sealed, verified bundle with the published cells, and each trial once on two rooms.
func (s *site) wantCartpole() clitest.Report {
	s.TB.Helper()
	report := s.WantCartpole(s.bundle)
	for i, trial := range s.Trials(s.bundle) {
		var rooms []string
		for _, run := range trial.Runs {
			rooms = append(rooms, run.Room)
		}
		if slices.Sort(rooms); trial.Trial != i || len(slices.Compact(rooms)) < 2 {
			s.TB.Fatalf("line %d is trial %d, on the rooms %v", i, trial.Trial, rooms)
		}
	}
	if err := os.Remove(s.Path("export.jsonl")); !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	s.Run("report", s.bundle, "-export", "export.jsonl").Want(0)
	s.wantNoSecret(s.Read("export.jsonl"))
	return report
}

// runs reads a folder's bundle, and checks all of it.
func (s *site) runs() (runs []*bundle.Run) {
	s.TB.Helper()
	_, err := bundle.Read(s.TB.Context(), bundle.InStore(bundle.Folder(s.bundle)), func(_ *bundle.Bundle, run *bundle.Run) { runs = append(runs, run) })
	s.must(err)
	return runs
}

func (s *site) status() string {
	s.TB.Helper()
	text := s.Run("enqueue", "-status", "-redis", s.redis.URL()).Want(0).Stdout
	s.wantNoSecret(text)
	return text
}

func (s *site) awaitStatus(text string) {
	s.TB.Helper()
	s.until("the status says "+text, func() bool { return strings.Contains(s.status(), text) })
}
