package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/system"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// A room adds lasting sessions to what the room's image offers.
type room struct {
	*hosted.Room
	host   *host
	traits record.Traits
	images taskImages
	// engine is what the engine said of itself when the room opened.
	engine system.Info
	// bridge names the network that builds and sandboxes get, if they get one.
	bridge string
}

// Traits implements [providers.Room].
func (r *room) Traits() record.Traits { return r.traits }

// OpenSession implements [providers.SessionRoom].
func (r *room) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	if spec.Needs.Language != record.System && spec.Needs.Language != record.Processes {
		return r.Room.OpenSession(ctx, spec)
	}
	if err := providers.Admit(r.traits, spec.Needs); err != nil {
		return nil, err
	}
	if err := r.host.ping(requestTimeout); err != nil {
		return nil, &providers.FaultError{Kind: providers.Broken, Err: lostEngine(err)}
	}
	return lasting.Open(spec, r.startSandbox), nil
}

// offerSystem completes the traits.
func (r *room) offerSystem(ctx context.Context) error {
	system := boot.Wants(r.Config, record.System)
	if r.traits = r.Room.Traits(); !system && !boot.Wants(r.Config, record.Processes) {
		return nil
	}
	if err := r.checkNetwork(ctx); err != nil {
		return err
	}
	r.traits.Engines = maps.Clone(r.traits.Engines)
	if r.traits.Engines[record.Processes] = shell.Engine; system {
		r.traits.Engines[record.System] = shell.Engine
	}
	r.traits.Network = r.Config.Network == providers.NetworkAll
	if r.traits.Policy != "" {
		r.traits.Policy += "; in a task's image: "
	}
	r.traits.Policy += r.systemPolicy()
	return nil
}

func (r *room) buildsHaveNetwork() bool {
	return r.Config.Network == providers.NetworkBuild || r.Config.Network == providers.NetworkAll
}

// checkNetwork refuses a room that promises a network which its engine cannot give.
func (r *room) checkNetwork(ctx context.Context) error {
	if !r.buildsHaveNetwork() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := r.host.client.NetworkInspect(ctx, r.bridge, network.InspectOptions{})
	arguments := strings.Join(r.engine.Runtimes[r.host.runtime].Args, "=")
	switch {
	case errdefs.IsNotFound(err):
		return fmt.Errorf("the room has network: %s, but the Docker engine has no network called %s to give: start it without --bridge=none, or remove network", r.Config.Network, r.bridge)
	case err != nil:
		return fmt.Errorf("looking up the Docker engine's network: %w", err)
	case r.Config.Network == providers.NetworkAll && r.host.runsc && strings.Contains(arguments, "-network=none"):
		return errors.New("the room has network: all, but its runtime is set up with --network=none: take that out of the engine's daemon.json, or use network: build")
	}
	return nil
}

func (r *room) systemPolicy() string {
	sandboxes, builds := "none", "none"
	if r.Config.Network == providers.NetworkAll {
		sandboxes = "unfiltered-if-asked"
	}
	if r.buildsHaveNetwork() {
		builds = "unfiltered"
	}
	policy := fmt.Sprintf("runtime=%s network=%s root=writable user=any capabilities=%s memory=cgroup processes=%d disk=%dMiB-polled",
		r.host.runtime, sandboxes, strings.ToLower(strings.Join(rootCapabilities, ",")), systemProcesses, r.diskBytes()>>20)
	if r.host.cpus > 0 {
		policy += fmt.Sprintf(" cpus=as-asked-up-to-%g", r.mostCPUs())
	}
	if r.host.seccomp && !r.host.gVisor {
		policy += " seccomp"
	}
	return policy + fmt.Sprintf(" build-runtime=%s build-network=%s", r.engine.DefaultRuntime, builds)
}

// onlySystem reports whether a room has no use for an image of its own.
func onlySystem(config providers.Config) bool {
	if len(config.Languages) == 0 {
		return config.Image == "" && len(config.Command) == 0
	}
	return slices.Contains(config.Languages, record.System) && !slices.ContainsFunc(config.Languages, func(l record.Language) bool {
		return l != record.System && (l != record.Processes || config.Image != "")
	})
}
