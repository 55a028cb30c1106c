package pool

import (
	"fmt"
	"math"
	"time"

	"github.com/fanseal/fanseal/grade"
)

// checkBlocked tells the operator what the batch is waiting for, and pauses it once the wait times out.
func (h *harness) checkBlocked(now time.Time) error {
	reason, timeout := h.blockedBy(now)
	if reason != h.waiting && reason != "" {
		h.notice("waiting: %s", reason)
	}
	h.waiting = reason
	if reason == "" || timeout == waitForever {
		h.blockedSince = time.Time{}
		return nil
	}
	if h.blockedSince.IsZero() {
		h.blockedSince = now
	}
	switch {
	case timeout == doNotWait:
		return h.pause(grade.CauseBudget, reason)
	case now.Sub(h.blockedSince) >= timeout && (len(h.tasks) == 0 || h.fleet.unreachable()):
		return h.pause(grade.CauseRoomFault, "gave up waiting: "+reason)
	}
	return nil
}

// Timeouts other than Options.Wait: for a problem that clears by itself, and for one that never can.
const (
	waitForever time.Duration = math.MaxInt64
	doNotWait   time.Duration = -1
)

// blockedBy says what blocks the batch, if anything, and how long to wait for it to clear.
func (h *harness) blockedBy(now time.Time) (string, time.Duration) {
	if status := h.writer.Status(); status.Outage != nil {
		return "dispatch is paused until the store is back: " + status.Outage.Error(), waitForever
	} else if status.Backlogged || !h.fleet.polled || h.carrying || h.exhausted() {
		return "", waitForever
	}
	if h.fleet.unreachable() {
		return "the queue cannot be reached: " + h.fleet.outage.Error(), h.options.Wait
	}
	var full, failing *room
	for _, r := range h.fleet.joined {
		switch {
		case r.load > 0 && !r.failing():
			return "", waitForever
		case r.live && r.failing():
			failing = r
		case r.live && now.Before(r.restUntil.Add(tickInterval)):
			full = r
		}
	}
	switch {
	case full != nil:
		return fmt.Sprintf("the room %s is full: %s", full.about.Name, full.restReason), waitForever
	case !h.fleet.enough && h.tooDear != "":
		return h.tooDear, doNotWait
	case !h.fleet.enough:
		return h.shortage(), h.options.Wait
	case failing != nil:
		return fmt.Sprintf("the room %s keeps failing: %s", failing.about.Name, failing.restReason), h.options.Wait
	case h.plan.Suite != nil && len(h.open) > 0 && !h.anyPlaceable():
		return "the rooms that are here have declined some trials, and another that could try them has gone", h.options.Wait
	case h.overBudget:
		return fmt.Sprintf("the next paid run could take the estimate of $%.4f past the budget of $%g; %s",
			h.writer.CostUSD(), *h.terms.BudgetUSD, raiseBudget), doNotWait
	}
	return "", waitForever
}
