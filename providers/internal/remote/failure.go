package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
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
	// Quota is set on a busy create that only the end of another sandbox can cure.
	Quota bool
	// RetryAfter is the wait that the service asked for.
	RetryAfter time.Duration
	// Status is the HTTP status, and Code the service's most specific name for the error.
	Status int
	Code   string
	Err    error
}

func (f *CallError) Error() string { return f.Err.Error() }
func (f *CallError) Unwrap() error { return f.Err }

// Fault implements lifecycle.Failure.
func (f *CallError) Fault() (providers.FaultKind, time.Duration) { return f.Kind, f.RetryAfter }

// AsCallError returns the CallError in err, or makes one. err may be nil.
func AsCallError(err error) *CallError {
	if failure, ok := errors.AsType[*CallError](err); ok {
		return failure
	}
	return &CallError{Kind: providers.Broken, Err: err}
}

// NotFound reports whether a call was answered with HTTP 404.
func NotFound(err error) bool { return AsCallError(err).Status == http.StatusNotFound }

// Unusable returns a failure of the kind [providers.Unusable].
func Unusable(format string, args ...any) error {
	return &CallError{Kind: providers.Unusable, Err: fmt.Errorf(format, args...)}
}

// Repeat makes a call that is harmless to repeat, and tries again after a transient failure.
func Repeat(ctx context.Context, call func() error) error { return repeat(ctx, true, call) }

// AtMostOnce is like [Repeat], but tries again only after a try that had no effect.
func AtMostOnce(ctx context.Context, call func() error) error { return repeat(ctx, false, call) }

func repeat(ctx context.Context, harmless bool, call func() error) error {
	deadline, _ := ctx.Deadline()
	return retry.Policy{First: 100 * time.Millisecond, Tries: 6, Deadline: deadline}.Do(ctx, call, func(err error) (time.Duration, bool) {
		failure := AsCallError(err)
		return failure.RetryAfter, failure.Transient && (harmless || failure.NoEffect)
	})
}

var errNotYet = errors.New("not yet")

// Poll calls done until it returns true or an error, or ctx ends.
func Poll(ctx context.Context, done func() (bool, error)) error {
	err := retry.Policy{First: 25 * time.Millisecond, Max: time.Second}.Do(ctx, func() error {
		if ok, err := done(); ok || err != nil {
			return err
		}
		return errNotYet
	}, func(err error) (time.Duration, bool) { return 0, errors.Is(err, errNotYet) })
	if errors.Is(err, errNotYet) {
		return context.Cause(ctx)
	}
	return err
}

// CheckCreate returns why a create gave no usable ID, or nil. A missing image makes
// the room unusable, and an invalid order, such as too long a life, refuses only the job.
func CheckCreate(id string, err error, key string) error {
	switch failure := AsCallError(err); failure.Status {
	case http.StatusNotFound:
		failure.Kind, failure.Err = providers.Unusable, fmt.Errorf("%w; check the room's %s", failure.Err, key)
	case http.StatusBadRequest:
		failure.Kind = providers.Refused
	}
	return cmp.Or(err, CheckID(id))
}

var plainID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$`)

// CheckID refuses a sandbox's ID that is unfit for a path, a host name or a record.
func CheckID(id string) error {
	if !plainID.MatchString(id) {
		return errors.New("the service's reply has no usable sandbox ID")
	}
	return nil
}
