package gate

import (
	"cmp"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A track is the differences that one trial has at present. seen is the last night whose sweep had the trial.
type track struct {
	spells []*spell
	seen   int
}

// mostSpells bounds a track. A score that falls night after night gets no more.
const mostSpells = 8

// A spell is one difference of one trial.
type spell struct {
	kind         category
	since, began int
	trial        scoreboard.ListedTrial
	// before is how well the trial did until then. It is nil if the trial was new, or had failed.
	before *score
	// rooms are those of a mismatch, or those that can no longer run the trial.
	rooms []string
}

// A score is what a later night must live up to. It outlasts its bundle.
type score struct {
	rule   plan.Scoring
	level  level
	values []float64
}

func isKind(kinds ...category) func(*spell) bool {
	return func(s *spell) bool { return slices.Contains(kinds, s.kind) }
}

func (k *track) has(kinds ...category) bool { return slices.ContainsFunc(k.spells, isKind(kinds...)) }

// A step is one night's work on the tracks. since is the night of its baseline, or -1.
type step struct {
	*Result
	night, since int
	ended        groups
	begun, over  int
}

// advance begins and ends a trial's spells by tonight's verdict. Without a verdict they stay as they are.
func (s *step) advance(k *track, trial int) {
	a, verdict := s.assess(trial), s.batch.Tally.Outcome(trial).Verdict
	// A trial that goes from one trouble to another is still owed the score that it had before the first.
	owed := s.scoreBefore(a.before)
	if at := slices.IndexFunc(k.spells, isKind(mismatch, accepted, failed, lostSupport)); at >= 0 && k.spells[at].before != nil {
		owed = k.spells[at].before
	}
	recovering := k.has(mismatch, accepted, failed, lostSupport)
	if s.batch.Plan.Suite != nil {
		s.advanceSupport(k, trial, a, owed)
		a = s.assessVerdict(trial)
		a.detail = joinDetails(a.detail, s.reasons[trial])
	}
	switch verdict {
	case grade.Disagreed:
		s.end(k, "it became a mismatch", isKind(failed))
		s.advanceMismatch(k, trial, a, owed)
	case grade.Failed:
		s.end(k, "it became a failure", isKind(mismatch, accepted, worseMismatch))
		if !k.has(failed) {
			s.begin(k, failed, trial, a.detail, owed)
		}
	case grade.Agreed:
		s.advanceScore(k, trial, a, owed, recovering)
	default:
	}
}

func (s *step) advanceMismatch(k *track, trial int, a assessment, owed *score) {
	switch {
	case a.category == accepted:
		s.end(k, "it is a known difference now", isKind(mismatch, worseMismatch))
		if !k.has(accepted) {
			s.begin(k, accepted, trial, a.detail, owed)
		}
	case !k.has(mismatch, accepted):
		s.begin(k, mismatch, trial, a.detail, owed)
	case (a.category == worseMismatch || k.has(accepted)) && !k.has(worseMismatch):
		s.begin(k, worseMismatch, trial, a.detail, owed)
	}
}

// advanceSupport follows the rooms that can no longer run a suite's trial.
func (s *step) advanceSupport(k *track, trial int, a assessment, owed *score) {
	if s.batch.isUnsupported(trial) {
		s.end(k, "too few rooms can run it", isKind(mismatch, accepted, worseMismatch, failed))
	} else if s.batch.Tally.Outcome(trial).Verdict != grade.Incomplete {
		ran := s.batch.Tally.Names(s.batch.Tally.Answered(trial, record.StageProgram))
		s.end(k, "it runs again", func(open *spell) bool {
			return open.kind == lostSupport && slices.ContainsFunc(open.rooms, func(room string) bool { return slices.Contains(ran, room) })
		})
	}
	if len(a.lost) > 0 && !k.has(lostSupport) {
		s.begin(k, lostSupport, trial, a.detail, owed).rooms = a.lost
	}
}

func (s *step) advanceScore(k *track, trial int, a assessment, owed *score, recovering bool) {
	if at := slices.IndexFunc(k.spells, isKind(mismatch, accepted)); at >= 0 {
		s.end(k, s.howItAgrees(trial, k.spells[at].rooms), isKind(mismatch, accepted, worseMismatch))
	}
	s.end(k, "it scores now", isKind(failed))
	rule := s.batch.Plan.Scoring
	s.end(k, "the scoring rule changed", func(open *spell) bool { return open.kind == regression && !open.before.sameRule(rule) })
	s.end(k, "it does as well as before", func(open *spell) bool { return open.kind == regression && s.shortOf(trial, open.before) == "" })

	// An unfinished night may have shown this fall from the same baseline already.
	noted := slices.ContainsFunc(k.spells, func(open *spell) bool { return open.kind == regression && open.since == s.since })
	switch {
	case noted || len(k.spells) >= mostSpells || owed == nil:
	case a.category == regression:
		s.begin(k, regression, trial, a.detail, owed)
	case recovering && owed.sameRule(rule) && s.shortOf(trial, owed) != "":
		s.begin(k, regression, trial, s.shortOf(trial, owed), owed)
	}
}

// howItAgrees tells a mismatch that was mended from one whose rooms did not meet again.
func (s *step) howItAgrees(trial int, rooms []string) string {
	tally := s.batch.Tally
	absent := slices.DeleteFunc(slices.Clone(rooms), func(room string) bool {
		return tally.Room(room) >= 0 && slices.ContainsFunc(s.batch.Plan.Stages(), func(stage record.Stage) bool {
			return tally.Answered(trial, stage).Has(tally.Room(room))
		})
	})
	if len(absent) > 0 {
		return "the rooms agree, but " + plain.List(absent, "and") + " did not run it"
	}
	return "the rooms agree"
}

// scoreBefore returns the score of the first of the baseline's trials that has one, or nil.
func (s *step) scoreBefore(before []link) *score {
	for _, l := range before {
		if level := s.baseline.best(l.before); level > failing {
			return &score{s.baseline.Plan.Scoring, level, s.baseline.metrics(l.before, anyRoom)}
		}
	}
	return nil
}

func (was *score) sameRule(rule plan.Scoring) bool {
	return was.rule.Pass == rule.Pass && was.rule.Metric.Name == rule.Metric.Name && was.rule.Metric.Goal == rule.Metric.Goal
}

// shortOf says how a trial that scored does worse than it once did, or returns "".
func (s *step) shortOf(trial int, was *score) string {
	if s.batch.best(trial) < was.level {
		return was.rule.Pass + " was true, and is now false"
	}
	if change, worse := s.changeFrom(was.rule.Metric.Name, was.values, s.batch.metrics(trial, anyRoom)); worse {
		return change
	}
	return ""
}

func (s *step) begin(k *track, kind category, trial int, detail string, before *score) *spell {
	p := s.batch.Plan
	name := cmp.Or(describeTrial(p, trial), "the program")
	begun := &spell{kind: kind, since: s.since, began: s.night, before: before, trial: scoreboard.ListedTrial{
		Name: oneLine(name), Detail: oneLine(detail), Candidate: p.CandidateOf(trial), Number: trial,
	}}
	if kind == mismatch || kind == accepted {
		for _, a := range s.batch.split(trial).answers {
			if a.graded {
				begun.rooms = append(begun.rooms, a.room)
			}
		}
	}
	k.spells, s.begun = append(k.spells, begun), s.begun+1
	return begun
}

// end ends the spells that are over.
func (s *step) end(k *track, outcome string, isOver func(*spell) bool) {
	k.spells = slices.DeleteFunc(k.spells, func(open *spell) bool {
		if !isOver(open) {
			return false
		}
		s.ended.add(open, s.night, outcome)
		s.over++
		return true
	})
}
