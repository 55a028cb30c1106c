package bubblewrap

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// weigh returns the memory of all the processes in the sandbox whose process 1
// has this ID. Only above the limit does it take the time to count shared pages once.
func weigh(pid int, limit int64) int64 {
	proc := "/proc/" + strconv.Itoa(pid) + "/root/proc"
	if !isOwnProc(proc) {
		return 0
	}
	processes, _ := filepath.Glob(proc + "/[0-9]*")
	var resident, proportional int64
	for _, process := range processes {
		resident += sumOf(process+"/status", "RssAnon:", "RssShmem:")
	}
	if resident <= limit {
		return resident
	}
	for _, process := range processes {
		share := sumOf(process+"/smaps_rollup", "Pss_Anon:", "Pss_Shmem:")
		if share == 0 { // it has hidden its maps, or has ended
			share = sumOf(process+"/status", "RssAnon:", "RssShmem:")
		}
		proportional += share
	}
	return proportional
}

// isOwnProc reports whether a sandbox's /proc is its own yet. While bwrap sets
// it up, the path leads to the host's, and so to every process of the machine.
func isOwnProc(path string) bool {
	var theirs, ours syscall.Stat_t
	return syscall.Stat(path, &theirs) == nil && syscall.Stat("/proc", &ours) == nil && theirs.Dev != ours.Dev
}

// sumOf adds up the named figures of a file in /proc, in bytes.
func sumOf(path string, keys ...string) (bytes int64) {
	text, _ := os.ReadFile(path) // a process that has ended weighs nothing
	for _, key := range keys {
		_, rest, _ := strings.Cut(string(text), "\n"+key)
		figure, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		kibibytes, _ := strconv.ParseInt(figure, 10, 64)
		bytes += kibibytes << 10
	}
	return bytes
}
