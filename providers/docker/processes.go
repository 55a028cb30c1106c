package docker

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/providers/internal/meter"
)

// looker returns the view of a running container from this host's /proc, or nil if it is not there.
func (h *host) looker(ctx context.Context, id string) func() meter.Reading {
	if !strings.HasPrefix(h.client.DaemonHost(), "unix:") {
		return nil
	}
	found, err := h.client.ContainerInspect(ctx, id)
	if err != nil || found.State == nil {
		return nil
	}
	// gVisor serves files from a second process, beside the first.
	first := slices.DeleteFunc(meter.Siblings(found.State.Pid), func(pid int) bool {
		groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
		return !strings.Contains(string(groups), id)
	})
	// The socket may lead to another machine, where the ID means another process.
	if !slices.Contains(first, found.State.Pid) {
		return nil
	}
	return func() meter.Reading { return meter.Processes(first...) }
}
