// Package docker provides rooms whose sandboxes are locked-down Docker
// containers: tier container, or tier kernel under gVisor.
//
// Each run gets a fresh container with no network, a read-only root, a small
// scratch folder, no capabilities, no new privileges, a non-root user, and limits
// on memory, CPU and processes. A container ends when its worker's connection
// closes, or at its own deadline, and the engine then removes it. Shared jobs of the
// same code take turns in one container, which is cleaned between them.
//
// A lasting session runs in the room's image or a task's own, where root may change
// the system and leave services running. Each of its commands is an exec.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/record"
)

// A host is one engine, with the image and the confinement of one room.
type host struct {
	client *client.Client
	// notice writes a line for the room's operator.
	notice func(format string, args ...any)
	image  pinnedImage
	// runsc is set if the runtime's name, path or type says that it is gVisor.
	runtime string
	runsc   bool
	// gVisor is set once a probe inside a sandbox has confirmed that.
	gVisor bool
	// cpus is zero where the engine cannot limit them.
	cpus    float64
	seccomp bool
	// podman is nil for Docker itself.
	podman  *podman
	volumes volumes
}

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "docker", Open: Open, Concurrency: 4,
		Languages: append(guest.RoomLanguages(), record.Processes, record.System),
		Settings:  []string{"image", "runtime", "command", "engine", "cpus", "endpoint", "network", "disk"},
	}
}

// Open implements [providers.Opener]. The engine is the one at Endpoint, else at DOCKER_HOST,
// else that of the Docker context. The room is a [providers.SessionRoom]. With no Image it offers only lasting sessions that bring one.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	return open(ctx, config, network.NetworkBridge)
}

func open(ctx context.Context, config providers.Config, bridge string) (providers.Room, error) {
	if onlySystem(config) {
		config.Image = ""
	} else if config.Image == "" {
		return nil, errors.New(`a docker room needs an image for any language but system, such as image: "node:22-slim"`)
	}
	engine, err := connect(config.Endpoint)
	if err != nil {
		return nil, err
	}
	h := &host{client: engine, volumes: volumes{byFolder: map[string]*copied{}}}
	r := &room{Room: hosted.New(h, config, nil), host: h, bridge: bridge}
	h.notice = r.Notice
	r.KeepSandboxes()
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *room) open(ctx context.Context) (err error) {
	h, config := r.host, r.Config
	if r.engine, err = h.info(ctx); err != nil {
		return err
	}
	if h.podman, err = h.findPodman(ctx, r.engine, config.Runtime); err != nil {
		return err
	}
	if err := h.configure(r.engine, config); err != nil {
		return err
	}
	if err := h.reap(ctx); err != nil {
		return err
	}
	var facts boot.Facts
	probed := "the image " + config.Image
	if config.Image != "" {
		if h.image, err = h.pin(ctx, config.Image); err != nil {
			return err
		}
		facts, err = r.Probe(ctx)
	} else if h.runsc {
		probed = "a first sandbox"
		facts, err = r.probeKernel(ctx)
	}
	if err != nil && h.runsc {
		return fmt.Errorf("%s under %s: %w; some builds of runsc need \"runtimeArgs\": [\"--network=none\"] in the engine's daemon.json", probed, h.runtime, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", probed, err)
	}
	traits := record.Traits{Provider: Provider().Name, Isolation: record.Container, Engines: map[record.Language]record.Engine{}}
	if h.gVisor = h.runsc && facts.GVisor(); h.gVisor {
		traits.Isolation = record.Kernel
	} else if h.runsc {
		r.Notice("the runtime %s does not look like gVisor from inside, so the tier is container", h.runtime)
	}
	if config.Image == "" {
		r.Room.Room.Offer(traits)
		return r.offerSystem(ctx)
	}
	traits.Image, traits.Environment, traits.Policy = config.Image, h.image.digest, h.policy()
	if err := r.Offer(ctx, traits); err != nil {
		return err
	}
	return r.offerSystem(ctx)
}

// configure checks that the engine can confine a sandbox as the room asks.
func (h *host) configure(info system.Info, config providers.Config) error {
	h.runtime = cmp.Or(config.Runtime, info.DefaultRuntime)
	runtime, reported := info.Runtimes[h.runtime]
	switch {
	case info.OSType != "linux":
		return fmt.Errorf("the Docker engine runs %s containers: switch it to Linux containers", info.OSType)
	case !reported:
		return fmt.Errorf("the Docker engine has no runtime %q, only %s: for gVisor, install runsc, run `sudo runsc install` and restart the engine",
			h.runtime, strings.Join(sortedKeys(info.Runtimes), ", "))
	case !info.MemoryLimit || !info.PidsLimit:
		return errors.New("the Docker engine cannot limit memory and processes: give it the memory and pids cgroup controllers (rootless Docker needs cgroup v2)")
	case config.CPUs > float64(info.NCPU):
		return fmt.Errorf("the room asks for %g CPUs and the Docker engine has %d: lower cpus", config.CPUs, info.NCPU)
	case config.CPUs > 0 && !info.CPUCfsQuota:
		return errors.New("the Docker engine cannot limit CPU: give it the cpu cgroup controller, or remove cpus")
	case info.CPUCfsQuota:
		h.cpus = cmp.Or(config.CPUs, 1)
	}
	names := strings.ToLower(h.runtime + " " + runtime.Path + " " + runtime.Type)
	h.runsc = strings.Contains(names, "runsc") || strings.Contains(names, "gvisor")
	for _, option := range info.SecurityOptions {
		h.seccomp = h.seccomp || strings.Contains(option, "name=seccomp") && !strings.Contains(option, "unconfined")
	}
	return nil
}

func (h *host) policy() string {
	policy := fmt.Sprintf("runtime=%s network=none root=read-only user=%d capabilities=none no-new-privileges memory=cgroup processes=%d", h.runtime, nobody, maxProcesses)
	if h.cpus > 0 {
		policy += fmt.Sprintf(" cpus=%g", h.cpus)
	}
	// gVisor does not apply the engine's filter to its guests.
	if h.seccomp && !h.gVisor {
		policy += " seccomp"
	}
	return policy
}

// Close implements [hosted.Host].
func (h *host) Close() error { return errors.Join(h.removeVolumes(), h.client.Close()) }
