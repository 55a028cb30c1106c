package pool

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Worker serves one room. It holds no key, and is safe for concurrent use.
type Worker struct {
	id    WorkerID
	room  *serving.Room
	slots chan struct{}
	// alone is held for writing by a task that must run by itself.
	alone   sync.RWMutex
	sources sourceCache

	// health is the latest smoke test: when it began, and its error.
	health struct {
		sync.Mutex
		checked time.Time
		err     error
	}
}

// OpenWorker opens a room and smoke-tests it. The error is the reason for the room to sit out.
func OpenWorker(ctx context.Context, open providers.Opener, config providers.Config) (*Worker, error) {
	room, err := serving.Open(ctx, open, config)
	if err != nil {
		return nil, err
	}
	return &Worker{id: WorkerID(rand.Text()), room: room, slots: make(chan struct{}, max(config.Concurrency, 1))}, nil
}

// Offer describes the worker and its room.
func (w *Worker) Offer() Offer {
	return Offer{Room: w.room.About, Slots: cap(w.slots), Workers: []WorkerID{w.id}}
}

// Close closes the room. No task may be running.
func (w *Worker) Close() error { return w.room.Close() }

// reportTimeout bounds the last report of a task whose context has ended.
const reportTimeout = 30 * time.Second

// Handle waits for a free slot, claims the task, runs it and reports. An error
// means that the harness could not be told, and will find out by its deadline.
func (w *Worker) Handle(ctx context.Context, d Delivery) error {
	select {
	case w.slots <- struct{}{}:
		defer func() { <-w.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	task := d.Task()
	lock := w.alone.RLocker()
	if task.Alone {
		lock = &w.alone
	}
	lock.Lock()
	defer lock.Unlock()
	if claimed, err := d.Claim(ctx); !claimed {
		return err
	}

	last := w.runAndCheckRoom(ctx, d)
	last.Task, last.Done = task.ID, true
	if err := d.Report(ctx, last); err == nil || ctx.Err() == nil {
		return err
	}
	// What a cancelled task cost must still reach the harness.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	return d.Report(ctx, last)
}

// runAndCheckRoom runs the task, with a smoke test before it if the room was down, and
// one after it if it faults. In a paid room those tests are billed to the task.
func (w *Worker) runAndCheckRoom(ctx context.Context, d Delivery) (last *Report) {
	var testing time.Duration
	defer func() { last.BilledMS += w.room.Bill(testing).Milliseconds() }()
	if w.wasDown() {
		if err := w.retest(ctx, &testing); err != nil {
			return &Report{Failure: &Failure{Kind: providers.Broken, RoomDown: true, Message: err.Error()}}
		}
	}
	last = w.run(ctx, d)
	if f := last.Failure; f != nil && !last.Expired && w.needsSmokeTest(f.Kind) && w.retest(ctx, &testing) != nil {
		f.Kind, f.RoomDown = providers.Broken, true
	}
	return last
}

// run does the task and returns its last report.
func (w *Worker) run(ctx context.Context, d Delivery) *Report {
	task := d.Task()
	if err := providers.Admit(w.room.About.Traits, task.Needs); err != nil {
		return &Report{Failure: failureOf(err)}
	}
	requests, err := w.sources.requests(ctx, d)
	if err != nil {
		return &Report{Failure: &Failure{Kind: providers.Broken, Message: err.Error()}}
	}
	limits := providers.Limits{MemoryBytes: task.Limits.MemoryBytes, OutputBytes: task.Limits.OutputBytes}
	if task.Workdir != "" {
		spec := providers.SessionSpec{Needs: task.Needs, Workdir: task.Workdir, Lifetime: task.Limits.Time(), Limits: limits}
		return w.runSession(ctx, d, spec, requests)
	}
	return reportOf(w.room.Do(requests[0], func() (providers.Answer, error) {
		return w.room.Run(ctx, providers.Job{Request: requests[0], Language: task.Needs.Language, Limits: limits})
	}))
}

func reportOf(call *serving.Call) *Report {
	report := &Report{Record: &call.Record, Result: call.Result, Ending: call.Ending, BilledMS: call.Billed.Milliseconds()}
	if call.Fault != nil {
		report.Failure = failureOf(call.Fault)
	}
	return report
}

func failureOf(err error) *Failure {
	fault := providers.AsFault(err)
	return &Failure{Kind: fault.Kind, Ran: fault.Ran, RetryAfterMS: fault.RetryAfter.Milliseconds(), Message: fault.Error()}
}

// runSession makes a session's calls and reports each but the last, which it returns.
func (w *Worker) runSession(ctx context.Context, d Delivery, spec providers.SessionSpec, requests []*record.Request) (last *Report) {
	session, err := w.room.OpenSession(ctx, spec)
	if err != nil {
		return &Report{Failure: failureOf(err), BilledMS: w.room.Bill(providers.AsFault(err).Billed).Milliseconds()}
	}
	defer func() { last.BilledMS = session.Close().Milliseconds() }()
	for i, request := range requests {
		call, expired := session.Call(ctx, request)
		last = reportOf(call)
		last.Task, last.Call, last.Expired = d.Task().ID, i, expired
		if last.Failure != nil {
			last.Failure.Ran = true
			break
		}
		if i == len(requests)-1 || i == 0 && last.Ending != record.EndOK {
			break
		}
		if err := d.Report(ctx, last); err != nil {
			return &Report{Call: i, Failure: failureOf(err)}
		}
	}
	return last
}

// needsSmokeTest reports whether a fault calls for a smoke test, to tell a broken room from
// a task that breaks rooms. In a paid room the test costs money, so only a crash gets one.
func (w *Worker) needsSmokeTest(kind providers.FaultKind) bool {
	return kind == providers.Crashed || kind == providers.Broken && !w.room.About.Paid()
}

func (w *Worker) wasDown() bool {
	w.health.Lock()
	defer w.health.Unlock()
	return w.health.err != nil
}

// retest returns the result of a smoke test that began after this call did, so that
// callers can share one. The caller that runs the test adds its duration to spent.
func (w *Worker) retest(ctx context.Context, spent *time.Duration) error {
	asked := time.Now()
	w.health.Lock()
	defer w.health.Unlock()
	if w.health.checked.Before(asked) {
		start := time.Now()
		err := providers.Smoke(ctx, w.room.Room)
		if *spent += time.Since(start); ctx.Err() != nil {
			return ctx.Err()
		}
		if w.health.checked, w.health.err = start, nil; err != nil {
			w.health.err = fmt.Errorf("the room fails its smoke test: %w", err)
		}
	}
	return w.health.err
}
