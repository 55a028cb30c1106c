package pool

import (
	"context"
	"sync"
)

// A fifo is like a channel whose senders never block. The rooms' windows bound what it holds.
type fifo[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

func newFIFO[T any]() *fifo[T] { return &fifo[T]{ready: make(chan struct{}, 1)} }

func (f *fifo[T]) push(items ...T) {
	f.mu.Lock()
	f.items = append(f.items, items...)
	f.mu.Unlock()
	f.wake()
}

func (f *fifo[T]) wake() {
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

// pop waits for items and returns at most limit of them, or nil once ctx has ended.
func (f *fifo[T]) pop(ctx context.Context, limit int) []T {
	for ctx.Err() == nil {
		f.mu.Lock()
		n := min(limit, len(f.items))
		items := f.items[:n:n]
		if f.items = f.items[n:]; len(f.items) > 0 {
			f.wake()
		} else {
			f.items = nil
		}
		f.mu.Unlock()
		if n > 0 {
			return items
		}
		select {
		case <-f.ready:
		case <-ctx.Done():
		}
	}
	return nil
}
