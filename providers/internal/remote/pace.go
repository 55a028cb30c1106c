package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
)

const (
	// patience is how long a run waits for its turn before it reports the room busy.
	patience = 3 * time.Second
	// fullPause is how long a full service that names no wait is left alone.
	fullPause = 5 * time.Second
)

// A pace spaces out a room's creates, and holds them all back when the service asks.
type pace struct {
	interval time.Duration

	mu   sync.Mutex
	next time.Time
	// refusal is why creates are held back, if they are.
	refusal error
}

// deadline is when a run that starts waiting now gives up. However slow the
// rate, a run with nobody ahead of it gets its turn.
func (p *pace) deadline() time.Time { return time.Now().Add(max(patience, p.interval)) }

// turn waits until a create may be sent.
func (p *pace) turn(ctx context.Context, deadline time.Time) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		next, refusal, wait := p.next, p.refusal, time.Until(p.next)
		if wait <= 0 {
			p.next, p.refusal = time.Now().Add(p.interval), nil
		}
		p.mu.Unlock()
		if wait <= 0 {
			return nil
		}
		if next.After(deadline) {
			return &CallError{Kind: providers.Busy, NoEffect: true, RetryAfter: wait,
				Err: cmp.Or(refusal, errors.New("the room is making sandboxes as fast as it may"))}
		}
		sleep(ctx, wait)
	}
	return context.Cause(ctx)
}

// holdBack obeys a service that is full.
func (p *pace) holdBack(refusal *CallError) {
	const shortest = 250 * time.Millisecond
	until := time.Now().Add(max(shortest, cmp.Or(refusal.RetryAfter, fullPause)))
	p.mu.Lock()
	defer p.mu.Unlock()
	if until.After(p.next) {
		p.next = until
	}
	p.refusal = refusal.Err
}
