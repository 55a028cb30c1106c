package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

// watch listens for the engine's first bad news about one container, until ctx ends. It
// listens from the start, since the engine soon forgets both old events and ended containers.
// A session outlives a pause or a kill for memory. A run ends with either, even if its other processes go on.
// examine returns what the engine has said, after a short wait for news that is on its way.
func (h *host) watch(ctx context.Context, id string, gone <-chan struct{}, session bool) (examine func() boot.Evidence) {
	wanted := filters.NewArgs(filters.Arg("container", id), filters.Arg("event", string(events.ActionKill)), filters.Arg("event", string(events.ActionPause)))
	listening, outOfMemory := context.WithCancel(ctx)
	switch {
	case h.podman != nil && session:
		h.watchMemory(ctx, id, func() {})
	case h.podman != nil:
		h.watchMemory(ctx, id, outOfMemory)
	case !session:
		wanted.Add("event", string(events.ActionOOM))
	}
	var evidence boot.Evidence
	heard := make(chan struct{})
	go func() {
		defer outOfMemory()
		action, err := h.firstEvent(listening, wanted)
		if listening.Err() != nil && ctx.Err() == nil {
			action, err = events.ActionOOM, nil
		}
		switch {
		case err != nil:
			evidence.Err = lostEngine(err)
		case action == events.ActionOOM:
			evidence.OutOfMemory = true
		default:
			evidence.Err = errors.New("the container was stopped or paused from outside, or its engine is shutting down")
		}
		close(heard)
		if !session && (action == events.ActionOOM || action == events.ActionPause) {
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
			return boot.Evidence{Err: lostEngine(err)}
		}
		return boot.Evidence{}
	}
}

// firstEvent listens again whenever the stream ends while the engine still answers, since proxies close quiet streams.
func (h *host) firstEvent(ctx context.Context, wanted filters.Args) (action events.Action, _ error) {
	err := retry.Policy{First: 50 * time.Millisecond, Max: time.Second}.Do(ctx, func() error {
		messages, failed := h.client.Events(ctx, events.ListOptions{Since: "1", Filters: wanted})
		select {
		case message := <-messages:
			action = message.Action
			return nil
		case err := <-failed:
			return err
		}
	}, func(error) (time.Duration, bool) { return 0, ctx.Err() == nil && h.ping(requestTimeout) == nil })
	return action, err
}

// killedForMemory reports whether the kernel has killed one of a container's processes for memory since then.
func (h *host) killedForMemory(id string, since time.Time) bool {
	if h.podman != nil {
		kills, ok := h.podman.kills.Load(id)
		return ok && kills.(*memoryKills).latest().After(since)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // the news may be on its way
	defer cancel()
	messages, failed := h.client.Events(ctx, events.ListOptions{
		Since:   fmt.Sprintf("%d.%09d", max(since.Unix(), 1), since.Nanosecond()),
		Filters: filters.NewArgs(filters.Arg("container", id), filters.Arg("event", string(events.ActionOOM))),
	})
	var err error
	select {
	case <-messages:
	case err = <-failed:
	}
	return err == nil
}
