package page

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The most that a page shows of each thing.
const (
	maxMismatches = 200
	maxFailures   = 40
	// maxSessions bounds every list of trials that are shown call by call.
	maxSessions    = 24
	maxLive        = 128
	maxCalls       = 60
	excerptBytes   = 1200
	timelineTrials = 4000
)

// content is all that a page needs from the bundle. It keeps the runs of few trials, however large the batch.
type content struct {
	*bundle.Bundle
	Causes analysis.Causes
	names  analysis.Namer
	hinter *analysis.Hinter
	// ranked has the statistics. standings is its own list, which for a million candidates is too large to copy.
	ranked    *analysis.Ranking
	standings []grade.Standing
	table     *rankingTable
	// A suite has these two, and no standings, table or trials in detail.
	suiteRuns *analysis.SuiteRuns
	sheet     *sheet
	// Details is nil for a page that is written alone, and for live sessions, which have no candidates.
	Details *detailsIndex

	candidateDimensions, scenarioDimensions []*dimension

	// Each list starts with what matters most, so that a crowded page can cut it short.
	mismatches, failures, surprises, attempts []*analysis.Trial
	// detailed holds the trials of those lists by number.
	detailed  map[int]*analysis.Trial
	checkable []checkableRun

	// The timeline uses one trial in SampleEvery. ended holds the end times of their runs, by room.
	SampleEvery int
	ended       [][]int64
}

func readContent(ctx context.Context, b *bundle.Bundle, groupBy string, writeDetails func(string, []byte) error) (*content, error) {
	c := &content{
		Bundle: b, names: analysis.NewNamer(b.Plan), suiteRuns: analysis.NewSuiteRuns(b, true), Causes: analysis.CountCauses(b),
		ended: make([][]int64, len(b.Usage)), SampleEvery: max((b.Trials()+timelineTrials-1)/timelineTrials, 1),
		detailed: map[int]*analysis.Trial{}, hinter: analysis.NewHinter(b), ranked: analysis.NewRanking(b, nil),
	}
	if b.Plan.Suite == nil {
		c.standings = c.ranked.Standings
		c.chooseTrials()
	}
	withReceipts := c.receiptTrials()
	metrics := analysis.NewMetrics(b.Plan)
	var more *details
	if writeDetails != nil && b.Plan.Mode != plan.ModeLive {
		more = newDetails(c, writeDetails)
	}
	err := b.Scan(ctx, nil, func(run *bundle.Run) error {
		if c.suiteRuns.Add(run); c.suiteRuns == nil {
			metrics.Add(run)
		}
		if more != nil {
			if err := more.addRun(run); err != nil {
				return err
			}
		}
		if c.sampled(run.Trial) && !run.Repeats() {
			room := b.Tally.Room(run.Room)
			ended := run.EndedMS
			if run.IsReused() {
				ended = b.Started.UnixMilli() // it was there from the start
			}
			c.ended[room] = append(c.ended[room], ended)
		}
		if t := c.detailed[run.Trial]; t != nil {
			t.Add(run)
		}
		if order := slices.Index(withReceipts, run.Trial); order >= 0 {
			return c.addCheckable(run, order)
		}
		return nil
	})
	if err == nil {
		err = analysis.Locate(ctx, b, slices.Concat(c.mismatches, c.surprises, c.attempts)...)
	}
	c.ranked.SetMetrics(metrics)
	if !analysis.Scores(b.Plan) {
		// With nothing to rank by, what went wrong comes first.
		slices.SortStableFunc(c.standings, func(a, b grade.Standing) int {
			return cmp.Or(cmp.Compare(b.Disagreed, a.Disagreed), cmp.Compare(a.Scored+a.Incomplete, b.Scored+b.Incomplete))
		})
	}
	if b.Plan.Suite != nil {
		c.sheet = c.newSheet()
		// Those have a section of their own, and are no failures.
		c.Causes = slices.DeleteFunc(c.Causes, func(count analysis.CauseCount) bool { return count.Cause == grade.CauseUnsupported })
	} else if c.candidateDimensions, c.scenarioDimensions = dimensionsOf(b.Plan, c.standings); b.Plan.Mode != plan.ModeLive {
		c.table = newRankingTable(c, groupBy)
	}
	if err == nil && more != nil {
		c.Details, err = more.finish()
	}
	return c, err
}

// sampled picks trials by a hash, since every nth trial might always have the same seed or room.
func (c *content) sampled(trial int) bool {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (uint64(trial)*goldenRatio>>32)%uint64(c.SampleEvery) == 0
}

func (c *content) chooseTrials() {
	p := c.Plan
	if p.Mode == plan.ModeLive {
		for session := range min(c.Trials(), maxLive) {
			c.attempts = append(c.attempts, c.detail(session))
		}
		return
	}
	mismatches, failures := maxMismatches, maxFailures
	if p.Task != nil {
		mismatches, failures = maxSessions, maxSessions
	}
	c.mismatches = c.examples(grade.Disagreed, mismatches)
	c.failures = c.examples(grade.Failed, failures)
	for control := range p.Controls {
		if trial, ok := c.surprisingTrial(control); ok && len(c.surprises) < maxSessions {
			c.surprises = append(c.surprises, c.detail(trial))
		}
	}
	if p.Task != nil {
		c.chooseAttempts()
	}
}

// chooseAttempts takes the first trial of the best attempts and then of the controls.
func (c *content) chooseAttempts() {
	p := c.Plan
	var candidates []int
	for _, s := range head(c.standings, maxSessions) {
		candidates = append(candidates, s.Candidate)
	}
	for control := range p.Controls {
		candidates = append(candidates, p.Candidates()+control)
	}
	for _, candidate := range head(candidates, maxSessions) {
		if trial := p.Reach(candidate).FirstTrial; c.detailed[trial] == nil && c.RunsOf(trial) > 0 {
			c.attempts = append(c.attempts, c.detail(trial))
		}
	}
}

// mostCalls is how many of a session's calls are shown. The fewer live sessions there are, the more each gets.
func (c *content) mostCalls() int {
	if c.Plan.Mode == plan.ModeLive {
		return max(maxCalls, maxLive*maxCalls/max(c.Trials(), 1))
	}
	return maxCalls
}

// detail marks a trial to be read in detail.
func (c *content) detail(trial int) *analysis.Trial {
	keepBytes := excerptBytes
	if c.Plan.Task != nil && c.Plan.Mode != plan.ModeLive {
		keepBytes /= 2
	}
	c.detailed[trial] = analysis.NewTrial(c.Bundle, trial, keepBytes, c.mostCalls())
	return c.detailed[trial]
}

// examples picks trials with the given verdict, from each cause in turn, so that
// a common cause cannot crowd out a rare one. Failures of one candidate for one
// cause are much alike, so only the first is picked.
func (c *content) examples(verdict grade.Verdict, limit int) []*analysis.Trial {
	p, byCause := c.Plan, map[grade.Cause][]int{}
	for trial := range p.Graded {
		outcome := c.Tally.Outcome(trial)
		taken := byCause[outcome.Cause]
		if outcome.Verdict != verdict || len(taken) == limit ||
			verdict == grade.Failed && len(taken) > 0 && p.CandidateOf(taken[len(taken)-1]) == p.CandidateOf(trial) {
			continue
		}
		byCause[outcome.Cause] = append(taken, trial)
	}
	var chosen []*analysis.Trial
	causes := slices.Sorted(maps.Keys(byCause))
	for turn := range limit {
		for _, cause := range causes {
			if trials := byCause[cause]; turn < len(trials) && len(chosen) < limit {
				chosen = append(chosen, c.detail(trials[turn]))
			}
		}
	}
	return chosen
}

// surprisingTrial returns the first of a control's trials that gave the wrong result.
func (c *content) surprisingTrial(control int) (int, bool) {
	p := c.Plan
	for trial := range p.TrialsOf(p.Candidates() + control) {
		if outcome := c.Tally.Outcome(trial); outcome.Verdict != grade.Incomplete && outcome.Passed != p.Controls[control].MustPass {
			return trial, true
		}
	}
	return 0, false
}

// receiptTrials picks the trials whose runs a reader can check in the browser. Their
// code goes on the page, so it picks fewer when each candidate is a file of its own.
func (c *content) receiptTrials() []int {
	var trials []int
	take := func(trial int) {
		if c.RunsOf(trial) > 0 && !slices.Contains(trials, trial) {
			trials = append(trials, trial)
		}
	}
	if len(c.standings) > 0 {
		take(c.Plan.Reach(c.standings[0].Candidate).FirstTrial)
	}
	for _, examples := range [][]*analysis.Trial{c.mismatches, c.failures, c.surprises} {
		if len(examples) > 0 {
			take(examples[0].Number)
		}
	}
	if len(c.Plan.Entries) == 0 {
		take(c.Trials() / 2)
		take(max(c.Trials()-1, 0))
	}
	// More of an entrant's run can be shown than of a reference's.
	for _, anyTrial := range []bool{false, true} {
		for trial := 0; trial < c.Trials() && len(trials) == 0; trial++ {
			if anyTrial || !c.isSuitesOwn(trial) {
				take(trial)
			}
		}
	}
	return trials
}
