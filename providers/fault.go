package providers

import (
	"context"
	"errors"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A FaultKind tells the caller what to do about a fault.
type FaultKind string

const (
	// Broken is a room that failed this once. Try again, elsewhere if possible.
	Broken FaultKind = "broken"
	// Busy is a provider that is full. Wait; it costs no attempt.
	Busy FaultKind = "busy"
	// Refused is a job that this room can never take, such as one with a higher floor.
	Refused FaultKind = "refused"
	// Declined is a suite's trial that this room cannot run, such as one whose image does not build. It can still run others.
	Declined FaultKind = "declined"
	// Unusable is a room that no job can use, such as one with a wrong credential.
	Unusable FaultKind = "unusable"
	// Crashed is a sandbox that died while the program ran, without hitting a known limit.
	Crashed FaultKind = "crashed"
	// Cancelled is a run whose context ended.
	Cancelled FaultKind = "cancelled"
)

// A FaultError is a room's failure to answer. Its text holds no secret.
type FaultError struct {
	Kind FaultKind
	// Ran is set when the program may have started.
	Ran bool
	// RetryAfter is how long a busy provider asked us to wait.
	RetryAfter time.Duration
	// Instance, Billed and CPU are as in [Answer], where a sandbox was made.
	Instance string
	Billed   time.Duration
	CPU      time.Duration
	Err      error
}

func (f *FaultError) Error() string { return f.Err.Error() }
func (f *FaultError) Unwrap() error { return f.Err }

// AsFault returns the fault in err. Any other error counts as a broken room in
// which the program may have started.
func AsFault(err error) *FaultError {
	if fault, ok := errors.AsType[*FaultError](err); ok {
		return fault
	}
	if errors.Is(err, context.Canceled) {
		return &FaultError{Kind: Cancelled, Ran: true, Err: err}
	}
	return &FaultError{Kind: Broken, Ran: true, Err: err}
}

// Admit returns a [Refused] fault unless a room with these traits meets the
// needs. Providers call it before they start anything.
func Admit(traits record.Traits, needs record.Needs) error {
	if reason := traits.Lacks(needs); reason != "" {
		return &FaultError{Kind: Refused, Err: errors.New("the room refuses the job: " + reason)}
	}
	return nil
}
