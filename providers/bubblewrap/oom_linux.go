package bubblewrap

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A sandbox is weighed again by the time that it could reach its limit at fillRate, within these bounds.
	leastWeighTime, mostWeighTime = 20 * time.Millisecond, 250 * time.Millisecond
	// fillRate is in bytes a second.
	fillRate = 8 << 30
)

// An oomKiller does for a sandbox that lasts what the kernel does for a
// control group: while it is over its limit, its largest process is killed.
type oomKiller struct {
	mu       sync.Mutex
	lastKill time.Time
}

// killedSince reports whether it has killed a process since then.
func (k *oomKiller) killedSince(since time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lastKill.After(since)
}

// watch returns once the sandbox, whose process 1 has this ID, is gone.
func (k *oomKiller) watch(pid int, limit int64, gone <-chan struct{}) {
	for wait := leastWeighTime; ; {
		select {
		case <-gone:
			return
		case <-time.After(wait):
		}
		// The launcher's memory is not the session's.
		processes := slices.DeleteFunc(processesIn(pid), func(process string) bool { return filepath.Base(process) == "1" })
		left := limit - weigh(processes, limit)
		if left < 0 {
			k.killLargest(processes, limit)
		}
		wait = max(leastWeighTime, time.Duration(min(float64(left)/fillRate, mostWeighTime.Seconds())*float64(time.Second)))
	}
}

func (k *oomKiller) killLargest(processes []string, limit int64) {
	var largest string
	var most int64
	for _, process := range processes {
		if bytes := resident(process); bytes > most {
			largest, most = process, bytes
		}
	}
	// The open folder names the process, whose ID means nothing outside the sandbox.
	victim, err := os.Open(largest)
	if err != nil {
		return
	}
	defer closeAll(victim)
	// The process that took the sandbox over its limit may have ended before this one was chosen.
	if weigh(processes, limit) <= limit {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if unix.PidfdSendSignal(int(victim.Fd()), unix.SIGKILL, nil, 0) == nil {
		k.lastKill = time.Now()
	}
}
