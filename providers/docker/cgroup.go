package docker

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
)

// cgroupPollTime is how often a cgroup is asked for its kills.
const cgroupPollTime = 20 * time.Millisecond

var killCount = regexp.MustCompile(`(?m)^oom_kill ([1-9]\d*)$`)

// memoryKills follows the kernel's count of a container's processes that it has killed for memory,
// for an engine that has no event for them.
type memoryKills struct {
	file string

	mu    sync.Mutex
	count string
	last  time.Time
}

// memoryKillsOf returns nil unless the container, with this first process, is on this host.
func memoryKillsOf(id string, pid int) *memoryKills {
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	if file := killsFile(string(groups)); strings.Contains(file, id) {
		return &memoryKills{file: file}
	}
	return nil
}

// killsFile returns where the count is, from a process's list of its cgroups, of version 1 or 2.
func killsFile(groups string) (file string) {
	for line := range strings.Lines(groups) {
		if _, group, ok := strings.Cut(strings.TrimSpace(line), ":memory:"); ok {
			return path.Join("/sys/fs/cgroup/memory", group, "memory.oom_control")
		}
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			file = path.Join("/sys/fs/cgroup", group, "memory.events")
		}
	}
	return file
}

// latest returns when a kill was last seen, or the zero time.
func (m *memoryKills) latest() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	text, _ := os.ReadFile(m.file) // it goes with the container
	if found := killCount.FindSubmatch(text); found != nil && string(found[1]) != m.count {
		m.count, m.last = string(found[1]), time.Now()
	}
	return m.last
}
