package pool

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An assignment is one task that has been placed in a room.
type assignment struct {
	task    *Task
	trial   *openTrial
	stage   record.Stage
	purpose record.Purpose
	room    *room
	// submission is what a checker's task judges.
	submission *submission
	// check is set while other trials may wait for its answer.
	check *check
	// reservation numbers the money set aside for it in the bundle. It is 0 in a free room.
	reservation int

	sent, withdrawing bool
	// worker is empty until the task is claimed.
	worker    WorkerID
	startedMS int64
	// deadline is when it is withdrawn or, once claimed, counted as lost.
	deadline time.Time
	// workerGone is when its worker dropped out of the fleet.
	workerGone time.Time

	// calls counts its stored runs, and previous is the receipt of the latest.
	calls    int
	previous record.Receipt
}

// place fills each room's window with tasks. It prefers an open trial that the room
// would give a new engine, then a new trial, then any open trial.
func (h *harness) place() error {
	status := h.writer.Status()
	defer h.dispatch(status.Reserved)
	if status.Backlogged || h.fleet.unreachable() || h.mustCarry() || h.awaitsBasis() {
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
		t, rooms := h.oldest(func(e eligibleRooms) grade.RoomSet { return h.affordable(e.stage, e.preferred&free) })
		if t == nil && len(h.open) < maxOpen && h.fleet.enough && h.mayOpenTrial(free) && h.skipFinished() {
			h.next++
			h.advance(h.trialAt(h.next - 1))
			continue
		}
		if t == nil {
			t, rooms = h.oldest(func(e eligibleRooms) grade.RoomSet { return h.affordable(e.stage, e.allowed&free) })
		}
		if t == nil {
			break
		}
		r := h.leastLoaded(rooms)
		if err := h.assign(t, r); err != nil {
			return err
		}
		if r.load >= r.window(h.fleet.lead) {
			free &^= grade.RoomSet(0).With(r.index)
		}
	}
	if h.overBudget && len(h.tasks) == 0 {
		h.dropUnaffordableTriage()
	}
	return nil
}

// dropUnaffordableTriage gives up the triage runs that are over budget, so that they do not block the grading.
func (h *harness) dropUnaffordableTriage() {
	dropped := false
	for _, t := range h.open {
		if within := h.affordable(t.stage, t.rerun); within != t.rerun {
			t.rerun, dropped = within, true
			h.advance(t)
		}
	}
	h.overBudget = !dropped
}

// mayOpenTrial reports whether a free room could run a new trial's program. An idle
// harness opens a trial anyway, since after a resume it may need only its checker.
func (h *harness) mayOpenTrial(free grade.RoomSet) bool {
	return h.affordable(record.StageProgram, free&h.fleet.usable[record.StageProgram]) != 0 || len(h.tasks) == 0
}

// affordable leaves out the paid rooms whose worst case would break the budget.
func (h *harness) affordable(stage record.Stage, rooms grade.RoomSet) grade.RoomSet {
	for index := range rooms.All() {
		about := &h.tally.Rooms()[index]
		if about.Paid() && h.writer.CostUSD()+about.Cost(h.worst(about, stage)) > *h.terms.BudgetUSD {
			rooms &^= grade.RoomSet(0).With(index)
			h.overBudget = true
		}
	}
	return rooms
}

// worst is the most time that a paid room can bill for one task.
func (h *harness) worst(about *record.Room, stage record.Stage) time.Duration {
	worst := about.Longest(guest.SandboxTime(h.plan, stage))
	if r := h.fleet.rooms[about.Name]; r != nil && r.retests {
		worst += about.Longest(guest.SmokeTime)
	}
	return worst
}

func (h *harness) leastLoaded(rooms grade.RoomSet) (best *room) {
	for _, r := range h.fleet.joined {
		if rooms.Has(r.index) && (best == nil || r.idlerThan(best)) {
			best = r
		}
	}
	return best
}

func (h *harness) assign(t *openTrial, r *room) (err error) {
	purpose := record.Grading
	if t.triage {
		purpose = record.Triage
	} else if h.plan.IsControl(t.index) {
		purpose = record.Control
	}
	task := newTask(h.plan.Needs(t.stage), bundle.ConditionsOf(h.plan, &r.about, t.index, t.stage, purpose))
	task.ID, task.Alone = TaskID(rand.Text()), t.alone
	a := &assignment{task: task, trial: t, stage: t.stage, purpose: purpose, room: r}
	if t.stage == record.StageChecker {
		a.submission = t.submissions.next(h.tally.Unchecked(t.index), h.sameKey(grade.RoomSet(0).With(r.index)&^h.tally.Answered(t.index, t.stage)))
		var taken bool
		if a.check, taken, err = h.repeatCheck(t, r, a.submission); taken {
			return err
		}
		a.submission.checking++
		recipe, _ := h.plan.CheckerRecipe(t.index, a.submission.run.Answer)
		task.Recipes = []plan.Recipe{recipe}
	} else {
		for call := range h.plan.Calls(t.index, t.stage) {
			task.Recipes = append(task.Recipes, h.plan.Recipe(t.index, t.stage, call, ""))
		}
	}
	if h.plan.Task == nil && !t.triage {
		task.Code = codeOf(h.writer.Batch, h.plan, t.index, t.stage)
	}
	if r.about.Key != nil {
		task.Place = h.placeOf(a)
	}
	if r.about.Paid() {
		task.NoRetest = !r.retests
		if a.reservation, err = h.writer.Reserve(t.index, r.about.Name, h.worst(&r.about, t.stage)); err != nil {
			return err
		}
	}
	h.tasks[task.ID], h.unsent = a, append(h.unsent, a)
	r.load++
	r.placed++
	t.busy, t.turn = t.busy.With(r.index), 0
	h.advance(t)
	return nil
}

// dispatch sends the placed tasks. A paid one waits until its reservation is stored.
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
		a.resetDeadline(now)
		byRoom[a.room.about.Name] = append(byRoom[a.room.about.Name], a.task)
		return true
	})
	for name, tasks := range byRoom {
		h.outgoing.push(func(ctx context.Context) (event, error) { return nil, h.queue.Send(ctx, name, tasks, h.plan.Sources) })
	}
}

// finish removes an assignment and advances its trial.
func (h *harness) finish(a *assignment) {
	delete(h.tasks, a.task.ID)
	if a.submission != nil {
		a.submission.checking--
	}
	a.room.load--
	a.trial.busy &^= grade.RoomSet(0).With(a.room.index)
	if h.advance(a.trial); a.check != nil {
		h.endCheck(a)
	}
}
