package pool

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A fleetView is what the harness knows of the rooms.
type fleetView struct {
	// polled is set once Poll has returned, and outage is its latest error.
	polled bool
	outage error
	epoch  string
	lead   time.Duration
	rooms  map[string]*room
	// joined are the rooms that have been admitted, in the order they came.
	joined []*room
	// satOut holds the reason of each room that sits out.
	satOut map[string]string
	// usable are the live rooms that qualify for each stage, and failing those that keep faulting.
	usable  map[record.Stage]grade.RoomSet
	failing grade.RoomSet
	// suspects are those that triage has lately found to differ from the others with their engine.
	suspects grade.RoomSet
	// withNode are the rooms for candidates that want node. It is empty until the batch has both.
	withNode grade.RoomSet
	// enough is set when the usable rooms can give every copy of every stage.
	enough bool
}

func (f *fleetView) unreachable() bool { return f.outage != nil }

const (
	noWorker    = "no worker serves it"
	needsBudget = "it is a paid room, and the sweep has no budget; add budget: {usd: N}"
	raiseBudget = "raise budget.usd or -budget"
)

// mayUse reports whether the batch's terms allow the room.
func (h *harness) mayUse(name string) bool {
	return len(h.terms.Rooms) == 0 || slices.Contains(h.terms.Rooms, name)
}

// onFleet handles the result of one Poll.
func (h *harness) onFleet(fleet Fleet, outage error) error {
	now := time.Now()
	if h.fleet.unreachable() && outage == nil {
		h.extendDeadlines(now)
	}
	if h.fleet.polled, h.fleet.outage = true, outage; h.fleet.unreachable() || h.stopping {
		return nil
	}
	if fleet.Cancelled {
		return h.pause(grade.CauseCancelled, "the batch was cancelled")
	}
	if h.fleet.epoch != "" && fleet.Epoch != h.fleet.epoch {
		if err := h.onQueueLost(); err != nil {
			return err
		}
	}
	h.fleet.epoch, h.fleet.lead = fleet.Epoch, fleet.Lead

	for name, r := range h.fleet.rooms {
		if !slices.ContainsFunc(fleet.Offers, func(o Offer) bool { return o.Room.Name == name }) {
			h.setWorkers(r, Offer{})
		}
	}
	for _, offer := range fleet.Offers {
		if err := h.onOffer(offer); err != nil {
			return err
		}
	}
	absent := slices.Clone(fleet.SatOut)
	for _, name := range h.terms.Rooms {
		if h.fleet.rooms[name] == nil && !slices.ContainsFunc(absent, func(s bundle.SatOut) bool { return s.Room.Name == name }) {
			absent = append(absent, bundle.SatOut{Room: record.Room{Name: name}, Reason: noWorker})
		}
	}
	for _, out := range absent {
		if err := h.sitOut(out.Room, out.Reason); err != nil {
			return err
		}
	}
	if err := h.updateUsableRooms(); err != nil {
		return err
	}
	return h.onWorkersGone(now)
}

// onOffer admits a room that is new or has changed, or records why it sits out.
func (h *harness) onOffer(offer Offer) error {
	name := offer.Room.Name
	if name == "" || !h.mayUse(name) {
		return nil
	}
	r := h.fleet.rooms[name]
	if r == nil {
		r = &room{index: -1}
		h.fleet.rooms[name] = r
	}
	newWorker := slices.ContainsFunc(offer.Workers, func(id WorkerID) bool { return !slices.Contains(r.workers, id) })
	if !reflect.DeepEqual(r.offered, offer.Room) || newWorker && !r.admitted {
		r.offered, offer.Room = offer.Room, h.admitKey(offer.Room)
		reason := cmp.Or(Unfit(h.plan, h.terms, offer.Room), h.lostAbility(r, offer.Room))
		if changed := len(h.writer.Changed); reason == "" {
			if err := h.writer.AddRoom(offer.Room, ""); err != nil {
				reason = err.Error()
			} else if len(h.writer.Changed) > changed {
				h.notice("warning: the environment of the room %s has changed since its earlier runs, which still count; the reports will say so", name)
			}
		}
		r.admitted = reason == ""
		if !r.admitted {
			h.withdraw(func(a *assignment) bool { return a.room == r })
			if err := h.sitOut(offer.Room, reason); err != nil {
				return err
			}
		} else if r.about = offer.Room; r.index < 0 {
			r.index, h.fleet.joined = h.tally.Room(name), append(h.fleet.joined, r)
			h.warnOfMissingKey(r.about)
			if h.plan.Suite != nil {
				h.next = 0 // it may be able to run what the others have declined
			}
		}
	}
	h.setWorkers(r, offer)
	return nil
}

// lostAbility says why a room's new description could not run a stage that its old one may be running, or returns "".
func (h *harness) lostAbility(r *room, offered record.Room) string {
	for _, stage := range h.plan.Stages() {
		if needs := h.plan.Needs(stage); r.index >= 0 && r.about.Lacks(needs) == "" && offered.Lacks(needs) != "" {
			return offered.Lacks(needs)
		}
	}
	return ""
}

func (h *harness) setWorkers(r *room, offer Offer) {
	// A worker that has gone may have taken tasks from the queue without claiming them.
	if slices.ContainsFunc(r.workers, func(id WorkerID) bool { return !slices.Contains(offer.Workers, id) }) {
		h.withdraw(func(a *assignment) bool { return a.room == r })
	}
	r.workers, r.slots = offer.Workers, min(offer.Slots, maxSlots)
}

// sitOut records why a room is left out, unless the bundle says so already.
func (h *harness) sitOut(about record.Room, reason string) error {
	if !h.mayUse(about.Name) || h.fleet.satOut[about.Name] == reason {
		return nil
	}
	h.fleet.satOut[about.Name] = reason
	h.notice("the room %s sits out: %s", about.Name, reason)
	about.USDPerSecond = 0
	return h.writer.AddRoom(about, reason)
}

// Unfit says why a room can take no part in a batch, or returns "".
func Unfit(p *plan.Plan, terms bundle.Terms, about record.Room) string {
	if about.Paid() && terms.BudgetUSD == nil {
		return needsBudget
	}
	reason := ""
	for _, stage := range slices.Backward(p.Stages()) {
		if reason = about.Lacks(p.Needs(stage)); reason == "" {
			break
		}
	}
	return reason
}

// updateUsableRooms works out which rooms can be used. If that has changed, it reconsiders every open trial.
func (h *harness) updateUsableRooms() error {
	var failing, suspects grade.RoomSet
	usable, now := map[record.Stage]grade.RoomSet{}, time.Now()
	for _, r := range h.fleet.joined {
		if r.live = r.admitted && r.slots > 0; !r.live {
			continue
		}
		delete(h.fleet.satOut, r.about.Name)
		if r.failing() {
			failing = failing.With(r.index)
		}
		if now.Before(r.suspectUntil) {
			suspects = suspects.With(r.index)
		}
		for _, stage := range h.plan.Stages() {
			if r.about.Lacks(h.plan.Needs(stage)) == "" {
				usable[stage] = usable[stage].With(r.index)
			}
		}
	}
	if h.wantsNode && !maps.Equal(usable, h.fleet.usable) {
		h.fleet.withNode = h.roomsWithNode()
	}
	changed := !maps.Equal(usable, h.fleet.usable) || failing != h.fleet.failing || suspects != h.fleet.suspects
	h.fleet.usable, h.fleet.failing, h.fleet.suspects = usable, failing, suspects
	if err := h.fixRosters(); err != nil {
		return err
	}
	h.fleet.enough = !slices.ContainsFunc(h.plan.Stages(), func(stage record.Stage) bool { return !h.enoughFor(stage) })
	if changed {
		for _, trial := range slices.Sorted(maps.Keys(h.open)) {
			h.advance(h.open[trial])
		}
	}
	return nil
}

// roomsWithNode returns those that ever joined, if they are enough, so that their absence for a while fails no trial.
func (h *harness) roomsWithNode() (rooms grade.RoomSet) {
	needs := h.plan.Needs(record.StageProgram)
	needs.Project = true
	for index, about := range h.tally.Rooms() {
		if about.Lacks(needs) == "" && h.mayUse(about.Name) {
			rooms = rooms.With(index)
		}
	}
	if copies := h.plan.Agree.Copies; copies == plan.AllCopies || h.tally.Copies(record.StageProgram, rooms) < copies {
		return 0
	}
	return rooms
}

func (h *harness) enoughFor(stage record.Stage) bool {
	if usable := h.fleet.usable[stage]; h.plan.Agree.Copies != plan.AllCopies {
		if stage == record.StageProgram && h.fleet.withNode != 0 {
			usable &= h.fleet.withNode
		}
		return h.tally.Copies(stage, usable) >= h.plan.Agree.Copies
	}
	roster := h.tally.Roster(stage)
	return roster != 0 && roster&^h.fleet.usable[stage] == 0
}

// fixRosters records which rooms "copies: all" stands for, once every named room has joined or sat out.
func (h *harness) fixRosters() error {
	if h.plan.Agree.Copies != plan.AllCopies || h.tooDear != "" || slices.Contains(slices.Collect(maps.Values(h.fleet.satOut)), noWorker) {
		return nil
	}
	for _, stage := range h.plan.Stages() {
		if usable := h.fleet.usable[stage]; h.tally.Roster(stage) == 0 && h.tally.Copies(stage, usable) >= 2 {
			if err := h.writer.FixRoster(stage, h.tally.Names(usable)); err != nil {
				return err
			}
		}
	}
	return nil
}

// shortage says exactly which rooms the batch lacks.
func (h *harness) shortage() string {
	var live []record.Room
	for _, r := range h.fleet.joined {
		if r.live {
			live = append(live, r.about)
		}
	}
	parts := []string{Shortage(h.plan, live)}
	for _, stage := range h.plan.Stages() {
		if missing := h.tally.Roster(stage) &^ h.fleet.usable[stage]; missing != 0 {
			parts[0] = "copies: all needs the rooms that the batch began with, and lacks " + strings.Join(h.tally.Names(missing), ", ")
		}
	}
	if parts[0] == "" && h.fleet.withNode != 0 {
		parts[0] = "some candidates need node, and the batch lacks " + strings.Join(h.tally.Names(h.fleet.withNode&^h.fleet.usable[record.StageProgram]), ", ")
	} else if parts[0] == "" {
		parts[0] = "copies: all needs every room that the sweep names"
	}
	for _, name := range slices.Sorted(maps.Keys(h.fleet.satOut)) {
		parts = append(parts, fmt.Sprintf("%s sits out (%s)", name, h.fleet.satOut[name]))
	}
	return strings.Join(parts, "; ")
}

// Shortage says what the rooms lack to give every copy that a plan asks for, or returns "".
func Shortage(p *plan.Plan, rooms []record.Room) string {
	for _, stage := range p.Stages() {
		needs, tally := p.Needs(stage), grade.NewTally(p)
		var fit grade.RoomSet
		unfit := ""
		for _, about := range rooms {
			if reason := about.Lacks(needs); reason != "" {
				unfit += fmt.Sprintf("; %s does not qualify (%s)", about.Name, reason)
			} else if tally.AddRoom(about) == nil {
				fit = fit.With(tally.Room(about.Name))
			}
		}
		copies := p.Agree.Fewest()
		if tally.Copies(stage, fit) >= copies {
			continue
		}
		have := "none"
		if fit != 0 {
			have = "only " + strings.Join(tally.Names(fit), ", ")
		}
		if copies == 1 {
			return fmt.Sprintf("the %s needs a room that can %s, and has %s", stage, describeNeeds(needs), have+unfit)
		}
		return fmt.Sprintf("the %s needs %d rooms that differ by %s and %s, and has %s", stage, copies, p.Agree.DifferBy, describeNeeds(needs), have+unfit)
	}
	return ""
}

func describeNeeds(needs record.Needs) string {
	text := "run " + string(needs.Language)
	switch {
	case needs.Language == record.Shell:
		text = "keep sessions"
	case needs.Language == record.Processes:
		text = "keep sessions in which processes last"
	case needs.Language == record.System:
		text = "start a task's own image"
	case needs.Language == record.Command:
		text = "run commands"
	case needs.Project && needs.Language == record.JavaScript:
		text += " with node's modules or data files"
	}
	if needs.Image != "" {
		text += " on the image " + needs.Image
	}
	return fmt.Sprintf("%s at tier %s or above", text, needs.MinIsolation)
}
