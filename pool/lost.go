package pool

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fanseal/fanseal/record"
)

const (
	// deadlineSlack covers fetching sources, a smoke test and a loaded machine.
	deadlineSlack = time.Minute
	// reportsInFlight is how long a report that was sent may take to be read.
	reportsInFlight = 2 * time.Second
	// maxRetired bounds how many lost tasks a late answer is still accepted for.
	maxRetired = 4096
)

// renew sets the deadline. A task in the queue may be behind other batches' work.
func (a *assignment) renew(now time.Time) {
	allowed := a.longest()
	if a.worker == "" {
		allowed *= 3
	}
	a.deadline, a.workerGone = now.Add(allowed+deadlineSlack), time.Time{}
}

// extendDeadlines makes up for an outage, during which nobody could report.
func (h *harness) extendDeadlines(now time.Time) {
	for _, a := range h.tasks {
		if !a.withdrawing || a.worker != "" {
			a.renew(now)
		}
	}
}

// expire acts on the deadlines, for tasks that are lost while their room is alive.
func (h *harness) expire(now time.Time) error {
	if h.fleet.away() {
		return nil
	}
	overdue := func(a *assignment) bool { return a.sent && now.After(a.deadline) }
	h.withdraw(overdue)
	return h.loseAll(record.StatusLost, "no answer came by the deadline", func(a *assignment) bool {
		if overdue(a) && a.worker != "" {
			h.blame(a, "a task got no answer by its deadline")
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
			a.renew(time.Now())
			byRoom[a.room.about.Name] = append(byRoom[a.room.about.Name], id)
		}
	}
	for name, asked := range byRoom {
		h.outbox.put(func(ctx context.Context) (event, error) {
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
	// The rest were claimed, and word of that is on its way, or the queue has lost them.
	for _, id := range asked {
		if a := h.tasks[id]; a != nil && a.worker == "" {
			a.deadline = time.Now().Add(reportsInFlight)
		}
	}
	return nil
}

// takeBack ends an assignment of which nothing ran.
func (h *harness) takeBack(a *assignment) error {
	h.finish(a)
	return h.release(a, 0)
}

func (h *harness) release(a *assignment, billedMS int64) error {
	if a.reservation == 0 {
		return nil
	}
	return h.writer.Release(a.reservation, time.Duration(billedMS)*time.Millisecond)
}

func (h *harness) onQueueLost() error {
	h.notice("the queue has lost its tasks; sending them again")
	h.withdraw(func(*assignment) bool { return true })
	return h.loseAll(record.StatusLost, "the queue was emptied", func(a *assignment) bool { return a.worker != "" })
}

// onWorkersGone moves the work of workers whose heartbeat has lapsed. Any trial
// that such a worker held may have killed it, so each runs by itself from now on.
// Only one that was by itself is recorded as the crash.
func (h *harness) onWorkersGone(now time.Time) error {
	orphans := map[WorkerID][]*assignment{}
	for _, a := range h.tasks {
		switch {
		case a.worker == "" || slices.Contains(a.room.workers, a.worker):
			a.workerGone = time.Time{}
		case a.workerGone.IsZero():
			a.workerGone = now
		case now.Sub(a.workerGone) >= reportsInFlight:
			orphans[a.worker] = append(orphans[a.worker], a)
		}
	}
	for _, held := range orphans {
		h.notice("a worker of the room %s has gone; moving its %d running tasks", held[0].room.about.Name, len(held))
		for _, a := range held {
			status := record.StatusLost
			if a.task.Alone || len(held) == 1 {
				status = record.StatusCrashed
			}
			a.work.alone = true
			if err := h.lose(a, status, "its worker went away"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *harness) loseAll(status record.Status, note string, chosen func(*assignment) bool) error {
	for _, a := range slices.Collect(maps.Values(h.tasks)) {
		if h.tasks[a.task.ID] != nil && chosen(a) {
			if err := h.lose(a, status, note); err != nil {
				return err
			}
		}
	}
	return nil
}

// lose records a task that may have run and gave no word. Its reservation stands
// in full, unless an answer comes after all.
func (h *harness) lose(a *assignment, status record.Status, note string) error {
	if err := h.storeUnanswered(a, &Report{}, status, note, 0); err != nil {
		return err
	}
	if a.task.Workdir == "" && len(h.retired) < maxRetired {
		h.retired[a.task.ID] = a
	}
	h.finish(a)
	return nil
}
