package pool

import (
	"context"
	"sync"
)

// A mailbox is a queue that never blocks its senders. The rooms' windows bound what it holds.
type mailbox[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{ready: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(items ...T) {
	m.mu.Lock()
	m.items = append(m.items, items...)
	m.mu.Unlock()
	m.signal()
}

func (m *mailbox[T]) signal() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// take returns up to limit items without waiting.
func (m *mailbox[T]) take(limit int) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := min(limit, len(m.items))
	taken := m.items[:n:n]
	if m.items = m.items[n:]; len(m.items) > 0 {
		m.signal()
	} else {
		m.items = nil
	}
	return taken
}

// wait returns from one to limit items, or none once ctx has ended.
func (m *mailbox[T]) wait(ctx context.Context, limit int) []T {
	for ctx.Err() == nil {
		if items := m.take(limit); len(items) > 0 {
			return items
		}
		select {
		case <-m.ready:
		case <-ctx.Done():
		}
	}
	return nil
}
