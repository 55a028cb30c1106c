package docker

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"github.com/fanseal/fanseal/internal/retry"
)

// A podman is what a room knows of an engine that is Podman, behind its imitation of Docker's API.
type podman struct {
	rootless bool
	// kills maps the ID of each running container on this host to its *memoryKills.
	kills sync.Map
}

// findPodman returns nil for any other engine.
func (h *host) findPodman(ctx context.Context, info system.Info, runtime string) (*podman, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version, _ := h.client.ServerVersion(ctx) // an engine that does not say is taken for Docker
	if !slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return c.Name == "Podman Engine" }) {
		return nil, nil
	}
	if runtime != "" && runtime != info.DefaultRuntime {
		return nil, fmt.Errorf("the engine is Podman, which would run %s in place of %q: make that the runtime in its containers.conf, or remove runtime", info.DefaultRuntime, runtime)
	}
	return &podman{rootless: slices.Contains(info.SecurityOptions, "name=rootless")}, nil
}

// adapt changes a container's settings so that Podman makes of them what Docker would.
func (p *podman) adapt(config *container.HostConfig) {
	for folder, options := range config.Tmpfs {
		// Podman refuses these three. U gives a folder to the container's user, and inodes count as memory anyway.
		config.Tmpfs[folder] = owned.ReplaceAllString(inodes.ReplaceAllString(options, ""), "U")
	}
	for _, folder := range []string{"/run", "/var/tmp"} {
		// Under a read-only root, Podman would let anyone write to these.
		if _, mounted := config.Tmpfs[folder]; config.ReadonlyRootfs && !mounted {
			config.Tmpfs[folder] = "ro"
		}
	}
	for _, name := range []string{"nofile", "nproc"} {
		// As root, it would ask for a million of each, which a root that is itself confined cannot have.
		if !p.rootless && !slices.ContainsFunc(config.Ulimits, func(u *container.Ulimit) bool { return u.Name == name }) {
			config.Ulimits = append(config.Ulimits, ulimit(name, 16<<10))
		}
	}
}

var inodes, owned = regexp.MustCompile(`nr_inodes=\d+,`), regexp.MustCompile(`uid=\d+,gid=\d+`)

// watchMemory stands in for Docker's event, until ctx ends. It calls killed once, after the first kill for memory.
func (h *host) watchMemory(ctx context.Context, id string, killed func()) {
	found, err := h.client.ContainerInspect(ctx, id)
	if err != nil || found.State == nil {
		return
	}
	if kills := memoryKillsOf(id, found.State.Pid); kills != nil {
		h.podman.kills.Store(id, kills)
		go func() {
			defer h.podman.kills.Delete(id)
			for killed := sync.OnceFunc(killed); retry.Sleep(ctx, cgroupPollTime); {
				if !kills.latest().IsZero() {
					killed()
				}
			}
		}()
	}
}

// tryUser runs nothing as a user. Podman says that the image lacks one only to a command without streams.
func (h *host) tryUser(ctx context.Context, id, user string) error {
	created, err := h.client.ContainerExecCreate(ctx, id, container.ExecOptions{Cmd: []string{"/bin/sh", "-c", ""}, User: user, WorkingDir: "/"})
	if err != nil {
		return err
	}
	return h.client.ContainerExecStart(ctx, created.ID, container.ExecStartOptions{Detach: true})
}
