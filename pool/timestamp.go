package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
)

// ErrNeedsTimestamp refuses a resume that would seal a batch, for good, with only one of its two timestamps.
var ErrNeedsTimestamp = errors.New("its plan has a timestamp, so its seal needs one too; resume it with -timestamp URL")

// stampPlan has the plan timestamped before anything runs, if that is asked for and can still be.
func (h *harness) stampPlan(ctx context.Context) error {
	switch {
	case h.options.Timestamp == nil, h.writer.PlanStamp != nil:
	case h.writer.Format() == 1:
		h.notice("warning: a format 1 bundle cannot hold timestamps")
		h.options.Timestamp = nil
	case !h.writer.CanStampPlan():
		h.notice("warning: the batch began without a timestamp, and its plan cannot have one after its runs; only the seal gets one")
	default:
		return h.writer.StampPlan(ctx, h.stamper("plan", func(handle event) error { return handle() }))
	}
	return nil
}

func (h *harness) seal(ctx context.Context) error {
	if h.options.Timestamp == nil {
		return h.writer.Seal()
	}
	// A late answer is dropped, since no line may come between the seal and the one that it names.
	return h.writer.SealStamped(ctx, h.stamper("seal", func(event) error { return nil }))
}

// stamper keeps taking the queue's events while it waits for the authority, so that the harness is not taken for dead.
func (h *harness) stamper(what string, onEvent func(event) error) bundle.Stamper {
	return func(ctx context.Context, digest record.Digest) ([]byte, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var response []byte
		var failure error
		done := make(chan struct{})
		go func() {
			defer close(done)
			response, failure = h.options.Timestamp(ctx, digest)
		}()
		for {
			select {
			case <-done:
				if failure != nil {
					// It has no cause, since no line records it.
					return nil, fmt.Errorf("%w: %w", &PausedError{Detail: "the " + what + " has no timestamp yet"}, failure)
				}
				return response, nil
			case handle := <-h.events:
				if err := onEvent(handle); err != nil {
					cancel()
					<-done
					return nil, err
				}
			}
		}
	}
}
