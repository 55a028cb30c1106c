package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fanseal/fanseal/providers"
)

// A CallError is a call that did not succeed. Any other error from a [Service]
// counts as a broken room, in a call that may have taken effect.
type CallError struct {
	Kind providers.FaultKind
	// NoEffect is set when the call certainly had no effect.
	NoEffect bool
	// Transient is set when the same call may succeed later.
	Transient bool
	// RetryAfter is the wait that the service asked for.
	RetryAfter time.Duration
	// Status is the HTTP status, and Code the service's finest name for the error.
	Status int
	Code   string
	Err    error
}

func (f *CallError) Error() string { return f.Err.Error() }
func (f *CallError) Unwrap() error { return f.Err }

// AsCallError returns the failure in err, which may be nil.
func AsCallError(err error) *CallError {
	if failure, ok := errors.AsType[*CallError](err); ok {
		return failure
	}
	return &CallError{Kind: providers.Broken, Err: err}
}

// Unusable returns a failure that makes the room sit out.
func Unusable(format string, args ...any) error {
	return &CallError{Kind: providers.Unusable, Err: fmt.Errorf(format, args...)}
}

// Repeat makes a call that is harmless to repeat, until it gets past transient failures.
func Repeat(ctx context.Context, call func() error) error { return retry(ctx, true, call) }

// AtMostOnce is like [Repeat], but tries again only after a try that had no effect.
func AtMostOnce(ctx context.Context, call func() error) error { return retry(ctx, false, call) }

func retry(ctx context.Context, harmless bool, call func() error) error {
	const tries, firstPause = 6, 100 * time.Millisecond
	for try := 1; ; try++ {
		err := call()
		failure := AsCallError(err)
		if !failure.Transient || !harmless && !failure.NoEffect || try == tries {
			return err
		}
		pause := firstPause << (try - 1)
		pause = max(failure.RetryAfter, pause/2) + rand.N(pause/2)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause || !sleep(ctx, pause) {
			return err
		}
	}
}

// Poll asks until the answer is yes, an error, or too late.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// sleep reports whether the pause ended before ctx did.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
