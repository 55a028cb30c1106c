// Package retry repeats a call that may succeed later, with growing pauses.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Policy says how long to pause between tries, and when to give up.
type Policy struct {
	// First is the first pause. Each one after it is twice as long, up to Max if that is set.
	First, Max time.Duration
	// Tries bounds the number of calls. Zero means no bound.
	Tries int
	// Deadline is a time that no pause may pass. Zero means none.
	Deadline time.Time
}

// Do makes the call until it succeeds, again refuses its error, the policy gives
// up or ctx ends. It returns the last call's error. again may ask for a longer pause.
func (p Policy) Do(ctx context.Context, call func() error, again func(error) (atLeast time.Duration, ok bool)) error {
	for try, step := 1, p.First; ; try++ {
		err := call()
		if err == nil {
			return nil
		}
		atLeast, ok := again(err)
		// Half of each pause is random, so that callers who failed together do not return together.
		pause := max(atLeast, step/2) + rand.N(step/2+1)
		late := !p.Deadline.IsZero() && time.Until(p.Deadline) < pause
		if !ok || try == p.Tries || late || !Sleep(ctx, pause) {
			return err
		}
		if step *= 2; p.Max > 0 {
			step = min(step, p.Max)
		}
	}
}

// Sleep waits, and reports false if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
