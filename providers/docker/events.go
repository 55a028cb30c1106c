package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

// watch listens for the engine's first bad news about one container, until ctx ends. It
// listens from the start, since the engine soon forgets both old events and ended containers.
// A session outlives a kill for memory. A run ends with it, even if its other processes go on.
// examine returns what the engine has said, after a short wait for news that is on its way.
func (h *host) watch(ctx context.Context, id string, gone <-chan struct{}, session bool) (examine func() boot.Evidence) {
	wanted := filters.NewArgs(filters.Arg("container", id), filters.Arg("event", string(events.ActionKill)), filters.Arg("event", string(events.ActionPause)))
	if !session {
		wanted.Add("event", string(events.ActionOOM))
	}
	var evidence boot.Evidence
	heard := make(chan struct{})
	go func() {
		messages, failed := h.client.Events(ctx, events.ListOptions{Since: "1", Filters: wanted})
		select {
		case message := <-messages:
			if evidence.OutOfMemory = message.Action == events.ActionOOM; !evidence.OutOfMemory {
				evidence.Err = errors.New("the container was stopped from outside, or its engine is shutting down")
			}
		case err := <-failed:
			evidence = lostEngine(err)
		}
		close(heard)
		if evidence.OutOfMemory {
			_ = h.client.ContainerKill(ctx, id, "KILL") // it may have ended already
		}
	}()
	return func() boot.Evidence {
		wait := 100 * time.Millisecond
		if lifecycle.Closed(gone) {
			wait = 2 * time.Second // news of a kill can come well after the container's end
		}
		select {
		case <-heard:
			return evidence
		case <-time.After(wait):
		}
		// An engine that hangs sends no events either.
		if err := h.ping(requestTimeout); err != nil {
			return lostEngine(err)
		}
		return boot.Evidence{}
	}
}

func lostEngine(err error) boot.Evidence {
	return boot.Evidence{Err: fmt.Errorf("lost the Docker engine: %w", err)}
}
