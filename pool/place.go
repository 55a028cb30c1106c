package pool

import (
	"context"
	"slices"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// An assignment is one task that has been placed in a room.
type assignment struct {
	task    *Task
	work    *work
	stage   record.Stage
	purpose record.Purpose
	room    *room
	// reservation is 0 in a room that costs nothing.
	reservation int

	sent, withdrawing bool
	worker            WorkerID
	startedMS         int64
	// deadline is when it is withdrawn or, once claimed, given up for lost.
	deadline time.Time
	// workerGone is when its worker was first missed.
	workerGone time.Time

	// calls counts its stored runs, and previous is the receipt of the latest.
	calls    int
	previous record.Receipt
}

// place fills the rooms' windows: first the missing copies that a room on
// another engine can give, then new trials, then any missing copy.
func (h *harness) place() error {
	status := h.writer.Status()
	defer h.dispatch(status.Reserved)
	if status.Backlogged || h.fleet.away() {
		return nil
	}
	var free grade.RoomSet
	now, windows := time.Now(), 0
	for _, r := range h.fleet.joined {
		window := r.window(h.fleet.lead)
		if windows += window; r.live && r.load < window && !now.Before(r.restUntil) {
			free = free.With(r.index)
		}
	}
	// The bound keeps a fast room from running far ahead of the room that must check it.
	maxOpen := 2*windows + 32
	h.overBudget = false
	for free != 0 {
		w, rooms := h.oldest(func(w want) grade.RoomSet { return h.affordable(w.stage, w.preferred&free) })
		if w == nil && len(h.open) < maxOpen && h.fleet.enough && h.roomForNewTrial(free) && h.skipFinished() {
			h.next++
			h.advance(h.workOn(h.next - 1))
			continue
		}
		if w == nil {
			w, rooms = h.oldest(func(w want) grade.RoomSet { return h.affordable(w.stage, w.allowed&free) })
		}
		if w == nil {
			break
		}
		r := h.leastLoaded(rooms)
		if err := h.assign(w, r); err != nil {
			return err
		}
		if r.load >= r.window(h.fleet.lead) {
			free &^= grade.RoomSet(0).With(r.index)
		}
	}
	if h.overBudget && len(h.tasks) == 0 {
		h.dropDearTriage()
	}
	return nil
}

// dropDearTriage gives up the triage runs that the budget will never allow, which would hold up the grading.
func (h *harness) dropDearTriage() {
	dropped := false
	for _, w := range h.open {
		if within := h.affordable(w.stage, w.rerun); within != w.rerun {
			w.rerun, dropped = within, true
			h.advance(w)
		}
	}
	h.overBudget = !dropped
}

// roomForNewTrial reports whether a new trial could start, or is worth opening
// since nothing else is going on: after a resume it may need only its checker.
func (h *harness) roomForNewTrial(free grade.RoomSet) bool {
	return h.affordable(record.StageProgram, free&h.fleet.usable[record.StageProgram]) != 0 || len(h.tasks) == 0
}

// affordable leaves out the paid rooms whose worst case would break the budget.
func (h *harness) affordable(stage record.Stage, rooms grade.RoomSet) grade.RoomSet {
	for index := range rooms.All() {
		about := &h.tally.Rooms()[index]
		if about.Paid() && h.writer.CostUSD()+about.Cost(about.Longest(h.plan.TimeLimit(stage))) > *h.terms.BudgetUSD {
			rooms &^= grade.RoomSet(0).With(index)
			h.overBudget = true
		}
	}
	return rooms
}

func (h *harness) leastLoaded(rooms grade.RoomSet) (best *room) {
	for _, r := range h.fleet.joined {
		if rooms.Has(r.index) && (best == nil || r.idlerThan(best)) {
			best = r
		}
	}
	return best
}

func (h *harness) assign(w *work, r *room) (err error) {
	task := &Task{ID: newTaskID(), Needs: h.plan.Needs(w.stage), Limits: h.plan.Limits, Alone: w.alone}
	task.Limits.TimeMS = h.plan.TimeLimit(w.stage).Milliseconds()
	for call := range h.plan.Calls(w.trial, w.stage) {
		task.Recipes = append(task.Recipes, h.plan.Recipe(w.trial, w.stage, call, w.submission))
	}
	if h.plan.IsSession(w.stage) {
		task.Workdir = h.plan.Task.Workdir
	}
	a := &assignment{task: task, work: w, stage: w.stage, purpose: record.Grading, room: r}
	if w.triage {
		a.purpose = record.Triage
	} else if w.trial >= h.plan.Trials() {
		a.purpose = record.Control
	}
	if r.about.Paid() {
		if a.reservation, err = h.writer.Reserve(w.trial, r.about.Name, a.longest()); err != nil {
			return err
		}
	}
	h.tasks[task.ID], h.unsent = a, append(h.unsent, a)
	r.load++
	r.placed++
	w.busy, w.ticket = w.busy.With(r.index), 0
	h.advance(w)
	return nil
}

// longest is how long the assignment's sandbox can live.
func (a *assignment) longest() time.Duration { return a.room.about.Longest(a.task.Limits.Time()) }

// dispatch sends the placed tasks, but for paid ones whose reservation is not yet stored.
func (h *harness) dispatch(reserved int) {
	if len(h.unsent) == 0 {
		return
	}
	now, byRoom := time.Now(), map[string][]*Task{}
	h.unsent = slices.DeleteFunc(h.unsent, func(a *assignment) bool {
		if a.reservation > reserved {
			return false
		}
		a.sent, a.startedMS = true, now.UnixMilli()
		a.renew(now)
		byRoom[a.room.about.Name] = append(byRoom[a.room.about.Name], a.task)
		return true
	})
	for name, tasks := range byRoom {
		h.outbox.put(func(ctx context.Context) (event, error) { return nil, h.queue.Send(ctx, name, tasks, h.plan.Sources) })
	}
}

// finish takes an assignment off the books and finds what its trial needs next.
func (h *harness) finish(a *assignment) {
	delete(h.tasks, a.task.ID)
	a.room.load--
	a.work.busy &^= grade.RoomSet(0).With(a.room.index)
	h.advance(a.work)
}
