package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/fanseal/fanseal/providers/internal/boot"
)

// A watcher waits for the engine's first bad news about one container. It listens
// from the start, since the engine soon forgets both old events and ended containers.
type watcher struct {
	host *host
	stop context.CancelFunc
	// evidence may be read once heard is closed.
	heard    chan struct{}
	evidence boot.Evidence
}

// watch starts a watcher. A kill for memory is news only if outOfMemory is set, which is then called.
func (h *host) watch(id string, outOfMemory func()) *watcher {
	wanted := filters.NewArgs(filters.Arg("container", id), filters.Arg("event", string(events.ActionKill)), filters.Arg("event", string(events.ActionPause)))
	if outOfMemory != nil {
		wanted.Add("event", string(events.ActionOOM))
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{host: h, stop: stop, heard: make(chan struct{})}
	go func() {
		defer close(w.heard)
		messages, failed := h.client.Events(ctx, events.ListOptions{Since: "1", Filters: wanted})
		select {
		case message := <-messages:
			if w.evidence.OutOfMemory = message.Action == events.ActionOOM; w.evidence.OutOfMemory {
				outOfMemory()
			} else {
				w.evidence.Err = errors.New("the container was stopped from outside, or its engine is shutting down")
			}
		case err := <-failed:
			w.evidence = lostEngine(err)
		}
	}()
	return w
}

// examine returns what the engine has said, after a short wait for news that is on its way.
func (w *watcher) examine(gone <-chan struct{}) boot.Evidence {
	wait := 100 * time.Millisecond
	select {
	case <-gone: // news of a kill can come well after the container's end
		wait = 2 * time.Second
	default:
	}
	select {
	case <-w.heard:
		return w.evidence
	case <-time.After(wait):
	}
	// An engine that hangs sends no events either.
	if err := w.host.ping(requestTimeout); err != nil {
		return lostEngine(err)
	}
	return boot.Evidence{}
}

func lostEngine(err error) boot.Evidence {
	return boot.Evidence{Err: fmt.Errorf("lost the Docker engine: %w", err)}
}
