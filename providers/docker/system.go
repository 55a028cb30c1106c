package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"

	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/record"
)

const (
	defaultDiskBytes = 10 << 30
	// leastMemoryBytes is what the engine needs to start a container.
	leastMemoryBytes = 6 << 20
	// pollTime is the least time between two looks at a sandbox's disk.
	pollTime = time.Second
)

func (r *room) diskBytes() int64 { return cmp.Or(r.Config.DiskBytes, defaultDiskBytes) }

func (r *room) mostCPUs() float64 { return cmp.Or(r.Config.CPUs, float64(r.engine.NCPU)) }

// admitSandbox declines a sandbox that the room cannot give.
func (r *room) admitSandbox(sandbox *record.Sandbox) error {
	switch {
	case sandbox.MemoryBytes > r.engine.MemTotal:
		return lasting.Decline("the task needs %d MiB of memory and the Docker engine has %d MiB; use a larger machine", sandbox.MemoryBytes>>20, r.engine.MemTotal>>20)
	case sandbox.MemoryBytes < leastMemoryBytes:
		return lasting.Decline("the task's memory limit is below the %d MiB that a container needs; raise it", leastMemoryBytes>>20)
	}
	return nil
}

// imageFor returns the image that a sandbox starts from. The source is empty for the room's own.
func (r *room) imageFor(ctx context.Context, order lasting.Order) (_ pinnedImage, from source, err error) {
	switch {
	case order.OwnImage() && r.Config.Image == "":
		err = lasting.Decline("the session names no image, and the room has none for it; name one, or give the room an image (and processes, if it lists languages)")
	case order.OwnImage():
		return r.host.image, from, nil
	case r.traits.Engines[record.System] == "":
		err = lasting.Decline("the session names an image, and the room's languages leave out system")
	default:
		from, err = sourceOf(order)
	}
	if err != nil {
		return pinnedImage{}, from, err
	}
	image, err := r.taskImage(ctx, from)
	return image, from, err
}

// startSandbox is the room's [lasting.Maker]. The container ends by itself some time after the order's lifetime.
func (r *room) startSandbox(ctx context.Context, order lasting.Order) (*lasting.Sandbox, error) {
	if err := r.admitSandbox(&order.Sandbox); err != nil {
		return nil, err
	}
	image, from, err := r.imageFor(ctx, order)
	if err != nil {
		return nil, err
	}
	// The caller cannot cancel this: a half-made container could not be destroyed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lasting.StartTime)
	defer cancel()
	config, hostConfig := r.lastingSettings(&order.Sandbox, image, order.Lifetime+2*lasting.StartTime)
	workdir := config.WorkingDir
	if order.OwnImage() {
		config.WorkingDir = "/" // the session makes the folder, so that the image's user can write to it
	}
	started, err := r.host.launch(ctx, config, hostConfig, hosted.Spec{Stdout: io.Discard, Stderr: io.Discard, Workdir: workdir})
	switch {
	case err == nil:
	case errdefs.IsNotFound(err):
		r.images.byName.Delete(from.name) // it was removed, so the next session gets it again
		return nil, err
	case !isEngineTrouble(err) && (errdefs.IsInvalidArgument(err) || strings.Contains(err.Error(), "/bin/sh") || strings.Contains(err.Error(), "not a directory")):
		return nil, lasting.Decline("the image does not start: %.400s; it needs /bin/sh, and a work folder that is a folder", err)
	default:
		return nil, err
	}
	started.Exec, started.Destroy = r.host.execIn(started.ID, image.user), sync.OnceValue(started.Destroy)
	started.KilledForMemory = func(since time.Time) bool { return r.host.killedForMemory(started.ID, since) }
	sandbox := started.Lasting()
	sandbox.Environment, sandbox.Workdir, sandbox.UnknownUser, sandbox.Limit = image.digest, workdir, unknownUser, r.watchDisk(started)
	if !order.OwnImage() {
		sandbox.Entrypoint, sandbox.EntryFolder = image.entrypoint, image.workdir
	}
	return sandbox, nil
}

// watchDisk destroys a container that writes too much. It returns a function that says whether it has.
func (r *room) watchDisk(started *hosted.Sandbox) (limit func() error) {
	within, exceed := context.WithCancelCause(context.Background())
	go func() {
		for wait := pollTime; ; {
			select {
			case <-started.Gone:
				return
			case <-time.After(wait):
			}
			began := time.Now()
			ctx, cancel := context.WithTimeout(within, lasting.StartTime)
			found, _, err := r.host.client.ContainerInspectWithRaw(ctx, started.ID, true)
			if cancel(); err == nil && found.SizeRw != nil && *found.SizeRw > r.diskBytes() {
				exceed(fmt.Errorf("the sandbox was ended for writing more than the room's disk limit of %d MiB", r.diskBytes()>>20))
				_ = started.Destroy() // the session's Close reports it
			}
			wait = max(pollTime, 4*time.Since(began)) // the engine adds up every file
		}
	}()
	return func() error { return context.Cause(within) }
}
