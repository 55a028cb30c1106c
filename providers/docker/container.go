package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers/internal/hosted"
)

const (
	// exitTimeout is how long a container has to end before it is killed.
	exitTimeout = 2 * time.Second
	// removeRounds is how many times requestTimeout a container may take to go.
	removeRounds = 9
)

// Start implements [hosted.Host].
func (h *host) Start(ctx context.Context, spec hosted.Spec) (*hosted.Sandbox, error) {
	config, hostConfig := h.runSettings(spec)
	if spec.LargeFiles != "" {
		large, err := h.mountLarge(ctx, spec.LargeFiles)
		if err != nil {
			return nil, err
		}
		hostConfig.Mounts = append(hostConfig.Mounts, large)
	}
	return h.launch(ctx, config, hostConfig, spec)
}

// launch starts a container. Of spec it takes the streams, and whether it is for a session.
func (h *host) launch(ctx context.Context, config *container.Config, hostConfig *container.HostConfig, spec hosted.Spec) (*hosted.Sandbox, error) {
	if h.podman != nil {
		h.podman.adapt(hostConfig)
	}
	// With a name, the container can be removed even if the engine's reply is lost.
	name := "fanseal-" + strings.ToLower(rand.Text())
	created, err := h.client.ContainerCreate(ctx, config, hostConfig, nil, nil, name)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("creating a container: %w", err), h.remove(name))
	}
	id := created.ID
	streams, err := h.client.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil && h.podman != nil {
		// Podman sets a container up as it attaches, but only a start says why that fails.
		err = cmp.Or(h.client.ContainerStart(ctx, id, container.StartOptions{}), err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("attaching to a container: %w", err), h.remove(id))
	}
	if err := h.client.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		streams.Close()
		return nil, errors.Join(fmt.Errorf("starting a container: %w", err), h.remove(id))
	}
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = stdcopy.StdCopy(spec.Stdout, spec.Stderr, streams.Reader) // Examine finds out why it ended
	}()
	watching, stopWatching := context.WithCancel(context.Background())
	return &hosted.Sandbox{
		ID: id, Stdin: streams.Conn, Gone: gone, PollMeminfo: h.gVisor, Look: h.looker(ctx, id),
		Examine: h.watch(watching, id, gone, spec.Workdir != ""),
		Destroy: func() error {
			stopWatching()
			streams.Close()
			<-gone
			if h.removesItself(id) {
				return nil
			}
			return h.remove(id)
		},
	}, nil
}

// removesItself reports whether a container goes by itself, as it should once its stdin
// is closed. That spares the engine a call of the runtime to kill it.
func (h *host) removesItself(id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	removed, failed := h.client.ContainerWait(ctx, id, container.WaitConditionRemoved)
	select {
	case status := <-removed:
		return status.Error == nil
	case err := <-failed:
		return errdefs.IsNotFound(err)
	}
}

// remove returns once the container is gone. An engine that is down removes it when it is back.
func (h *host) remove(id string) error {
	// gVisor can take a minute to die once its guest has used up its processes. That is worth waiting for; a hung engine is not.
	return retry.Policy{Tries: removeRounds}.Do(context.Background(),
		func() error { return h.tryRemove(id) },
		func(error) (time.Duration, bool) { return 0, h.ping(requestTimeout/4) == nil })
}

func (h *host) tryRemove(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	return retry.Policy{First: 5 * time.Millisecond}.Do(ctx, func() error {
		err := h.client.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) || client.IsErrConnectionFailed(err) {
			return nil
		}
		if errdefs.IsConflict(err) { // the engine is already removing it
			removed, failed := h.client.ContainerWait(ctx, id, container.WaitConditionRemoved)
			select {
			case <-removed:
			case err = <-failed:
			}
		}
		return fmt.Errorf("removing the container %.20s: %w", id, err)
	}, func(error) (time.Duration, bool) { return 0, true })
}
