package grade

import (
	"cmp"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An Attempt is one finished try at a stage of a trial: a run, or a whole session.
type Attempt struct {
	Trial   int
	Stage   record.Stage
	Purpose record.Purpose
	// Room is an index in [Tally.Rooms].
	Room int
	// Ending is empty when the room gave no answer, through no fault of the program.
	Ending record.Ending
	// Result is needed when Ending is [record.EndOK].
	Result *record.Result
	// Checks is the digest of the checker's request that this attempt answers, or that its result makes.
	Checks record.Digest
	// Declined is set, with no Ending, when the room cannot run this trial of a suite.
	Declined bool
}

// A Tally holds the state of every trial of a plan. It is not safe for concurrent change.
type Tally struct {
	plan     *plan.Plan
	rooms    []record.Room
	stages   []stage
	counts   Counts
	controls Counts
	// waiting is the cause of every incomplete trial.
	waiting Cause
	// unchecked is what [Tally.Unchecked] returns.
	unchecked map[int][]record.Digest
	// declined has the rooms that have said that they cannot run a trial.
	declined map[int]RoomSet
	// planned is the signed rule. rescore is set in a view that ranks by another.
	planned plan.Scoring
	rescore func(trial int) (float64, bool)
}

type stage struct {
	name       record.Stage
	language   record.Language
	sameEngine grouping
	// sameCopy groups the rooms that count as one copy under differ_by.
	sameCopy grouping
	roster   RoomSet
	// qualified are the rooms that have what the stage needs.
	qualified RoomSet
	// pages are made on first use, so trials take no memory until they run.
	pages      []*[pageSize]copies
	mismatches map[int]*mismatch
	crashes    map[trialRoom]uint8
	// clusters holds the metrics of the trials that are in progress or disagree, if the plan compares them.
	clusters map[int][]cluster
}

const pageSize = 1024

// copies sums up the answers to one stage of one trial. It must hold no pointer,
// so that the garbage collector need not scan millions of them.
type copies struct {
	output   record.Digest
	value    float64
	answered RoomSet
	// crashed are the rooms whose sandbox it has taken down [crashLimit] times.
	crashed  RoomSet
	attempts uint16
	// crashes counts them over all rooms, as scoring version 1 does.
	crashes   uint8
	failures  failures
	succeeded bool
	// inexact is set once two successes differ in any byte, and differ once they disagree.
	inexact  bool
	differ   bool
	passed   bool
	unusable bool
}

func (c *copies) disagree() bool { return c.succeeded && (c.differ || c.failures != 0) }

// NewTally returns the tally of a plan on which nothing has run.
func NewTally(p *plan.Plan) *Tally {
	t := &Tally{plan: p, planned: p.Scoring, waiting: CausePending, unchecked: map[int][]record.Digest{}, declined: map[int]RoomSet{}}
	controls := p.AllTrials() - p.Trials()
	t.counts = Counts{Trials: p.Trials(), Incomplete: p.Trials()}
	t.controls = Counts{Trials: controls, Incomplete: controls}
	for _, name := range p.Stages() {
		t.stages = append(t.stages, stage{
			name: name, language: p.Needs(name).Language,
			pages: make([]*[pageSize]copies, p.AllTrials()/pageSize+1), mismatches: map[int]*mismatch{}, crashes: map[trialRoom]uint8{},
			clusters: map[int][]cluster{},
		})
	}
	return t
}

func (t *Tally) stage(name record.Stage) *stage {
	if name == record.StageChecker {
		return &t.stages[1]
	}
	return &t.stages[0]
}

var noCopies copies

// at returns a trial's state. It may be changed only if its page exists.
func (s *stage) at(trial int) *copies {
	if page := s.pages[trial/pageSize]; page != nil {
		return &page[trial%pageSize]
	}
	return &noCopies
}

// Add counts an attempt. A room counts once however often it answers, and a
// later match never erases a mismatch.
func (t *Tally) Add(a Attempt) {
	s := t.stage(a.Stage)
	if s.pages[a.Trial/pageSize] == nil {
		s.pages[a.Trial/pageSize] = new([pageSize]copies)
	}
	c := s.at(a.Trial)
	c.attempts = max(c.attempts, c.attempts+1) // stays at the maximum, where c.attempts+1 would wrap to 0
	var answer record.Digest
	if a.Ending == record.EndOK && (a.Purpose != record.Triage || s.mismatches[a.Trial] != nil) {
		answer = t.answerOf(s, a)
	}
	if a.Purpose == record.Triage {
		if a.Ending != record.EndCrash || t.firstScoring() {
			s.mismatches[a.Trial].observe(a, answer)
		}
		return
	}
	if a.Ending == "" && !a.Declined {
		return
	}

	counts := &t.counts
	if t.plan.IsControl(a.Trial) {
		counts = &t.controls
	}
	counts.add(t.verdict(a.Trial), -1)
	defer func() { counts.add(t.verdict(a.Trial), +1) }()
	if a.Declined {
		t.declined[a.Trial] = t.declined[a.Trial].With(a.Room)
		return
	}
	isCopy := t.Wanted(a.Trial, a.Stage, 0) != 0
	if before := *c; a.Ending != record.EndCrash || t.addCrash(s, a) {
		if t.addCopy(s, a, answer); c.disagree() {
			if s.mismatches[a.Trial] == nil {
				s.mismatches[a.Trial] = newMismatch(&before)
			}
			s.mismatches[a.Trial].observe(a, answer)
		}
	}
	t.trackSubmission(s, a, isCopy)
	if !c.disagree() && t.Wanted(a.Trial, a.Stage, 0) == 0 {
		delete(s.clusters, a.Trial)
	}
}

// firstScoring reports whether the plan is graded by scoring version 1.
func (t *Tally) firstScoring() bool { return t.plan.Scoring.Version <= plan.ScoringVersion }

func (t *Tally) addCopy(s *stage, a Attempt, answer record.Digest) {
	c := s.at(a.Trial)
	c.answered = c.answered.With(a.Room)
	switch {
	case a.Ending != record.EndOK:
		c.failures.add(a.Ending)
	case c.succeeded:
		c.differ = c.differ || answer != c.output
		if t.byMetrics() && a.Result.Compared() != c.output {
			c.inexact = true
			if score, err := ScoreFor(t.plan, a.Result.Last().Stdout); err == nil && !t.submits(s) {
				c.value = t.worse(c.value, score.Value)
			}
		}
	case t.submits(s):
		_, usable := t.plan.Submission(a.Result)
		c.succeeded, c.output, c.unusable = true, answer, !usable
	default:
		score, err := ScoreFor(t.plan, a.Result.Last().Stdout)
		c.succeeded, c.output, c.unusable = true, answer, err != nil
		c.passed, c.value = score.Passed, score.Value
	}
}

// Wanted returns the rooms that could give the next missing copy of a stage,
// supposing that the busy rooms answer. It is empty when none is missing.
func (t *Tally) Wanted(trial int, name record.Stage, busy RoomSet) RoomSet {
	s := t.stage(name)
	missing := t.missing(s, trial, busy)
	if missing == 0 && name == record.StageChecker && len(t.unchecked[trial]) > busy.Len() {
		return ^busy
	}
	return missing
}

func (t *Tally) missing(s *stage, trial int, busy RoomSet) RoomSet {
	c := s.at(trial)
	have, able := c.counted()|busy, ^t.unable(s, trial)
	switch {
	case c.crashes == crashLimit:
		return 0
	case t.plan.Agree.Copies != plan.AllCopies:
		if s.sameCopy.count(have) >= t.plan.Agree.Copies {
			return 0
		}
		return able &^ s.sameCopy.of(have)
	case s.roster == 0:
		return able
	}
	return able & s.roster &^ have
}

// Answered returns the rooms whose answers to a stage count.
func (t *Tally) Answered(trial int, stage record.Stage) RoomSet {
	return t.stage(stage).at(trial).counted()
}

// Attempts returns how many attempts a stage has had, answered or not.
func (t *Tally) Attempts(trial int, stage record.Stage) int {
	return int(t.stage(stage).at(trial).attempts)
}

// SetWaiting sets the cause of the incomplete trials: why the batch paused, or [CausePending].
func (t *Tally) SetWaiting(cause Cause) { t.waiting = cause }

// Counts returns the verdicts so far, without the controls'.
func (t *Tally) Counts() Counts { return t.counts }

// ControlCounts returns the verdicts of the controls' trials.
func (t *Tally) ControlCounts() Counts { return t.controls }

// Outcome returns a trial's verdict as things stand.
func (t *Tally) Outcome(trial int) Outcome {
	outcome := t.verdict(trial)
	if outcome.Verdict == Disagreed {
		outcome.Cause, outcome.Suspect = t.explain(trial, t.stage(outcome.Stage))
	}
	return outcome
}

// Scores reports whether a trial has a score.
func (t *Tally) Scores(trial int) bool { return t.verdict(trial).Verdict.Scores() }

// verdict is Outcome without the explanation of a mismatch.
func (t *Tally) verdict(trial int) Outcome {
	var outcome Outcome
	for i := range t.stages {
		s := &t.stages[i]
		c := s.at(trial)
		outcome = Outcome{Verdict: Failed, Stage: s.name}
		switch {
		case c.disagree():
			outcome.Verdict = Disagreed
		case t.unsupported(s, trial):
			outcome.Verdict, outcome.Cause = Incomplete, CauseUnsupported
		// With as many rooms as a set can hold, a copy may be missing that none of them can give.
		case t.Wanted(trial, s.name, 0) != 0, len(t.rooms) == plan.MaxRooms && c.crashes != crashLimit && s.sameCopy.count(c.counted()) < t.plan.Agree.Copies:
			outcome.Verdict, outcome.Cause = Incomplete, t.waiting
		case !c.succeeded && s.name == record.StageChecker:
			outcome.Cause = CauseChecker
		case !c.succeeded:
			outcome.Cause = cmp.Or(c.failures.cause(), CauseCrash)
		case c.unusable:
			outcome.Cause = CauseBadOutput
		default:
			outcome.Verdict, outcome.Score = Agreed, Score{Passed: c.passed, Value: c.value}
			continue
		}
		return outcome
	}
	if t.rescore != nil {
		var ok bool
		if outcome.Value, ok = t.rescore(trial); !ok && !t.plan.IsControl(trial) {
			return Outcome{Verdict: Failed, Cause: CauseBadOutput, Stage: outcome.Stage}
		}
	}
	first := &t.stages[0]
	if t.plan.Agree.Draft() {
		outcome.Verdict = Unchecked
		return outcome
	}
	outcome.Approximate = first.at(trial).inexact || t.stage(outcome.Stage).at(trial).inexact
	outcome.CrossEngine = first.sameEngine.count(first.at(trial).answered) > 1
	return outcome
}

// Output returns the digest of the bytes on which a stage's copies were
// compared: those of its first success, or zero if it had none.
func (t *Tally) Output(trial int, stage record.Stage) record.Digest {
	return t.stage(stage).at(trial).output
}
