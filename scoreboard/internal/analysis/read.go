package analysis

import (
	"context"

	"github.com/fanseal/fanseal/bundle"
)

// ReadRuns reads the runs again, and passes each to all the functions.
func ReadRuns(ctx context.Context, b *bundle.Bundle, adds ...func(*bundle.Run)) error {
	if b.Runs == 0 {
		return nil // a bundle that is being begun cannot be read yet
	}
	return b.Scan(ctx, nil, func(run *bundle.Run) error {
		for _, add := range adds {
			add(run)
		}
		return nil
	})
}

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
