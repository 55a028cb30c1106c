package pool

import (
	"context"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Place is where in a batch a task's runs belong. A worker with a key signs it with them.
type Place struct {
	Batch record.BatchID `json:"batch"`
	Plan  record.Digest  `json:"plan_sha256"`
	// Basis is the digest of the bundle's line that fixed the trial.
	Basis   record.Digest  `json:"basis_sha256"`
	Trial   int            `json:"trial"`
	Stage   record.Stage   `json:"stage"`
	Copy    int            `json:"copy"`
	Attempt int            `json:"attempt"`
	Purpose record.Purpose `json:"purpose"`
	// DeclineCode is that of [record.Conditions].
	DeclineCode int `json:"decline_code,omitempty"`
}

// Countersign has the worker sign what it answers. It must be called before the worker is offered.
func (w *Worker) Countersign(key *record.PrivateKey) { w.key, w.room.About.Key = key, key.Public() }

// A signingDelivery countersigns each report on its way out. Only the place is the
// harness's word: the request's digest, the conditions and the answer are those of the run itself.
type signingDelivery struct {
	Delivery
	worker *Worker
	// previous is the digest of the session's latest record, and before that of the one which call's follows.
	previous, before record.Digest
	call             int
}

func (d *signingDelivery) Report(ctx context.Context, report *Report) error {
	if report.Record != nil {
		d.sign(report)
	}
	return d.Delivery.Report(ctx, report)
}

// sign makes the receipt that the harness will make of the report, and signs it if a verdict may rest on it.
func (d *signingDelivery) sign(report *Report) {
	task, room := d.Task(), &d.worker.room.About
	place := task.Place
	receipt := record.Receipt{
		Record: *report.Record, Batch: place.Batch, Plan: place.Plan, Trial: place.Trial, Stage: place.Stage, Copy: place.Copy, Attempt: place.Attempt,
		Purpose: place.Purpose, Room: room.Name, Engine: room.Engines[task.Needs.Language], Ending: report.Ending, CPUMicros: max(report.CPUMicros, 0),
	}
	marked := *report
	switch marked.markDecline(place.DeclineCode); {
	case report.Expired:
		receipt.Unanswered = record.StatusCancelled
	case marked.Failure != nil && marked.Failure.Kind == providers.Declined:
		receipt.Unanswered, receipt.Result, receipt.Ending = record.StatusDeclined, record.Digest{}, ""
	case report.Failure == nil:
	case report.Failure.Kind == providers.Crashed:
		receipt.Unanswered, receipt.Ending = record.StatusCrashed, record.EndCrash
	default:
		return
	}
	if task.Workdir != "" {
		// The last report may be sent twice.
		if report.Call > d.call {
			d.call, d.before = report.Call, d.previous
		}
		receipt.Session, receipt.Sequence, receipt.Previous = sessionOf(task), report.Call+1, d.before
		d.previous = receipt.Digest()
	}
	report.RoomSig = receipt.Countersign(d.worker.key, place.Basis, record.Conditions{
		Language: task.Needs.Language, Image: task.Needs.Image, Workdir: task.Workdir,
		TimeMS: task.Limits.TimeMS, MemoryBytes: task.Limits.MemoryBytes, OutputBytes: task.Limits.OutputBytes,
		Shared: task.Shared, WantsNode: task.WantsNode, Network: room.Network, DeclineCode: place.DeclineCode,
	})
}

// coveredByDigests reports whether each request's digest stands for all that would run. A digest takes a hashed
// file's word for its content, so a dishonest harness could otherwise send other bytes under an honest name.
func coveredByDigests(task *Task, requests []*record.Request) bool {
	for i, request := range requests {
		for at := range request.Files {
			// A large file is checked as it is fetched, which a session's is not.
			if request.Files[at].Apart() && (task.Workdir != "" || !task.Recipes[i].Files[at].Large()) {
				return false
			}
		}
		if !request.WellFormed() {
			return false
		}
	}
	return true
}

func sessionOf(task *Task) record.Digest { return record.Sum([]byte(task.ID)) }

// placeOf returns the place of a new assignment. Its copy and attempt count those that are still running.
func (h *harness) placeOf(a *assignment) *Place {
	t := a.trial
	return &Place{
		Batch: h.writer.Batch, Plan: h.writer.PlanDigest, Basis: h.writer.Basis(t.index), Trial: t.index, Stage: a.stage, Purpose: a.purpose,
		Copy: (h.tally.Answered(t.index, a.stage) | t.busy).Len(), Attempt: h.tally.Attempts(t.index, a.stage) + t.busy.Len() + 1, DeclineCode: a.task.declineCode,
	}
}

// awaitsBasis reports whether rooms that countersign must wait for the latest round's line to be stored.
func (h *harness) awaitsBasis() bool {
	if !slices.ContainsFunc(h.fleet.joined, func(r *room) bool { return r.about.Key != nil }) || !h.writer.Basis(h.plan.AllTrials()).IsZero() {
		return false
	}
	h.writer.Flush()
	return true
}

// sameKey returns the rooms that countersign with the key of one of the given rooms.
func (h *harness) sameKey(given grade.RoomSet) (same grade.RoomSet) {
	rooms := h.tally.Rooms()
	for one := range given.All() {
		for other := range rooms {
			if rooms[one].Key != nil && rooms[one].Key.Equal(rooms[other].Key) {
				same = same.With(other)
			}
		}
	}
	return same
}

// badKeys returns the rooms whose run of a trial would not serve a reader who asks for a different key on each copy.
// Where copies submit different things, that reader also wants each submission checked under its own key.
func (h *harness) badKeys(t *openTrial) grade.RoomSet {
	if t.triage {
		return 0
	}
	bad := h.sameKey(h.tally.Answered(t.index, t.stage) | t.busy)
	if own := h.sameKey(h.tally.Answered(t.index, record.StageProgram)); own != 0 && t.stage == record.StageChecker && len(t.submissions) > 1 {
		bad |= ^own
	}
	return bad
}

// admitKey returns a room as the bundle can describe it, and warns of a key that will not do what its owner expects.
func (h *harness) admitKey(offered record.Room) record.Room {
	if offered.Key != nil && h.writer.Format() == 1 {
		h.notice("the room %s has a key, but a format 1 bundle cannot hold countersignatures; name a new -bundle to have them", offered.Name)
		offered.Key = nil
	}
	for _, other := range h.tally.Rooms() {
		if offered.Key != nil && offered.Key.Equal(other.Key) && other.Name != offered.Name {
			h.notice("the rooms %s and %s countersign with one key, so a trial with a copy in each would fail report -room-pub", other.Name, offered.Name)
		}
	}
	return offered
}

// warnOfMissingKey says so if only one of a room that has joined and another has a key.
func (h *harness) warnOfMissingKey(joined record.Room) {
	for _, other := range h.tally.Rooms() {
		with, without := joined, other
		if with.Key == nil {
			with, without = without, with
		}
		if with.Key != nil && without.Key == nil {
			h.notice("warning: the room %s has a key and %s has none, so the batch may be only partly countersigned, and fail report -room-pub", with.Name, without.Name)
			return
		}
	}
}
