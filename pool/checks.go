package pool

import (
	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// A suite's right samples mostly submit the same bytes, and so make the same request for the checker.
// Each room answers such a request once, and the other trials repeat that run.

// mostChecks bounds how many are remembered. A problem's trials come together, so few are needed.
const mostChecks = 1024

type checkKey struct {
	request record.Digest
	room    int
}

// A check is one room's answer to a checker's request. While its run is nil, a task is making it.
type check struct {
	run     *bundle.Run
	waiting []*openTrial
}

// repeatCheck gives a trial the run that a room has made of its submission, or has it wait for the one that the room is making.
// If there is neither, it returns the check that the trial's own task is to make, which is nil outside a suite.
func (h *harness) repeatCheck(t *openTrial, r *room, s *submission) (own *check, taken bool, err error) {
	if h.plan.Suite == nil || t.triage || s.request.IsZero() {
		return nil, false, nil
	}
	key := checkKey{s.request, r.index}
	switch known := h.checks[key]; {
	case known == nil:
		if len(h.checks)%mostChecks == 0 {
			h.checks = map[checkKey]*check{}
		}
		h.checks[key] = new(check)
		return h.checks[key], false, nil
	case known.run == nil:
		known.waiting, t.busy = append(known.waiting, t), t.busy.With(r.index)
	default:
		t.last, err = known.run.Answer, h.writer.Repeat(t.index, known.run)
	}
	t.turn = 0
	h.advance(t)
	return nil, true, err
}

// endCheck lets the trials that waited for a task go on. Only a success is repeated: after anything else, one of them tries in its turn.
func (h *harness) endCheck(a *assignment) {
	own := a.check
	if a.check = nil; own.run == nil {
		delete(h.checks, checkKey{a.submission.request, a.room.index})
	}
	for _, t := range own.waiting {
		t.busy &^= grade.RoomSet(0).With(a.room.index)
		h.advance(t)
	}
	own.waiting = nil
}
