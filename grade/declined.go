package grade

import "github.com/fanseal/fanseal/record"

// A room declines a suite's trial that it cannot run: its engine lacks something, or the task's image
// does not build there. That is no copy, and the room is not asked again.

// Declined returns the rooms that have declined a trial, and not answered it.
func (t *Tally) Declined(trial int) RoomSet {
	return t.declined[trial] &^ t.stages[0].at(trial).answered
}

// unable returns the rooms that cannot give a copy of a stage.
func (t *Tally) unable(s *stage, trial int) RoomSet {
	switch problem := t.plan.Problem(trial); {
	case problem == nil || s.name != record.StageProgram:
		return 0
	case problem.Unsupported != "":
		return ^RoomSet(0)
	}
	return t.Declined(trial)
}

// unsupported reports whether a stage lacks a copy that none of the batch's rooms is able to give.
func (t *Tally) unsupported(s *stage, trial int) bool {
	return t.unable(s, trial) != 0 && t.missing(s, trial, 0)&s.qualified == 0 &&
		s.sameCopy.count(s.at(trial).counted()) < t.plan.Agree.Fewest()
}

// Unsupported counts the incomplete trials whose cause is [CauseUnsupported].
func (t *Tally) Unsupported() (count int) {
	if t.plan.Suite == nil {
		return 0
	}
	for trial := range t.plan.Graded {
		if t.verdict(trial).Cause == CauseUnsupported {
			count++
		}
	}
	return count
}
