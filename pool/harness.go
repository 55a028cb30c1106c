package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	tickInterval = 100 * time.Millisecond
	pollInterval = 250 * time.Millisecond
	// stopTimeout is how long a stopping harness waits for reports on its running tasks.
	// Paid ones get longer, since a task with no report is charged its whole reservation.
	stopTimeout     = 3 * time.Second
	paidStopTimeout = 20 * time.Second
)

// A harness is one execution of a batch. One goroutine owns all of it; the
// goroutines that talk to the queue hand it events.
type harness struct {
	*Batch
	plan    *plan.Plan
	tally   *grade.Tally
	queue   Queue
	options Options

	fleet fleetView
	backlog
	study
	carrier
	// tasks are the unfinished assignments. lost are those given up on, which may still get a late answer.
	tasks, lost map[TaskID]*assignment
	// unsent are the tasks that are placed but not yet queued.
	unsent []*assignment

	events chan event
	// outgoing holds the calls that send, withdraw and cancel, which are made in order.
	outgoing *fifo[queueCall]
	progress atomic.Pointer[Progress]

	// warnedRooms have reported on another room's task. The operator is told once for each.
	warnedRooms map[string]bool

	checks map[checkKey]*check

	// wantsNode is set if some candidate or control does.
	wantsNode bool

	stopping bool
	// lastFault is the latest room fault, for the message of a pause.
	lastFault string
	// waiting says what blocks the batch, and blockedSince when its timeout began to run.
	waiting      string
	blockedSince time.Time
}

// A queueCall may block, so it runs on another goroutine. The event, if any, handles its result.
type queueCall func(context.Context) (event, error)

// An event runs on the harness's goroutine. Its error ends the execution.
type event func() error

func newHarness(b *Batch, queue Queue, options Options) *harness {
	h := &harness{
		Batch: b, plan: b.writer.Plan, tally: b.writer.Tally, queue: queue, options: options, wantsNode: guest.WantsNode(b.writer.Plan),
		tasks: map[TaskID]*assignment{}, lost: map[TaskID]*assignment{}, warnedRooms: map[string]bool{},
		events: make(chan event, 8), outgoing: newFIFO[queueCall](),
	}
	h.fleet = fleetView{rooms: map[string]*room{}, satOut: map[string]string{}}
	h.backlog = backlog{open: map[int]*openTrial{}, triaged: b.writer.Triaged}
	h.next, h.end = h.plan.ControlTrials()
	if h.asks = options.Asks; options.Reuse != nil {
		h.matcher = options.Reuse.matcher(h.plan)
	}
	h.publish()
	return h
}

func (h *harness) notice(format string, args ...any) {
	if h.options.Notice != nil {
		h.options.Notice(fmt.Sprintf(format, args...))
	}
}

func (h *harness) publish() {
	progress := Progress{Counts: h.tally.Counts(), Runs: h.writer.Runs, CostUSD: h.writer.CostUSD(), Waiting: h.waiting, Round: max(h.plan.Rounds()-1, 0)}
	h.progress.Store(&progress)
	if h.options.Progress != nil {
		h.options.Progress(progress)
	}
}

// run returns nil once the seal has been handed to the writer.
func (h *harness) run(ctx context.Context) error {
	// The queue's goroutines outlive ctx: a cancelled batch still hears from its workers.
	queueCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	for _, call := range []queueCall{h.poller(), h.receive, h.send} {
		callers.Go(func() { h.keepCalling(queueCtx, call) })
	}

	if err := h.stampPlan(ctx); err != nil {
		return err
	}
	err := h.loop(ctx)
	paused, isPause := errors.AsType[*PausedError](err)
	if err != nil && !isPause {
		return err
	}
	if err := h.stop(); err != nil {
		return err
	}
	defer h.publish()
	if !isPause || h.sealable() {
		return h.seal(ctx)
	}
	if !errors.Is(context.Cause(ctx), ErrHandOver) {
		if err := h.writer.Pause(paused.Cause); err != nil {
			return err
		}
	}
	return paused
}

// loop returns nil when the batch can be sealed, and a *PausedError when it must stop short.
func (h *harness) loop(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for awake := time.Now(); ; {
		h.startCarrying()
		err := h.place()
		if rounds := h.plan.Rounds(); err == nil && h.exhausted() {
			var done bool
			if done, err = h.nextRound(); done {
				return nil
			} else if h.plan.Rounds() > rounds {
				continue
			}
		}
		if err != nil {
			return err
		}
		var asks <-chan Ask
		if h.awaitsAsk() {
			asks = h.asks
		}
		select {
		case ask, more := <-asks:
			if more {
				h.onAsk(ask)
			} else {
				h.asks = nil
			}
		case handle := <-h.events:
			for err = handle(); err == nil && len(h.events) > 0; {
				err = (<-h.events)()
			}
		case <-h.writer.Progress():
			err = storeError(h.writer.Status().Err)
		case <-ticker.C:
			now := time.Now()
			if pause := now.Sub(awake); pause > reportDelay {
				h.makeUpFor(pause)
			}
			awake = now
			if err = h.expire(now); err == nil {
				err = h.checkBlocked(now)
			}
			h.publish()
		case <-ctx.Done():
			err = &PausedError{Cause: grade.CauseCancelled, Detail: "the batch was interrupted"}
		}
		if err != nil {
			return err
		}
	}
}

// stop withdraws the tasks that have not started, cancels the others and stores how they ended.
func (h *harness) stop() error {
	h.stopping = true
	for _, a := range h.unsent {
		if err := h.takeBack(a); err != nil {
			return err
		}
	}
	h.unsent = nil
	if len(h.tasks) == 0 {
		return nil
	}
	h.withdraw(everyTask)
	h.outgoing.push(func(ctx context.Context) (event, error) { return nil, h.queue.Cancel(ctx) })
	timeout := stopTimeout
	for _, a := range h.tasks {
		if a.reservation != 0 {
			timeout = paidStopTimeout
		}
	}
	for deadline := time.After(timeout); len(h.tasks) > 0; {
		select {
		case handle := <-h.events:
			if err := handle(); err != nil {
				return err
			}
		case <-deadline:
			return h.loseAll(record.StatusCancelled, "the batch stopped before the worker answered", everyTask)
		}
	}
	return nil
}

// keepCalling repeats a call and passes on its events, until ctx ends or the queue fails.
func (h *harness) keepCalling(ctx context.Context, call queueCall) {
	for ctx.Err() == nil {
		handle, err := call(ctx)
		if err != nil {
			handle = func() error { return h.pause(grade.CauseRoomFault, "the queue failed: "+err.Error()) }
		}
		if handle != nil {
			select {
			case h.events <- handle:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return
		}
	}
}

// pause returns the error that ends the loop, or nil if the harness is already stopping.
func (h *harness) pause(cause grade.Cause, detail string) error {
	if h.stopping {
		return nil
	}
	return &PausedError{Cause: cause, Detail: detail}
}

func (h *harness) poller() queueCall {
	var due time.Time
	return func(ctx context.Context) (event, error) {
		if !retry.Sleep(ctx, time.Until(due)) {
			return nil, ctx.Err()
		}
		fleet, outage := h.queue.Poll(ctx, *h.progress.Load())
		due = time.Now().Add(pollInterval)
		return func() error { return h.onFleet(fleet, outage) }, nil
	}
}

func (h *harness) receive(ctx context.Context) (event, error) {
	reports, err := h.queue.Receive(ctx)
	return func() error {
		for _, report := range reports {
			if err := h.onReport(report); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (h *harness) send(ctx context.Context) (event, error) {
	if next := h.outgoing.pop(ctx, 1); next != nil {
		return next[0](ctx)
	}
	return nil, ctx.Err()
}
