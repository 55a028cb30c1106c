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
	// levels and values hold what the outputs in mismatches would have scored.
	levels map[record.Digest]level
	values map[record.Digest]float64
	// printed holds the metrics of each output that scored, if the nights are compared by them.
	printed map[record.Digest]record.Bytes
}

func (n *night) finalStage() record.Stage {
	stages := n.Plan.Stages()
	return stages[len(stages)-1]
}

func readNight(ctx context.Context, b *bundle.Bundle, ignorePass bool) (*night, error) {
	n := &night{Bundle: b, ignorePass: ignorePass, levels: map[record.Digest]level{}, values: map[record.Digest]float64{}}
	rule := b.Plan.Scoring
	if b.Tally.Counts().Disagreed == 0 || rule.Pass == "" && rule.Metric.Name == "" {
		return n, nil
	}
	disagreed := func(trial int) bool { return b.Tally.Outcome(trial).Verdict == grade.Disagreed }
	return n, b.Scan(ctx, disagreed, func(run *bundle.Run) error {
		if run.Stage == n.finalStage() && run.Ending == record.EndOK {
			n.levels[run.Answer.Compared()] = unusable
			if score, err := grade.ScoreOf(rule, run.Answer.Last().Stdout); err == nil {
				n.levels[run.Answer.Compared()], n.values[run.Answer.Compared()] = n.levelOf(score), score.Value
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

// best returns the level of a trial's best run.
func (n *night) best(trial int) level {
	outcome := n.Tally.Outcome(trial)
	if outcome.Verdict.Scores() {
		return n.levelOf(outcome.Score)
	}
	best := failing
	for output := range n.Tally.Split(trial, outcome.Stage).Gave {
		best = max(best, n.levelOfOutput(output))
	}
	return best
}

// levelOfOutput takes an output that is not scored, such as a submission, as passing.
func (n *night) levelOfOutput(output record.Digest) level {
	if scored, ok := n.levels[output]; ok {
		return scored
	}
	if output.IsZero() {
		return failing
	}
	return passing
}

const anyRoom = ""

// metrics returns the values of a trial's metric in a room. One that varies by chance has none.
func (n *night) metrics(trial int, room string) (values []float64) {
	at := n.Tally.Room(room)
	switch outcome := n.Tally.Outcome(trial); {
	case outcome.Verdict.Scores():
		return []float64{outcome.Value}
	case outcome.Cause != grade.CauseNondeterministic:
		for output, gave := range n.Tally.Split(trial, outcome.Stage).Gave {
			if value, ok := n.values[output]; ok && (room == anyRoom || at >= 0 && gave.Has(at)) {
				values = append(values, value)
			}
		}
	}
	return values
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
			a.output, a.level, given = output, min(a.level, n.levelOfOutput(output)), given+1
		}
		if a.varies = given > 1; given > 0 {
			s.answers = append(s.answers, a)
		}
	}
	return s
}
