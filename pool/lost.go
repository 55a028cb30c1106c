package pool

import (
	"context"
	"slices"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
)

const (
	// deadlineSlack covers fetching sources, a smoke test and a loaded machine.
	deadlineSlack = time.Minute
	// reportDelay is how long a report may take to reach the harness.
	reportDelay = 2 * time.Second
	// maxLostTasks bounds the lost tasks that are remembered in case of a late answer.
	maxLostTasks = 4096
)

func everyTask(*assignment) bool { return true }

// resetDeadline restarts the deadline. An unclaimed task gets longer, since it may be queued behind other batches.
func (a *assignment) resetDeadline(now time.Time) {
	allowed := a.room.about.Longest(a.task.Limits.Time())
	if a.worker == "" {
		allowed *= 3
	} else if !a.room.about.Paid() {
		// A busy machine may hold a run up for far longer than its limit.
		allowed = a.room.about.Longest(guest.LongestWall(a.task.Limits.Time()))
	}
	for i := range a.task.Recipes {
		if sandbox := a.task.Recipes[i].Sandbox; sandbox != nil {
			// A room may wait for another's build to fail, and then try its own.
			allowed += 2 * time.Duration(sandbox.BuildMS) * time.Millisecond
		}
	}
	a.deadline, a.workerGone = now.Add(allowed+deadlineSlack), time.Time{}
}

// extendDeadlines makes up for an outage, during which nobody could report.
func (h *harness) extendDeadlines(now time.Time) {
	for _, a := range h.tasks {
		if !a.withdrawing || a.worker != "" {
			a.resetDeadline(now)
		}
	}
}

// makeUpFor moves every deadline by a pause of this process, in which its rooms may have been paused too.
func (h *harness) makeUpFor(pause time.Duration) {
	for _, a := range h.tasks {
		a.deadline = a.deadline.Add(pause)
	}
	if !h.blockedSince.IsZero() {
		h.blockedSince = h.blockedSince.Add(pause)
	}
}

// expire gives up on overdue tasks. It catches those that go missing while their worker is alive.
func (h *harness) expire(now time.Time) error {
	if h.fleet.unreachable() {
		return nil
	}
	overdue := func(a *assignment) bool { return a.sent && now.After(a.deadline) }
	h.withdraw(overdue)
	return h.loseAll(record.StatusLost, "no answer came by the deadline", func(a *assignment) bool {
		if overdue(a) && a.worker != "" {
			h.blame(a, costlyFault, "a task got no answer by its deadline")
		}
		return overdue(a)
	})
}

// withdraw asks for the chosen tasks back, if nobody is known to have claimed them.
func (h *harness) withdraw(chosen func(*assignment) bool) {
	byRoom := map[string][]TaskID{}
	for id, a := range h.tasks {
		if a.sent && a.worker == "" && !a.withdrawing && chosen(a) {
			a.withdrawing = true
			a.resetDeadline(time.Now())
			byRoom[a.room.about.Name] = append(byRoom[a.room.about.Name], id)
		}
	}
	for name, asked := range byRoom {
		h.outgoing.push(func(ctx context.Context) (event, error) {
			withdrawn, err := h.queue.Withdraw(ctx, name, asked)
			return func() error { return h.onWithdrawn(asked, withdrawn) }, err
		})
	}
}

func (h *harness) onWithdrawn(asked, withdrawn []TaskID) error {
	for _, id := range withdrawn {
		if a := h.tasks[id]; a != nil && a.worker == "" && a.calls == 0 {
			if err := h.takeBack(a); err != nil {
				return err
			}
		}
	}
	// The rest were either claimed, with the report on its way, or lost by the queue.
	for _, id := range asked {
		if a := h.tasks[id]; a != nil && a.worker == "" {
			a.deadline = time.Now().Add(reportDelay)
		}
	}
	return nil
}

// takeBack ends an assignment that never ran.
func (h *harness) takeBack(a *assignment) error {
	h.finish(a)
	return h.release(a, 0)
}

// release frees the money reserved for a task that stored no run, less what was billed.
func (h *harness) release(a *assignment, billedMS int64) error {
	if a.reservation == 0 {
		return nil
	}
	return h.writer.Release(a.reservation, time.Duration(billedMS)*time.Millisecond)
}

func (h *harness) onQueueLost() error {
	h.notice("the queue has lost its tasks; sending them again")
	h.withdraw(everyTask)
	return h.loseAll(record.StatusLost, "the queue was emptied", func(a *assignment) bool { return a.worker != "" })
}

// onWorkersGone moves the tasks of workers whose heartbeat has stopped. A room must keep its
// worker safe from any program, so this is never a verdict. Still, one of those trials
// may have been the cause, so each runs alone from then on, and only so many times.
func (h *harness) onWorkersGone(now time.Time) error {
	orphans := map[WorkerID][]*assignment{}
	for _, a := range h.tasks {
		switch {
		case a.worker == "" || slices.Contains(a.room.workers, a.worker):
			a.workerGone = time.Time{}
		case a.workerGone.IsZero():
			a.workerGone = now
		case now.Sub(a.workerGone) >= reportDelay:
			orphans[a.worker] = append(orphans[a.worker], a)
		}
	}
	for _, held := range orphans {
		h.notice("a worker of the room %s has gone; moving its %s", held[0].room.about.Name, plain.Count(len(held), "running task"))
		for _, a := range held {
			const note = "its worker went away"
			if a.task.Alone {
				a.trial.faults += costlyFault
			}
			a.trial.alone, a.trial.faulted, h.lastFault = true, a.trial.faulted.With(a.room.index), a.room.about.Name+": "+note
			if err := h.lose(a, record.StatusLost, note); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *harness) loseAll(status record.Status, note string, chosen func(*assignment) bool) error {
	for _, a := range h.tasks {
		if chosen(a) {
			if err := h.lose(a, status, note); err != nil {
				return err
			}
		}
	}
	return nil
}

// lose records a task that may have run but was never answered. It is charged its
// whole reservation, unless a late answer comes.
func (h *harness) lose(a *assignment, status record.Status, note string) error {
	if err := h.storeUnanswered(a, &Report{}, status, note, 0); err != nil {
		return err
	}
	if a.task.Workdir == "" && len(h.lost) < maxLostTasks {
		h.lost[a.task.ID] = a
	}
	h.finish(a)
	return nil
}
