package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	tickInterval = 100 * time.Millisecond
	pollInterval = 250 * time.Millisecond
	// stopTime is how long a stopping harness waits to hear of its running
	// tasks. Paid ones get longer, since an unsettled reservation counts in full.
	stopTime     = 3 * time.Second
	paidStopTime = 20 * time.Second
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
	// tasks are the assignments that are out. retired are those given up for lost.
	tasks, retired map[TaskID]*assignment
	// unsent are placed, and wait for the end of the round or for their reservation.
	unsent []*assignment

	events   chan event
	outbox   *mailbox[func(context.Context) (event, error)]
	progress atomic.Pointer[Progress]

	// meddlers are the rooms that have reported on another's task, which is said once.
	meddlers map[string]bool

	stopping bool
	// lastFault and waiting explain a pause. stuckSince is when hope ran out.
	lastFault, waiting string
	stuckSince         time.Time
}

// An event runs on the harness's goroutine. Its error ends the execution.
type event func() error

func newHarness(b *Batch, queue Queue, options Options) *harness {
	h := &harness{
		Batch: b, plan: b.writer.Plan, tally: b.writer.Tally, queue: queue, options: options,
		tasks: map[TaskID]*assignment{}, retired: map[TaskID]*assignment{}, meddlers: map[string]bool{},
		events: make(chan event, 8), outbox: newMailbox[func(context.Context) (event, error)](),
	}
	h.fleet = fleetView{rooms: map[string]*room{}, excused: map[string]string{}}
	h.backlog = newBacklog(h.plan, b.writer.Triaged)
	h.publish()
	return h
}

func (h *harness) notice(format string, args ...any) {
	if h.options.Notice != nil {
		h.options.Notice(fmt.Sprintf(format, args...))
	}
}

func (h *harness) publish() {
	progress := Progress{Counts: h.tally.Counts(), Runs: h.writer.Runs, CostUSD: h.writer.CostUSD(), Waiting: h.waiting}
	h.progress.Store(&progress)
	if h.options.Progress != nil {
		h.options.Progress(progress)
	}
}

// run returns nil once the seal is queued.
func (h *harness) run(ctx context.Context) error {
	// The links outlive ctx: a cancelled batch still hears from its workers.
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	var links sync.WaitGroup
	defer links.Wait()
	defer unlink()
	for _, next := range []func(context.Context) (event, error){h.poller(), h.receive, h.send} {
		links.Go(func() { h.link(linked, next) })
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
		return h.writer.Seal()
	}
	if !errors.Is(context.Cause(ctx), ErrHandOver) {
		if err := h.writer.Pause(paused.Cause); err != nil {
			return err
		}
	}
	return paused
}

func (h *harness) sealable() bool {
	return h.tally.Counts().Incomplete+h.tally.ControlCounts().Incomplete == 0 || len(h.tally.Surprises()) > 0
}

// loop returns nil when there is no more to do, and a *PausedError when no more can be done.
func (h *harness) loop(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		if err := h.place(); err != nil {
			return err
		}
		if h.exhausted() {
			if h.sealable() {
				return nil
			}
			return &PausedError{Cause: grade.CauseRoomFault, Detail: "some trials met a room fault every time; the last: " + h.lastFault}
		}
		var err error
		select {
		case handle := <-h.events:
			for err = handle(); err == nil && len(h.events) > 0; {
				err = (<-h.events)()
			}
		case <-h.writer.Progress():
			err = storeError(h.writer.Status().Err)
		case now := <-ticker.C:
			if err = h.expire(now); err == nil {
				err = h.checkStuck(now)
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

// stop takes back what has not started, and stores the fate of what has.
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
	h.withdraw(func(*assignment) bool { return true })
	h.outbox.put(func(ctx context.Context) (event, error) { return nil, h.queue.Cancel(ctx) })
	patience := stopTime
	for _, a := range h.tasks {
		if a.reservation != 0 {
			patience = paidStopTime
		}
	}
	for deadline := time.After(patience); len(h.tasks) > 0; {
		select {
		case handle := <-h.events:
			if err := handle(); err != nil {
				return err
			}
		case <-deadline:
			return h.loseAll(record.StatusCancelled, "the batch stopped before the worker answered", func(*assignment) bool { return true })
		}
	}
	return nil
}

// link turns one kind of wait on the queue into events, until ctx ends or the queue fails.
func (h *harness) link(ctx context.Context, next func(context.Context) (event, error)) {
	for ctx.Err() == nil {
		handle, err := next(ctx)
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

// pause returns the error that ends the loop, unless it has ended.
func (h *harness) pause(cause grade.Cause, detail string) error {
	if h.stopping {
		return nil
	}
	return &PausedError{Cause: cause, Detail: detail}
}

func (h *harness) poller() func(context.Context) (event, error) {
	var due time.Time
	return func(ctx context.Context) (event, error) {
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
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
	if next := h.outbox.wait(ctx, 1); next != nil {
		return next[0](ctx)
	}
	return nil, ctx.Err()
}

// checkStuck says what the batch is waiting for, and pauses it when that has gone on too long.
func (h *harness) checkStuck(now time.Time) error {
	reason, patience := h.obstacle(now)
	if reason != h.waiting && reason != "" {
		h.notice("waiting: %s", reason)
	}
	h.waiting = reason
	if reason == "" || patience == forever {
		h.stuckSince = time.Time{}
		return nil
	}
	if h.stuckSince.IsZero() {
		h.stuckSince = now
	}
	switch {
	case patience == noUse:
		return h.pause(grade.CauseBudget, reason)
	case now.Sub(h.stuckSince) >= patience && (len(h.tasks) == 0 || h.fleet.away()):
		return h.pause(grade.CauseRoomFault, "gave up waiting: "+reason)
	}
	return nil
}

// Patience beyond the operator's own: for what passes by itself, and for what never does.
const (
	forever time.Duration = math.MaxInt64
	noUse   time.Duration = -1
)

// obstacle returns what keeps the batch from going on, if anything, and how long to put up with it.
func (h *harness) obstacle(now time.Time) (string, time.Duration) {
	if status := h.writer.Status(); status.Outage != nil {
		return "dispatch is paused until the store is back: " + status.Outage.Error(), forever
	} else if status.Backlogged || !h.fleet.known {
		return "", forever
	}
	if h.fleet.away() {
		return "the queue cannot be reached: " + h.fleet.outage.Error(), h.options.Wait
	}
	var full, failing *room
	for _, r := range h.fleet.joined {
		switch {
		case r.load > 0 && !r.failing():
			return "", forever
		case r.live && r.failing():
			failing = r
		case r.live && now.Before(r.restUntil.Add(tickInterval)):
			full = r
		}
	}
	switch {
	case full != nil:
		return fmt.Sprintf("the room %s is full: %s", full.about.Name, full.trouble), forever
	case !h.fleet.enough:
		return h.shortage(), h.options.Wait
	case failing != nil:
		return fmt.Sprintf("the room %s keeps failing: %s", failing.about.Name, failing.trouble), h.options.Wait
	case h.overBudget:
		return fmt.Sprintf("the next paid run could take the estimate of $%.4f past the budget of $%g; raise budget.usd or -budget",
			h.writer.CostUSD(), *h.terms.BudgetUSD), noUse
	}
	return "", forever
}
