package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Worker serves one room. It never holds the harness's key, and is safe for concurrent use.
type Worker struct {
	id    WorkerID
	room  *serving.Room
	slots chan struct{}
	// key is the room's own, if it countersigns.
	key *record.PrivateKey
	// alone is held for writing by a task that must run by itself.
	alone   sync.RWMutex
	sources sourceCache
	large   largeFiles

	// opening is the billed time of opening the room that no batch has been told of yet.
	opening struct {
		sync.Mutex
		left time.Duration
	}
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
	w := &Worker{id: WorkerID(rand.Text()), room: room, slots: make(chan struct{}, max(config.Concurrency, 1))}
	w.opening.left = room.Opening
	return w, nil
}

// takeOpening returns up to most of the opening's time, which the caller must have billed.
func (w *Worker) takeOpening(most time.Duration) time.Duration {
	w.opening.Lock()
	defer w.opening.Unlock()
	taken := min(w.opening.left, max(most, 0))
	w.opening.left -= taken
	return taken
}

// Offer describes the worker and its room.
func (w *Worker) Offer() Offer {
	return Offer{Room: w.room.About, Slots: cap(w.slots), Workers: []WorkerID{w.id}}
}

// Close closes the room. No task may be running.
func (w *Worker) Close() error { return errors.Join(w.room.Close(), w.large.close()) }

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

	if w.key != nil && task.Place != nil {
		d = &signingDelivery{Delivery: d, worker: w}
	}
	last := w.runAndCheckRoom(ctx, d)
	last.Task, last.Done = task.ID, true
	last.markDecline(task.declineCode)
	// If the room was opened for no batch in particular, its first tasks pay for that, each within its reservation.
	last.BilledMS += w.takeOpening(w.room.About.Longest(task.Limits.Time()) - time.Duration(last.BilledMS)*time.Millisecond).Milliseconds()
	if err := d.Report(ctx, last); err == nil || ctx.Err() == nil {
		return err
	}
	// What a cancelled task cost must still reach the harness.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	return d.Report(ctx, last)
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
	if w.key != nil && !coveredByDigests(task, requests) {
		return &Report{Failure: &Failure{Kind: providers.Broken, Message: "a request's digest does not cover what it would run, so it cannot be countersigned"}}
	}
	limits := providers.Limits{MemoryBytes: task.Limits.MemoryBytes, OutputBytes: task.Limits.OutputBytes}
	if task.Workdir != "" {
		spec := providers.SessionSpec{Needs: task.Needs, Workdir: task.Workdir, Lifetime: task.Limits.Time(), Limits: limits}
		return w.runSession(ctx, d, spec, requests)
	}
	large, done, err := w.large.use(ctx, d, &task.Recipes[0])
	if err != nil {
		return &Report{Failure: &Failure{Kind: providers.Broken, Message: err.Error()}}
	}
	defer done()
	return w.reportOf(task, w.room.Do(requests[0], func() (providers.Answer, error) {
		return w.room.Run(ctx, providers.Job{
			Request: requests[0], Language: task.Needs.Language, Limits: limits, LargeFiles: large, Stdout: task.Stdout, Stderr: task.Stderr,
			Code: task.Code, Shared: task.Shared, WantsNode: task.WantsNode,
		})
	}))
}

func (w *Worker) reportOf(task *Task, call *serving.Call) *Report {
	report := &Report{
		Record: &call.Record, Result: call.Result, Ending: call.Ending, Engine: w.room.About.Engines[task.Needs.Language],
		CPUMicros: call.CPU.Microseconds(), BilledMS: call.Billed.Milliseconds(),
	}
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
		// It has a record, since a crash or a decline counts, and so is countersigned.
		call := w.room.Do(requests[0], func() (providers.Answer, error) { return providers.Answer{}, err })
		return &Report{Record: &call.Record, Failure: failureOf(err), BilledMS: w.room.Bill(providers.AsFault(err).Billed).Milliseconds()}
	}
	defer func() { last.BilledMS = session.Close().Milliseconds() }()
	for i, request := range requests {
		call, expired := session.Call(ctx, request, providers.Streams{})
		last = w.reportOf(d.Task(), call)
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
