package gate

import (
	"context"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// A level says how well a program did in one room. Higher is better.
type level int

const (
	failing level = iota
	// unusable is an output without the metrics.
	unusable
	notPassing
	passing
)

// A night is one of the two batches.
type night struct {
	*bundle.Bundle
	// ignorePass is set when the other night has no pass rule, and so passes all that scores.
	ignorePass bool
	// levels holds what the outputs in mismatches would have scored.
	levels map[record.Digest]level
}

func readNight(ctx context.Context, b *bundle.Bundle, ignorePass bool) (*night, error) {
	n := &night{Bundle: b, ignorePass: ignorePass, levels: map[record.Digest]level{}}
	rule, stages := b.Plan.Scoring, b.Plan.Stages()
	if b.Tally.Counts().Disagreed == 0 || rule.Pass == "" && rule.Metric.Name == "" {
		return n, nil
	}
	disagreed := func(trial int) bool { return b.Tally.Outcome(trial).Verdict == grade.Disagreed }
	return n, b.Scan(ctx, disagreed, func(run *bundle.Run) error {
		if run.Stage == stages[len(stages)-1] && run.Ending == record.EndOK {
			n.levels[run.Answer.Compared()] = unusable
			if score, err := grade.ScoreOf(rule, run.Answer.Last().Stdout); err == nil {
				n.levels[run.Answer.Compared()] = n.levelOf(score)
			}
		}
		return nil
	})
}

func (n *night) levelOf(score grade.Score) level {
	if score.Passed || n.ignorePass {
		return passing
	}
	return notPassing
}

// best returns the level of the room in which a trial did best.
func (n *night) best(trial int) level {
	outcome := n.Tally.Outcome(trial)
	if outcome.Verdict == grade.Agreed {
		return n.levelOf(outcome.Score)
	}
	best := failing
	for _, a := range n.split(trial).answers {
		best = max(best, a.level)
	}
	return best
}

// split returns what each room answered. It is empty unless the trial disagreed.
func (n *night) split(trial int) split {
	s := split{stage: n.Tally.Outcome(trial).Stage}
	rooms := n.Tally.Split(trial, s.stage)
	for i, room := range n.Tally.Rooms() {
		a := answer{
			room: room.Name, engine: room.Engines[n.Plan.Needs(s.stage).Language],
			level: passing, graded: rooms.Graded.Has(i), repeated: rooms.Repeated.Has(i),
		}
		given := 0
		for output, gave := range rooms.Gave {
			if !gave.Has(i) {
				continue
			}
			if a.output, given = output, given+1; output.IsZero() {
				a.level = failing
			} else if scored, ok := n.levels[output]; ok {
				a.level = min(a.level, scored)
			}
		}
		if a.varies = given > 1; given > 0 {
			s.answers = append(s.answers, a)
		}
	}
	return s
}
