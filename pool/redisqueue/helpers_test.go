package redisqueue

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const waitLimit = 2 * time.Minute

// A fixture is a test with a real Redis.
type fixture struct {
	*testing.T
	redis *testbed.Redis
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{t, testbed.NewRedis(t)}
}

func (b fixture) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b fixture) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (b fixture) connect(url string) *Client {
	b.Helper()
	client, err := Connect(b.Context(), url)
	b.must(err)
	b.Cleanup(func() { b.must(client.Close()) })
	return client
}

// A scripted worker claims each task and does as its test says.
type scripted struct {
	offer pool.Offer
	run   func(context.Context, pool.Delivery) error
}

func newWorker(room string, slots int, run func(context.Context, pool.Delivery) error) *scripted {
	about := record.Room{Name: room, Traits: record.Traits{Provider: "script", Isolation: record.Process}}
	return &scripted{pool.Offer{Room: about, Slots: slots, Workers: []pool.WorkerID{pool.WorkerID(rand.Text())}}, run}
}

func (s *scripted) Offer() pool.Offer { return s.offer }

func (s *scripted) Handle(ctx context.Context, d pool.Delivery) error {
	if claimed, err := d.Claim(ctx); !claimed {
		return err
	}
	return s.run(ctx, d)
}

// answer finishes a task, with the text as its output.
func answer(ctx context.Context, d pool.Delivery, text record.Bytes) error {
	result := &record.Result{Output: record.Output{Stdout: text}}
	return d.Report(context.WithoutCancel(ctx), &pool.Report{Task: d.Task().ID, Done: true, Result: result})
}

func finish(ctx context.Context, d pool.Delivery) error { return answer(ctx, d, "done") }

func untilStopped(ctx context.Context, d pool.Delivery) error {
	<-ctx.Done()
	return answer(ctx, d, "stopped")
}

// serve returns once the worker has beaten. The function that it returns drains the worker.
func (b fixture) serve(url string, worker Worker, drain time.Duration) (stop func()) {
	b.Helper()
	client, beaten, stopped := b.connect(url), make(chan struct{}), make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	first := sync.OnceFunc(func() { close(beaten) })
	go func() {
		stopped <- client.Serve(ctx, worker, ServeOptions{Drain: drain, OnBeat: func(error) { first() }})
	}()
	select {
	case <-beaten:
	case err := <-stopped:
		cancel()
		b.Fatalf("Serve: %v", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			b.Error(err)
		}
	})
	b.Cleanup(stop)
	return stop
}

// A batch is a harness's side of a test.
type batch struct {
	fixture
	*Queue
	inbox []*pool.Report
}

func (b fixture) join(url string) *batch {
	b.Helper()
	queue, err := b.connect(url).Join(b.Context(), "0123456789abcdef", "a name", "a place")
	b.must(err)
	b.Cleanup(func() { b.must(queue.Close()) })
	return &batch{fixture: b, Queue: queue}
}

var sources = plan.Sources{}

var programDigest, secretDigest = sources.Add([]byte("the program \xff")), sources.Add([]byte("the checker's answers"))

func newTask() *pool.Task {
	recipe := plan.Recipe{Template: plan.Template{Code: []plan.Part{{Source: programDigest}}}}
	return &pool.Task{ID: pool.TaskID(rand.Text()), Limits: plan.Limits{OutputBytes: 1024}, Recipes: []plan.Recipe{recipe}}
}

func (b *batch) send(room string, count int) (ids []pool.TaskID) {
	b.Helper()
	var tasks []*pool.Task
	for range count {
		task := newTask()
		tasks, ids = append(tasks, task), append(ids, task.ID)
	}
	b.must(b.Send(b.Context(), room, tasks, sources))
	return ids
}

func (b *batch) next() *pool.Report {
	b.Helper()
	if len(b.inbox) == 0 {
		ctx, cancel := context.WithTimeout(b.Context(), waitLimit)
		defer cancel()
		var err error
		b.inbox, err = b.Receive(ctx)
		b.must(err)
	}
	report := b.inbox[0]
	b.inbox = b.inbox[1:]
	return report
}

func (b *batch) wantClaim(task pool.TaskID) {
	b.Helper()
	if report := b.next(); report.Task != task || report.Claimed == "" {
		b.Fatalf("got %+v, want the claim of %s", report, task)
	}
}

func (b *batch) wantAnswer(task pool.TaskID, text record.Bytes) {
	b.Helper()
	if report := b.next(); report.Task != task || report.Result == nil || report.Result.Stdout != text {
		b.Fatalf("got %+v, want the answer %q to %s", report, text, task)
	}
}

// wantDone expects exactly a claim and an answer for each task, in order, as from a room with one slot.
func (b *batch) wantDone(tasks ...pool.TaskID) {
	b.Helper()
	for _, task := range tasks {
		b.wantClaim(task)
		b.wantAnswer(task, "done")
	}
}

func (b *batch) pollUntil(what string, holds func(pool.Fleet) bool) (fleet pool.Fleet) {
	b.Helper()
	b.eventually(what, func() bool {
		var err error
		fleet, err = b.Poll(b.Context(), pool.Progress{Runs: 7})
		return err == nil && holds(fleet)
	})
	return fleet
}

func offered(rooms ...string) func(pool.Fleet) bool {
	return func(fleet pool.Fleet) bool {
		return slices.EqualFunc(fleet.Offers, rooms, func(o pool.Offer, name string) bool { return o.Room.Name == name })
	}
}
