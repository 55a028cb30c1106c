package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/providers/internal/owner"
)

// requestTimeout is how long the engine may take over a simple request.
const requestTimeout = 20 * time.Second

func connect(endpoint string) (*client.Client, error) {
	found, err := findEngine(endpoint)
	if err != nil {
		return nil, err
	}
	address := found.address
	scheme, _, _ := strings.Cut(address, "://")
	var options []client.Opt
	switch scheme {
	case "unix", "npipe":
	case "tcp":
		options = found.withTLS()
	case "ssh":
		return nil, errors.New("a Docker engine cannot be reached by ssh://: forward its socket with ssh -L, or run the worker on that machine")
	default:
		return nil, fmt.Errorf("%.80q is not a Docker engine's address: want one such as unix:///var/run/docker.sock or tcp://host:2376", address)
	}
	engine, err := client.NewClientWithOpts(append(options, client.WithHost(address), client.WithVersionFromEnv(), client.WithAPIVersionNegotiation())...)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to the Docker engine (see DOCKER_HOST and DOCKER_CERT_PATH): %w", err)
	}
	return engine, nil
}

func (h *host) info(ctx context.Context) (system.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	info, err := h.client.Info(ctx)
	if err == nil {
		return info, nil
	}
	address := h.client.DaemonHost()
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, context.Canceled):
		return info, err
	case strings.Contains(text, "permission denied"):
		return info, fmt.Errorf("this user may not use the Docker engine at %s: run `sudo usermod -aG docker $USER` and log in again, or use a bubblewrap room", address)
	case strings.Contains(text, "tls") || strings.Contains(text, "certificate") || strings.Contains(text, "https"):
		return info, fmt.Errorf("no secure connection to the Docker engine at %s: check DOCKER_TLS_VERIFY, and ca.pem, cert.pem and key.pem in DOCKER_CERT_PATH: %w", address, err)
	case client.IsErrConnectionFailed(err) || errors.Is(err, context.DeadlineExceeded):
		return info, fmt.Errorf("no Docker engine answers at %s: start it (Docker Desktop, or sudo systemctl start docker), or set DOCKER_HOST or the Docker context to one that runs", address)
	}
	return info, fmt.Errorf("asking the Docker engine at %s about itself: %w", address, err)
}

func lostEngine(err error) error { return fmt.Errorf("lost the Docker engine: %w", err) }

func (h *host) ping(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err := h.client.Ping(ctx)
	return err
}

// reap removes the containers and volumes of workers that are dead.
func (h *host) reap(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ours := filters.NewArgs(filters.Arg("label", owner.Label+"="+owner.LabelValue))
	containers, err := h.client.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return fmt.Errorf("listing containers: %w", err)
	}
	for _, c := range containers {
		if !owner.Abandoned(c.Labels, time.Now()) {
			continue
		}
		if err := h.remove(c.ID); err != nil {
			h.notice("a dead worker's container stays: %v", err)
		} else {
			h.notice("removed %.12s, a dead worker's container", c.ID)
		}
	}
	listed, err := h.client.VolumeList(ctx, volume.ListOptions{Filters: ours})
	if err != nil {
		h.notice("cannot look for dead workers' volumes: %v", err)
	}
	for _, v := range listed.Volumes {
		if !owner.Abandoned(v.Labels, time.Now()) {
			continue
		}
		if err := h.removeVolume(v.Name); err != nil {
			h.notice("a dead worker's volume stays: %v", err)
		}
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
