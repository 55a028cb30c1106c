package scoreboard

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

// How much evidence a page holds at most.
const (
	maxMismatches = 200
	maxFailures   = 40
	// maxSessions bounds every list of trials that are shown call by call.
	maxSessions    = 24
	maxCalls       = 60
	excerptBytes   = 1200
	timelineTrials = 4000
)

// evidence is all that a page needs from the runs. Gathering it decodes only
// the runs of a few thousand trials, however large the batch.
type evidence struct {
	*bundle.Bundle
	names     namer
	standings []grade.Standing
	causes    []causeCount
	// Each list starts with what matters most, so that a crowded page can cut it short.
	mismatches, failures, surprises, attempts []*dossier
	proofs                                    proofs
	// ended holds, by room, when each run of one trial in sampleEvery ended.
	ended       [][]int64
	sampleEvery int

	dossiers map[int]*dossier
}

func gather(ctx context.Context, b *bundle.Bundle) (*evidence, error) {
	e := &evidence{
		Bundle: b, names: newNamer(b.Plan), standings: b.Tally.Standings(), causes: countCauses(b.Plan, b.Tally),
		ended: make([][]int64, len(b.Usage)), sampleEvery: max((b.Trials()+timelineTrials-1)/timelineTrials, 1),
		dossiers: map[int]*dossier{},
	}
	e.choose()
	proved := e.provedTrials()
	wanted := func(trial int) bool {
		return e.sampled(trial) || e.dossiers[trial] != nil || slices.Contains(proved, trial)
	}
	err := b.Scan(ctx, wanted, func(run *bundle.Run) error {
		if e.sampled(run.Trial) {
			room := b.Tally.Room(run.Room)
			e.ended[room] = append(e.ended[room], run.EndedMS)
		}
		if d := e.dossiers[run.Trial]; d != nil {
			d.add(run)
		}
		if place := slices.Index(proved, run.Trial); place >= 0 {
			return e.proofs.add(b, e.names, run, place)
		}
		return nil
	})
	if !scores(b.Plan) {
		// With nothing to rank by, what went wrong comes first.
		slices.SortStableFunc(e.standings, func(a, b grade.Standing) int {
			return cmp.Or(cmp.Compare(b.Disagreed, a.Disagreed), cmp.Compare(a.Scored+a.Incomplete, b.Scored+b.Incomplete))
		})
	}
	return e, err
}

// sampled scatters its choice, since a fixed stride could fall in step with the seeds or the rooms.
func (e *evidence) sampled(trial int) bool {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (uint64(trial)*goldenRatio>>32)%uint64(e.sampleEvery) == 0
}

func (e *evidence) choose() {
	p := e.Plan
	if p.Mode == plan.ModeLive {
		for session := range min(e.Trials(), maxSessions) {
			e.attempts = append(e.attempts, e.open(session))
		}
		return
	}
	mismatches, failures := maxMismatches, maxFailures
	if p.Task != nil {
		mismatches, failures = maxSessions, maxSessions
	}
	e.mismatches = e.examples(grade.Disagreed, mismatches)
	e.failures = e.examples(grade.Failed, failures)
	for control := range p.Controls {
		if trial, ok := e.surprisingTrial(control); ok && len(e.surprises) < maxSessions {
			e.surprises = append(e.surprises, e.open(trial))
		}
	}
	if p.Task != nil {
		e.chooseAttempts()
	}
}

// chooseAttempts takes the first trial of the best attempts and then of the controls.
func (e *evidence) chooseAttempts() {
	p := e.Plan
	var candidates []int
	for _, s := range e.standings[:min(len(e.standings), maxSessions)] {
		candidates = append(candidates, s.Candidate)
	}
	for control := range p.Controls {
		candidates = append(candidates, p.Candidates()+control)
	}
	for _, candidate := range candidates[:min(len(candidates), maxSessions)] {
		if trial := candidate * p.TrialsEach(); e.dossiers[trial] == nil && e.RunsOf(trial) > 0 {
			e.attempts = append(e.attempts, e.open(trial))
		}
	}
}

func (e *evidence) open(trial int) *dossier {
	keepBytes := excerptBytes
	if e.Plan.Task != nil {
		keepBytes /= 2
	}
	e.dossiers[trial] = newDossier(e.Bundle, trial, keepBytes, maxCalls)
	return e.dossiers[trial]
}

// examples takes trials with a verdict from each cause in turn, so that a common
// cause cannot crowd out a rare one. A candidate's failures for one cause are
// much alike, so only its first is taken.
func (e *evidence) examples(verdict grade.Verdict, limit int) []*dossier {
	p, byCause := e.Plan, map[grade.Cause][]int{}
	for trial := range p.Trials() {
		outcome := e.Tally.Outcome(trial)
		taken := byCause[outcome.Cause]
		if outcome.Verdict != verdict || len(taken) == limit ||
			verdict == grade.Failed && len(taken) > 0 && p.CandidateOf(taken[len(taken)-1]) == p.CandidateOf(trial) {
			continue
		}
		byCause[outcome.Cause] = append(taken, trial)
	}
	var chosen []*dossier
	causes := slices.Sorted(maps.Keys(byCause))
	for turn := range limit {
		for _, cause := range causes {
			if trials := byCause[cause]; turn < len(trials) && len(chosen) < limit {
				chosen = append(chosen, e.open(trials[turn]))
			}
		}
	}
	return chosen
}

func (e *evidence) surprisingTrial(control int) (int, bool) {
	p := e.Plan
	first := (p.Candidates() + control) * p.TrialsEach()
	for trial := first; trial < first+p.TrialsEach(); trial++ {
		if outcome := e.Tally.Outcome(trial); outcome.Verdict != grade.Incomplete && outcome.Passed != p.Controls[control].MustPass {
			return trial, true
		}
	}
	return 0, false
}

// provedTrials picks the trials whose runs a reader can check in the browser.
// Their code goes on the page, so of a folder of programs it takes few.
func (e *evidence) provedTrials() []int {
	var trials []int
	take := func(trial int) {
		if e.RunsOf(trial) > 0 && !slices.Contains(trials, trial) {
			trials = append(trials, trial)
		}
	}
	if len(e.standings) > 0 {
		take(e.standings[0].Candidate * e.Plan.TrialsEach())
	}
	for _, examples := range [][]*dossier{e.mismatches, e.failures, e.surprises} {
		if len(examples) > 0 {
			take(examples[0].Trial)
		}
	}
	if len(e.Plan.Entries) == 0 {
		take(e.Trials() / 2)
		take(max(e.Trials()-1, 0))
	}
	for trial := 0; trial < e.Trials() && len(trials) == 0; trial++ {
		take(trial)
	}
	return trials
}
