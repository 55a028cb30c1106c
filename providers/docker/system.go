package docker

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

const (
	systemProcesses = 1024
	// systemThreads is the limit on gVisor itself, which takes about eight threads for each guest process.
	systemThreads    = 10 * systemProcesses
	defaultDiskBytes = 10 << 30
	// leastMemoryBytes is what the engine needs to start a container.
	leastMemoryBytes = 6 << 20
	// pollTime is the least time between two looks at a sandbox's disk.
	pollTime = time.Second
)

// rootCapabilities are the engine's usual ones, less raw sockets, device files and file capabilities.
var rootCapabilities = []string{"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}

//go:embed init.sh
var initSh string

// A machine is a running container of a task's own image.
type machine struct {
	*hosted.Sandbox
	host    *host
	image   pinnedImage
	workdir string
	// life ends when the container has, or must. Its cause is a [limitError] if a limit ended it.
	life context.Context
	end  context.CancelCauseFunc
	// destroy returns once the container is gone, and may be called again.
	destroy func() error
}

// A limitError says which limit ended a sandbox. That is the task's doing, and so an answer.
type limitError struct{ error }

func (r *room) diskBytes() int64 { return cmp.Or(r.Config.DiskBytes, defaultDiskBytes) }

func (r *room) mostCPUs() float64 { return cmp.Or(r.Config.CPUs, float64(r.engine.NCPU)) }

// admitSandbox declines a sandbox that the room cannot give.
func (r *room) admitSandbox(sandbox *record.Sandbox) error {
	switch {
	case sandbox.MemoryBytes > r.engine.MemTotal:
		return decline("the task needs %d MiB of memory and the Docker engine has %d MiB; use a larger machine", sandbox.MemoryBytes>>20, r.engine.MemTotal>>20)
	case sandbox.MemoryBytes < leastMemoryBytes:
		return decline("the task's memory limit is below the %d MiB that a container needs; raise it", leastMemoryBytes>>20)
	}
	return nil
}

func (r *room) systemSettings(sandbox *record.Sandbox, image pinnedImage, lifetime time.Duration) (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image: image.id, Entrypoint: []string{"/bin/sh", "-c", initSh, "init", strconv.Itoa(int(lifetime.Seconds()))},
		Env: sandbox.Env, WorkingDir: cmp.Or(sandbox.Workdir, image.workdir, "/"), Hostname: "sandbox", User: "0:0",
		Labels:    owner.Labels(time.Now().Add(lifetime)),
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}, StopSignal: "SIGKILL",
	}
	limits := container.Resources{
		Memory: sandbox.MemoryBytes, PidsLimit: new(int64(systemProcesses)),
		// One call can give a file any size, between two looks at the disk.
		Ulimits: []*container.Ulimit{{Name: "core"}, {Name: "fsize", Soft: r.diskBytes(), Hard: r.diskBytes()}},
	}
	if r.host.cpus > 0 {
		const least = 0.01
		limits.NanoCPUs = int64(1e9 * max(least, min(cmp.Or(float64(sandbox.MilliCPUs)/1000, r.host.cpus), r.mostCPUs())))
	}
	if r.host.runsc {
		limits.Memory += gVisorBytes
		limits.PidsLimit = new(int64(systemThreads))
	}
	if r.host.gVisor {
		limits.Ulimits = append(limits.Ulimits, &container.Ulimit{Name: "nproc", Soft: systemProcesses, Hard: systemProcesses})
	}
	limits.MemorySwap = limits.Memory
	network := "none"
	if sandbox.Network && r.traits.Network {
		network = r.bridge
	}
	return config, &container.HostConfig{
		Runtime: r.host.runtime, NetworkMode: container.NetworkMode(network), ExtraHosts: []string{config.Hostname + ":127.0.0.1"}, IpcMode: "private",
		CapDrop: []string{"ALL"}, CapAdd: rootCapabilities, Resources: limits,
		AutoRemove: true, Init: new(false), LogConfig: container.LogConfig{Type: "none"},
	}
}

// startMachine starts a container that ends by itself some time after lifetime.
func (r *room) startMachine(sandbox *record.Sandbox, image pinnedImage, lifetime time.Duration) (*machine, error) {
	// The caller cannot cancel this: a half-made container could not be destroyed.
	ctx, cancel := context.WithTimeout(context.Background(), filesTime)
	defer cancel()
	config, hostConfig := r.systemSettings(sandbox, image, lifetime+2*filesTime)
	started, err := r.host.launch(ctx, config, hostConfig, hosted.Spec{Stdout: io.Discard, Stderr: io.Discard, Workdir: config.WorkingDir})
	switch {
	case err == nil:
	case !isEngineTrouble(err) && (errdefs.IsInvalidArgument(err) || strings.Contains(err.Error(), "/bin/sh") || strings.Contains(err.Error(), "not a directory")):
		return nil, decline("the image does not start: %.400s; it needs /bin/sh, and a work folder that is a folder", err)
	default:
		return nil, err
	}
	m := &machine{Sandbox: started, host: r.host, image: image, workdir: config.WorkingDir}
	m.life, m.end = context.WithCancelCause(context.Background())
	m.destroy = sync.OnceValue(func() error {
		m.end(errGone)
		return started.Destroy()
	})
	go m.tend(r.diskBytes())
	return m, nil
}

// tend watches the container's disk while it lives.
func (m *machine) tend(diskBytes int64) {
	for wait := pollTime; ; {
		select {
		case <-m.Gone:
			m.end(errGone)
			return
		case <-m.life.Done():
			return
		case <-time.After(wait):
		}
		go m.tell("")
		began := time.Now()
		found, _, err := m.host.client.ContainerInspectWithRaw(m.life, m.ID, true)
		if err == nil && found.SizeRw != nil && *found.SizeRw > diskBytes {
			m.end(limitError{fmt.Errorf("the sandbox was ended for writing more than the room's disk limit of %d MiB", diskBytes>>20)})
			_ = m.destroy() // the session's Close reports it
		}
		wait = max(pollTime, 4*time.Since(began)) // the engine adds up every file
	}
}

// tell sends a line to process 1. One that is lost shows as a step that does not stop.
func (m *machine) tell(line string) { _, _ = io.WriteString(m.Stdin, line+"\n") }

// explain returns why an exchange with the container has failed: a limit, the engine, or else what ran in it.
func (m *machine) explain(ctx context.Context, began time.Time, err error) error {
	if limit, ok := errors.AsType[limitError](context.Cause(m.life)); ok {
		return limit
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case <-m.Gone:
	case <-time.After(exitTimeout): // a command's output ends before its container's
	}
	if outside := m.Examine().Err; outside != nil {
		return outside
	}
	if m.host.killedForMemory(m.ID, began) {
		return errOutOfMemory
	}
	return &providers.FaultError{Kind: providers.Crashed, Err: fmt.Errorf("the sandbox stopped working, as it does if process 1 is killed or sh is removed: %w", err)}
}

var (
	errGone        = errors.New("the container has ended")
	errOutOfMemory = limitError{errors.New("the sandbox was ended for going over its memory limit")}
)
