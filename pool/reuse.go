package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/plandiff"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Reuse names an earlier batch whose runs are carried over, whatever their results, where they satisfy the plan.
type Reuse struct {
	// Old must have been verified, and its key be trusted.
	Old *bundle.Bundle
	// Redo sets aside the trials that had these causes.
	Redo []grade.Cause
	// Notice, if set, is told why runs do not match.
	Notice func(string)
}

// A matcher pairs a plan's trials with an old batch's.
type matcher struct {
	*Reuse
	plan *plan.Plan
	// unpaired has the old trials by their requests. Each stands for one new trial at most.
	unpaired map[record.Digest][]int
	// next is the first new trial that has yet to be looked for.
	next int
	said map[string]bool
}

// A match is what one trial takes from the old batch.
type match struct {
	trial int
	// redone has the causes of its results that were set aside, now or by the old batch.
	redone []grade.Cause
	runs   []*bundle.Run
}

func (r *Reuse) matcher(p *plan.Plan) *matcher {
	return &matcher{Reuse: r, plan: p, said: map[string]bool{}}
}

func (m *matcher) sayOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); m.Notice != nil && !m.said[text] {
		m.said[text] = true
		m.Notice(text)
	}
}

// otherTerms says what, of all that a request leaves out, the old plan had otherwise.
func otherTerms(old, p *plan.Plan) string {
	switch {
	case old.Mode != plan.ModeSweep:
		return "it holds live sessions"
	case old.Limits != p.Limits:
		return "its limits are different"
	case old.Fresh == plan.FreshProgram && p.Fresh != old.Fresh:
		return "its runs could share sandboxes, and this sweep's may not"
	case (old.Task == nil) != (p.Task == nil),
		p.Task != nil && (old.Task.Image != p.Task.Image || old.Task.Workdir != p.Task.Workdir || p.Suite == nil && old.Task.SessionMS != p.Task.SessionMS):
		return "its task has another image, work folder or session time"
	}
	return ""
}

// requestsOf returns a digest of all that a trial's first stage is asked.
func requestsOf(p *plan.Plan, trial int) (record.Digest, error) {
	all := []byte(p.TimeLimitOf(trial, record.StageProgram).String())
	for call := range p.Calls(trial, record.StageProgram) {
		request, err := p.Request(trial, record.StageProgram, call, "")
		if err != nil {
			return record.Digest{}, err
		}
		digest := request.Digest()
		all = append(all, digest[:]...)
	}
	return record.Sum(all), nil
}

func (m *matcher) indexOld(ctx context.Context) error {
	m.unpaired = map[record.Digest][]int{}
	if reason := otherTerms(m.Old.Plan, m.plan); reason != "" {
		m.sayOnce("nothing of the old batch is reused: %s", reason)
		return nil
	}
	for trial := range m.Old.Plan.AllTrials() {
		if m.Old.RunsOf(trial)+len(m.Old.Redone[trial]) == 0 {
			continue
		}
		key, err := requestsOf(m.Old.Plan, trial)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		m.unpaired[key] = append(m.unpaired[key], trial)
	}
	return nil
}

// pair returns the new trial for each old one, among the new trials up to end.
func (m *matcher) pair(ctx context.Context, end int) (map[int]int, error) {
	first := m.unpaired == nil
	if first {
		if err := m.indexOld(ctx); err != nil {
			return nil, err
		}
	}
	pairs := map[int]int{}
	for ; m.next < end && len(m.unpaired) > 0; m.next++ {
		key, err := requestsOf(m.plan, m.next)
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if olds, problem := m.unpaired[key], m.plan.Problem(m.next); len(olds) > 0 && (problem == nil || problem.Unsupported == "") {
			pairs[olds[0]], m.unpaired[key] = m.next, olds[1:]
		}
	}
	if first && len(pairs) < end && !m.plan.IsDriven() {
		m.explainLeftovers()
	}
	return pairs, nil
}

// explainLeftovers says why some of the old batch's first round stands for no trial of this one.
func (m *matcher) explainLeftovers() {
	left := 0
	for _, olds := range m.unpaired {
		for _, old := range olds {
			if m.Old.Plan.RoundOf(old) == 0 {
				left++
			}
		}
	}
	if left == 0 {
		return
	}
	why := "it is of format 1, whose requests differ from a new batch's"
	if m.Old.Format() > bundle.Format {
		why = "since then, " + plandiff.Since(m.Old.Plan, m.plan, "the parameters were put in another order, or fanseal was upgraded")
	}
	m.sayOnce("the old batch has %s whose requests this one does not make: %s", plain.Count(left, "trial"), why)
}

// each visits the matches of the wanted trials up to end that it has not looked at before.
func (m *matcher) each(ctx context.Context, end int, wanted func(trial int) bool, rooms []record.Room, visit func(match) error) error {
	pairs, err := m.pair(ctx, end)
	if err != nil {
		return err
	}
	for _, old := range slices.Sorted(maps.Keys(pairs)) {
		trial, cause := pairs[old], m.Old.Tally.Outcome(old).Cause
		switch {
		case !wanted(trial):
		case slices.Contains(m.Redo, cause):
			err = visit(match{trial: trial, redone: append(slices.Clone(m.Old.Redone[old]), cause)})
		case m.Old.RunsOf(old) == 0:
			err = visit(match{trial: trial, redone: m.Old.Redone[old]})
		default:
			continue
		}
		if delete(pairs, old); err != nil {
			return err
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	waiting := map[int][]*bundle.Run{}
	paired := func(old int) bool { _, ok := pairs[old]; return ok }
	return m.Old.Scan(ctx, paired, func(run *bundle.Run) error {
		old := run.Trial
		waiting[old] = append(waiting[old], run)
		runs := waiting[old]
		if len(runs) < m.Old.RunsOf(old) {
			return nil
		}
		delete(waiting, old)
		if err := m.Old.Fill(ctx, runs...); err != nil {
			return err
		}
		return visit(match{pairs[old], m.Old.Redone[old], m.fitting(pairs[old], runs, rooms)})
	})
}

// fitting returns those of an old trial's runs that count for the new trial, with its number.
func (m *matcher) fitting(trial int, runs []*bundle.Run, rooms []record.Room) (kept []*bundle.Run) {
	p := m.plan
	// Triage explains a mismatch, and so holds only if the same copies are compared by the same rule.
	sameMismatch := p.Agree == m.Old.Plan.Agree
	// A checker's run holds if the new checker would be asked the same.
	var checks []record.Digest
	declined := slices.DeleteFunc(slices.Clone(runs), func(run *bundle.Run) bool { return run.Unanswered != record.StatusDeclined })
	for _, run := range runs {
		switch {
		case run.Ending == "" && run.Session.IsZero(): // a machine's trouble
		case !run.Session.IsZero() && slices.ContainsFunc(declined, func(r *bundle.Run) bool { return r.Session == run.Session }): // it may work now
		case run.Purpose == record.Triage && !sameMismatch:
		case run.Stage == record.StageChecker && !slices.Contains(checks, run.Request), !m.sameRoom(run, trial, rooms):
			sameMismatch = sameMismatch && run.Purpose == record.Triage
		default:
			run.Trial, kept = trial, append(kept, run)
			if _, submits := (&bundle.Bundle{Plan: p}).Submission(run); submits && (len(checks) == 0 || p.Agree.Compare == plan.CompareMetrics) {
				checks = append(checks, checkerRequest(p, run))
			}
		}
	}
	return kept
}

// sameRoom reports whether a run's room takes part in the new batch, and is as it was.
func (m *matcher) sameRoom(run *bundle.Run, trial int, rooms []record.Room) bool {
	name, needs := plain.Line(run.Room, 80), m.plan.Needs(run.Stage)
	at := slices.IndexFunc(rooms, func(room record.Room) bool { return room.Name == run.Room })
	if at < 0 || rooms[at].Lacks(needs) != "" {
		m.sayOnce("the old runs of the room %s are not reused: it takes no part in this batch", name)
		return false
	}
	room, old := &rooms[at], &m.Old.Tally.Rooms()[m.Old.Tally.Room(run.Room)]
	same := room.Environment == run.Environment && room.Policy == run.Policy
	if needs.Language == record.System {
		// The request names the image, in place of the room's.
		same = room.Network == old.Network && room.Policy == old.Policy
	}
	if !same || room.Provider != run.Provider || room.Isolation != run.Isolation || room.Engines[needs.Language] != run.Engine {
		m.sayOnce("the old runs of the room %s are not reused: its environment has changed since, as it does when any package is installed or upgraded", name)
		return false
	}
	was, is := bundle.ConditionsOf(m.Old.Plan, old, run.Trial, run.Stage, run.Purpose), bundle.ConditionsOf(m.plan, room, trial, run.Stage, run.Purpose)
	switch was.Shared = is.Shared; {
	case room.Key == nil && old.Key != nil:
		m.sayOnce("the old runs of the room %s lose their countersignatures, since it now has no key", name)
	case room.Key != nil && (!room.Key.Equal(old.Key) || was != is):
		m.sayOnce("the old runs of the room %s are not reused: they were not countersigned with the key that it has now, under these conditions", name)
		return false
	}
	return true
}

// A Forecast counts what a batch would take from an old one.
type Forecast struct {
	// Trials counts those that get any of the Runs, and Redone those that are set aside.
	Runs, Trials, Redone int
}

// Forecast counts what the plan's first round would reuse in these rooms.
func (r *Reuse) Forecast(ctx context.Context, p *plan.Plan, rooms []record.Room) (f Forecast, err error) {
	err = r.matcher(p).each(ctx, p.AllTrials(), func(int) bool { return true }, rooms, func(m match) error {
		if f.Runs += len(m.runs); len(m.runs) > 0 {
			f.Trials++
		} else if len(m.redone) > 0 {
			f.Redone++
		}
		return nil
	})
	return f, err
}
