package docker

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

const (
	nobody    = 65534
	maxInodes = 64 << 10

	// These are the limits of a run, and of a lasting session.
	maxProcesses, systemProcesses = 128, 1024
	// The engine's limits count gVisor's own memory and threads. Each guest process takes about eight threads.
	maxThreads, systemThreads = 32 * maxProcesses, 10 * systemProcesses
	gVisorBytes               = 64 << 20
	// gVisorSessionBytes leaves the driver time to stop a step before the kernel stops gVisor.
	gVisorSessionBytes = 384 << 20
)

// rootCapabilities are the engine's usual ones, less raw sockets, device files and file capabilities.
var rootCapabilities = []string{"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}

// bounds are a guest's limits. threads takes the place of processes for gVisor itself.
type bounds struct {
	lifetime                        time.Duration
	memoryBytes, processes, threads int64
	cpus                            float64
}

// commonSettings are those of every sandbox, which starts with no network and no capabilities.
func (h *host) commonSettings(image pinnedImage, argv []string, b bounds) (*container.Config, *container.HostConfig) {
	limits := container.Resources{Memory: b.memoryBytes, NanoCPUs: int64(b.cpus * 1e9), PidsLimit: &b.processes, Ulimits: []*container.Ulimit{ulimit("core", 0)}}
	if h.runsc {
		limits.Memory, limits.PidsLimit = limits.Memory+gVisorBytes, &b.threads
	}
	if h.gVisor {
		// Under runc this would count the processes of every sandbox together.
		limits.Ulimits = append(limits.Ulimits, ulimit("nproc", b.processes))
	}
	limits.MemorySwap = limits.Memory
	config := &container.Config{
		Image: image.id, Entrypoint: argv, Hostname: "sandbox", Labels: owner.Labels(time.Now().Add(b.lifetime)),
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// A program could catch another signal, and make the engine's shutdown look like its own exit.
		StopSignal: "SIGKILL",
	}
	return config, &container.HostConfig{
		Runtime: h.runtime, NetworkMode: "none", IpcMode: "private", CapDrop: []string{"ALL"}, Resources: limits,
		AutoRemove: true, Init: new(false), LogConfig: container.LogConfig{Type: "none"},
	}
}

func ulimit(name string, most int64) *container.Ulimit {
	return &container.Ulimit{Name: name, Soft: most, Hard: most}
}

// runSettings are for a run or a shell session: a user with no rights, who can write only to scratch folders.
func (h *host) runSettings(spec hosted.Spec) (*container.Config, *container.HostConfig) {
	b := bounds{lifetime: hosted.MakeTime + spec.Lifetime, memoryBytes: spec.MemoryBytes + hosted.SpareBytes, processes: maxProcesses, threads: maxThreads, cpus: h.cpus}
	if h.gVisor && spec.Workdir != "" {
		b.memoryBytes += gVisorSessionBytes
	}
	config, hostConfig := h.commonSettings(h.image, spec.Argv, b)
	config.Env, config.WorkingDir, config.User = hosted.Env, "/", fmt.Sprintf("%d:%[1]d", nobody)
	// Mode "none" alone has the engine set up a network stack, which takes longer than all the rest.
	config.NetworkDisabled = true
	// Some versions of gVisor let a guest stop process 1, and with it the clock. It still cannot spin for ever.
	if seconds := int64(spec.Lifetime.Seconds() * math.Ceil(h.cpus)); h.gVisor && seconds > 0 {
		hostConfig.Ulimits = append(hostConfig.Ulimits, ulimit("cpu", seconds))
	}
	hostConfig.ReadonlyRootfs, hostConfig.Tmpfs, hostConfig.ShmSize = true, h.scratchFolders(spec), hosted.ShmBytes
	hostConfig.SecurityOpt = []string{"no-new-privileges"}
	return config, hostConfig
}

// scratchFolders returns each tmpfs with its options. The image's volumes get one that is read-only.
func (h *host) scratchFolders(spec hosted.Spec) map[string]string {
	folders := map[string]string{}
	for _, volume := range h.image.volumes {
		folders[volume] = "ro"
	}
	access := fmt.Sprintf("mode=755,uid=%d,gid=%[1]d", nobody)
	if spec.Kept {
		access = "mode=1777"
	}
	for folder, size := range spec.Folders() {
		folders[folder] = fmt.Sprintf("rw,exec,nosuid,nodev,size=%d,nr_inodes=%d,%s", size, maxInodes, access)
	}
	return folders
}

// lastingSettings are for a lasting session: root, in a system that it can change.
func (r *room) lastingSettings(sandbox *record.Sandbox, image pinnedImage, lifetime time.Duration) (*container.Config, *container.HostConfig) {
	b := bounds{lifetime: lifetime, memoryBytes: sandbox.MemoryBytes, processes: systemProcesses, threads: systemThreads}
	if r.host.cpus > 0 {
		const least = 0.01
		b.cpus = max(least, min(cmp.Or(float64(sandbox.MilliCPUs)/1000, r.host.cpus), r.mostCPUs()))
	}
	config, hostConfig := r.host.commonSettings(image, lasting.InitArgv(lifetime), b)
	config.WorkingDir, config.User = cmp.Or(sandbox.Workdir, image.workdir, "/"), "0:0"
	hostConfig.CapAdd, hostConfig.ExtraHosts = rootCapabilities, []string{config.Hostname + ":127.0.0.1"}
	// One call can give a file any size, between two looks at the disk.
	hostConfig.Ulimits = append(hostConfig.Ulimits, ulimit("fsize", r.diskBytes()))
	if sandbox.Network && r.traits.Network {
		hostConfig.NetworkMode = container.NetworkMode(r.bridge)
	}
	return config, hostConfig
}
