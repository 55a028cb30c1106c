package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers"
)

const (
	// queueTimeout is how long a create is held back before the room reports itself busy.
	queueTimeout = 3 * time.Second
	// fullPause is how long a full backend that names no wait is left alone.
	fullPause = 5 * time.Second
)

// A pace spaces out a room's creates.
type pace struct {
	interval time.Duration

	mu   sync.Mutex
	next time.Time
	// refusal is why creates are held back, if they are.
	refusal error
}

// do calls create when the pace allows. With holdBack, it calls again after a full backend has refused.
func (p *pace) do(ctx context.Context, holdBack bool, create func() (refused bool, err error)) error {
	deadline, _ := ctx.Deadline()
	if holdBack {
		// However slow the pace, a create with none ahead of it is sent.
		deadline = time.Now().Add(max(queueTimeout, p.interval))
	}
	for {
		if err := p.wait(ctx, deadline, holdBack); err != nil {
			return err
		}
		refused, err := create()
		kind, retryAfter := classify(err)
		if !holdBack || !refused || kind != providers.Busy {
			return err
		}
		p.hold(err, max(250*time.Millisecond, cmp.Or(retryAfter, fullPause)))
	}
}

// wait returns when a create may be sent, or with a busy fault if that would be after the deadline, which may be zero.
// Without holdBack a wait may be long, so the caller books its turn and none can overtake it.
func (p *pace) wait(ctx context.Context, deadline time.Time, holdBack bool) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		refusal, wait := p.refusal, max(0, time.Until(p.next))
		late := wait > 0 && !deadline.IsZero() && p.next.After(deadline)
		booked := wait == 0 || !holdBack && !late
		if booked {
			p.next, p.refusal = time.Now().Add(wait+p.interval), nil
		}
		p.mu.Unlock()
		if late {
			return &providers.FaultError{Kind: providers.Busy, RetryAfter: wait,
				Err: cmp.Or(refusal, errors.New("the room is making sandboxes as fast as it may"))}
		}
		if retry.Sleep(ctx, wait) && booked {
			return nil
		}
	}
	return context.Cause(ctx)
}

func (p *pace) hold(refusal error, pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(pause); until.After(p.next) {
		p.next = until
	}
	p.refusal = refusal
}
