package analysis

import (
	"context"
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// ReadTrials reads some trials in detail. keepBytes and keepCalls are as in [NewTrial].
func ReadTrials(ctx context.Context, b *bundle.Bundle, numbers []int, keepBytes, keepCalls int) ([]*Trial, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	trials, byNumber := make([]*Trial, len(numbers)), map[int]*Trial{}
	for i, number := range numbers {
		trials[i] = NewTrial(b, number, keepBytes, keepCalls)
		byNumber[number] = trials[i]
	}
	err := b.Scan(ctx, func(number int) bool { return byNumber[number] != nil }, func(run *bundle.Run) error {
		byNumber[run.Trial].Add(run)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return trials, Locate(ctx, b, trials...)
}

// Clause says in a few words where a trial's copies differ.
func (t *Trial) Clause(d *Difference) string {
	a, b := human.Short(t.differing[0].Room), human.Short(t.differing[1].Room)
	switch {
	case d.Gaps != nil:
		return fmt.Sprintf("%s is %s in %s and %s in %s", d.Gaps[0].Path, d.Gaps[0].A, a, d.Gaps[0].B, b)
	case d.Sides[0].Lacks:
		return fmt.Sprintf("%s is missing in %s, and not in %s", d.In, a, b)
	case d.Sides[1].Lacks:
		return fmt.Sprintf("%s is missing in %s, and not in %s", d.In, b, a)
	}
	return fmt.Sprintf("%s differs at byte %d", d.In, d.Offset)
}

// Clauses has the [Trial.Clause] of each difference.
func (t *Trial) Clauses() (clauses []string) {
	for _, d := range t.Differences {
		clauses = append(clauses, t.Clause(d))
	}
	return clauses
}

// Remedy is a clause that says what would end the trial's mismatch, or "".
func (t *Trial) Remedy() string {
	switch {
	case t.Leeway != nil:
		return t.Leeway.Finding() + ", which " + t.Leeway.Line() + " accepts"
	case t.onlyInterpreterTimedOut():
		return slowInterpreter
	}
	return ""
}
