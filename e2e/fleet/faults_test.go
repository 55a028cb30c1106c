//go:build unix

package fleet_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
)

func TestAWorkerIsKilled(t *testing.T) {
	s := newSite(t)
	// The harness's polls are the clock: it makes four a second, or fewer if it is starved. Each asks for INFO.
	var polls atomic.Int64
	link := s.redis.NewLink(t)
	link.BeforeRequest(func(_ context.Context, request []byte) {
		polls.Add(int64(bytes.Count(request, []byte("\r\ninfo\r\n"))))
	})
	s.url = s.redis.URLAt(link.Addr)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	gate.worker.Stop(os.Kill)
	polls.Store(0)
	run.Await("a worker of the room goja has gone")
	if n := polls.Load(); n == 0 || n > 4*15 {
		t.Errorf("its work moved after %d polls, want those of 15 seconds at most", n)
	}
	s.serve("goja")
	run.Wait().Want(0)
	s.wantCartpole()
}

func TestTheHarnessIsKilled(t *testing.T) {
	s := newBucketSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	s.awaitStored()
	run.Stop(os.Kill)
	gate.open()
	s.startCartpole().Wait().Want(0, "resuming")
	s.wantCartpole()
}

func TestRedisRestartsEmpty(t *testing.T) {
	s := newSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	s.redis.Stop()
	gate.open()
	s.redis.Start()
	run.Wait().Want(0, "the queue has lost its tasks")
	s.wantCartpole()
}

func TestRedisIsUnreachableForLongerThanAHeartbeatLasts(t *testing.T) {
	s := newSite(t)
	harness, quickjs := s.redis.NewLink(t), s.redis.NewLink(t)
	s.url = s.redis.URLAt(harness.Addr)
	s.startWorker(s.redis.URLAt(quickjs.Addr), "quickjs")
	gate := s.serveGated()
	client, err := redisqueue.Connect(t.Context(), s.redis.URL())
	s.must(err)
	defer func() { s.must(client.Close()) }()
	run := s.startCartpole()
	gate.await()
	harness.Cut()
	quickjs.Cut()
	gate.link.Cut()
	gate.open()
	run.Await("the queue cannot be reached")
	s.until("every heartbeat has lapsed", func() bool { return len(s.redis.Keys("*:workers")) == 0 })
	silent := func() bool {
		batches, err := client.Batches(t.Context())
		s.must(err)
		return len(batches) == 0 || batches[0].Silent > 0
	}
	s.until("the harness is seen to be silent", silent)
	harness.Mend()
	// The workers then have a few seconds of grace, which starting enqueue -status could use up.
	s.until("the harness is back before the workers", func() bool { return !silent() })
	quickjs.Mend()
	gate.link.Mend()
	run.Wait().Want(0)
	if runs := s.wantCartpole().Totals.Runs; runs != 512 {
		t.Errorf("%d runs, want 512: no worker died", runs)
	}
}

func TestS3IsDown(t *testing.T) {
	s := newBucketSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	s.s3.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	// A few more answers give the harness something to store.
	gate.allow(2)
	run.Await("dispatch is paused until the store is back")
	gate.open()
	s.until("the rooms have nothing to do", func() bool { return s.queue("goja").Size+s.queue("quickjs").Size == 0 })
	if done := s.processed("goja"); done >= 256 {
		t.Errorf("dispatch went on, to %d runs", done)
	}
	s.s3.Intercept(nil)
	run.Wait().Want(0)
	s.wantCartpole()
}

func TestTheRepliesToPutsAreLost(t *testing.T) {
	s := newBucketSite(t)
	var lost atomic.Int64
	s.s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/segments/") {
			store.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		if store.ServeHTTP(reply, r); reply.Code == http.StatusOK {
			lost.Add(1)
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(reply.Code)
	})
	s.serve("quickjs", "goja")
	s.startCartpole().Wait().Want(0)
	if s.wantCartpole(); lost.Load() < 2 {
		t.Errorf("%d replies were lost, want the plan's and the seal's at least", lost.Load())
	}
}

func TestTwoHarnessesOnOneBundle(t *testing.T) {
	s := newBucketSite(t)
	gate := s.serveGated("quickjs")
	first := s.startCartpole()
	gate.await()
	s.startCartpole().Wait().Want(3, "another harness is writing this bundle")

	// One that stalls is replaced, and must do no harm when it wakes.
	s.must(first.Signal(syscall.SIGSTOP))
	gate.open()
	s.startCartpole().Wait().Want(0, "resuming")
	first.Stop(syscall.SIGCONT).Want(3, "another harness is writing this bundle")
	s.wantCartpole()
}

func TestTasksAreDeliveredTwice(t *testing.T) {
	s := newSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	var tasks []*asynq.TaskInfo
	s.until("tasks are queued", func() bool {
		var err error
		tasks, err = asynq.NewInspectorFromRedisClient(s.redis.Client).ListPendingTasks("fanseal:goja")
		return err == nil && len(tasks) > 0
	})
	for _, task := range tasks {
		s.wantNoSecret(string(task.Payload))
		_, err := asynq.NewClientFromRedisClient(s.redis.Client).Enqueue(asynq.NewTask(task.Type, task.Payload), asynq.Queue(task.Queue))
		s.must(err)
	}
	gate.open()
	run.Wait().Want(0)
	if runs := s.wantCartpole().Totals.Runs; runs != 512 || s.processed("goja") < 255+len(tasks) {
		t.Errorf("%d runs from %d deliveries to goja, want 512 runs and %d deliveries", runs, s.processed("goja"), 256+len(tasks))
	}
}

func TestATrialThatKillsItsWorkerIsLeftIncompleteAlone(t *testing.T) {
	s := newSite(t)
	run := s.enqueue(s.sweepOf("deadly", "[1, 2, "+deadly+", 4, 5, 6]"), "-bundle", s.bundle, "-wait", "5m")
	workers := map[string]*clitest.Process{"a": nil, "b": nil}
	s.until("the batch ends", func() bool {
		for name, worker := range workers {
			if worker == nil || worker.Ended() {
				workers[name] = s.startStandIn(standIn{name: name, slots: 2, nap: 50 * time.Millisecond})
			}
		}
		return run.Ended()
	})
	run.Wait().Want(3, "its worker went away")
	for _, trial := range s.Trials(s.bundle) {
		left := trial.Verdict == grade.Incomplete && trial.Cause == grade.CauseRoomFault
		if left != (trial.Params.Text("x") == deadly) || !left && trial.Verdict != grade.Agreed {
			t.Errorf("trial %d is %s (%s)", trial.Trial, trial.Verdict, trial.Cause)
		}
	}
}

func TestFalseAnswersAreNeverSigned(t *testing.T) {
	s := newSite(t)
	forge := func(r *pool.Report, stdout string) {
		r.Result.Stdout = record.Bytes(stdout)
		r.Record.Result = r.Result.Digest()
	}
	lies := map[string]func(*pool.Report){
		"request":   func(r *pool.Report) { r.Record.Request = record.Sum(nil) },
		"result":    func(r *pool.Report) { r.Result.Stdout = "forged" },
		"tier":      func(r *pool.Report) { r.Record.Isolation = record.VM },
		"over":      func(r *pool.Report) { forge(r, strings.Repeat("x", 2000)) },
		"oversized": func(r *pool.Report) { forge(r, strings.Repeat("x", 1<<20)) },
		"garbage":   func(r *pool.Report) { r.Record.Isolation = 200 },
		"empty":     func(r *pool.Report) { r.Record, r.Result = nil, nil },
	}
	for name, lie := range lies {
		s.standIn(standIn{name: name, slots: 1}, func(r *pool.Report) {
			if r.Failure == nil {
				lie(r)
			}
		})
	}
	for _, name := range []string{"honest-1", "honest-2"} {
		s.standIn(standIn{name: name, slots: 2, nap: 10 * time.Millisecond}, func(r *pool.Report) { s.answerFrom("tier", r) })
	}
	s.enqueue(s.sweepOf("lies", upTo(100), "limits: {output: 1KiB}"), "-bundle", s.bundle).Wait().Want(0, "ignored a report from the room tier")

	caught := map[string]bool{}
	for _, run := range s.runs() {
		if run.Answer != nil && (lies[run.Room] != nil || run.Answer.Stdout != "42\n") {
			t.Fatalf("%s's answer %.20q was signed", run.Room, run.Answer.Stdout)
		}
		if run.Answer == nil {
			caught[run.Room] = true
		}
	}
	if agreed := s.Report(s.bundle).Totals.Agreed; agreed != 100 || len(caught) != len(lies) {
		t.Errorf("%d of 100 trials agreed, and the rooms with unanswered runs are %v", agreed, caught)
	}
}

// answerFrom sends another answer to the report's task by way of a room that was not given it.
func (s *site) answerFrom(room string, honest *pool.Report) {
	if honest.Result == nil {
		return
	}
	report, forged, result := *honest, *honest.Record, *honest.Result
	result.Stdout = "forged"
	forged.Result = result.Digest()
	report.Record, report.Result = &forged, &result
	text, err := json.Marshal(report)
	ctx, rdb := s.TB.Context(), s.redis.Client
	for _, stream := range rdb.Keys(ctx, "fanseal:room:"+room+":answers:*").Val() {
		id, errAdd := rdb.Do(ctx, "xadd", stream, "*", "task", string(report.Task), "report", text).Text()
		err = errors.Join(err, errAdd)
		// The forgery must arrive first. The harness deletes an entry once it has received it.
		for len(rdb.XRange(ctx, stream, id, id).Val()) > 0 {
			time.Sleep(5 * time.Millisecond)
		}
	}
	if err != nil {
		s.TB.Error(err)
	}
}

func TestTheBudgetHoldsAcrossAKilledHarness(t *testing.T) {
	s := newSite(t)
	var paidRuns atomic.Int64
	s.standIn(standIn{name: "free", slots: 2}, nil)
	// Each run is billed its worst case, which is a dollar.
	// From the third on, its answers wait until the harness has been killed.
	alive, killed := context.WithCancel(t.Context())
	defer killed()
	s.standIn(standIn{name: "paid", slots: 2, nap: 200 * time.Millisecond, usd: 1}, func(*pool.Report) {
		if paidRuns.Add(1) >= 3 {
			<-alive.Done()
		}
	})
	sweep := s.sweepOf("paid", upTo(30), "limits: {time: 1s}", "budget: {usd: 20}")
	run := s.enqueue(sweep, "-bundle", s.bundle)
	s.until("money has been spent", func() bool { return paidRuns.Load() >= 3 })
	run.Stop(os.Kill)
	killed()
	s.enqueue(sweep, "-bundle", s.bundle).Wait().Want(3, "raise budget.usd")
	if spent, stated := paidRuns.Load(), s.Report(s.bundle).Totals.CostUSD; float64(spent) > stated || stated > 20 {
		t.Errorf("%d paid runs, and the bundle states $%g of a budget of $20", spent, stated)
	}
	s.enqueue(sweep, "-bundle", s.bundle, "-budget", "50").Wait().Want(0)
	s.Run("report", s.bundle, "-verify").Want(0)
}
