package bubblewrap

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// processesIn returns the folders in /proc of the sandbox whose process 1 has this ID.
func processesIn(pid int) []string {
	proc := "/proc/" + strconv.Itoa(pid) + "/root/proc"
	if !isOwnProc(proc) {
		return nil
	}
	processes, _ := filepath.Glob(proc + "/[0-9]*")
	return processes
}

// memoryUsed returns the memory of all a sandbox's processes.
func memoryUsed(pid int, limit int64) int64 { return weigh(processesIn(pid), limit) }

// weigh returns the processes' memory. Counting shared pages once is slow, so it does that only above the limit.
func weigh(processes []string, limit int64) int64 {
	var total, largest int64
	for _, process := range processes {
		bytes := resident(process)
		total, largest = total+bytes, max(largest, bytes)
	}
	if total <= limit {
		return total
	}
	// A share grows when another process ends. The lesser of two readings keeps those pages from counting twice.
	first := make([]int64, len(processes))
	for i, process := range processes {
		first[i] = share(process)
	}
	total = 0
	for i, process := range processes {
		total += min(first[i], share(process))
	}
	// The shares leave out a fork server's, of the pages that a program has from it.
	return max(total, largest)
}

func resident(process string) int64 {
	return sumOf(process+"/status", "RssAnon:", "RssShmem:", "VmSwap:")
}

// share divides each page among the processes that hold it. One that has hidden its maps counts in full.
func share(process string) int64 {
	if bytes := sumOf(process+"/smaps_rollup", "Pss_Anon:", "Pss_Shmem:", "SwapPss:"); bytes > 0 {
		return bytes
	}
	return resident(process)
}

// isOwnProc reports whether a sandbox's /proc is its own yet. While bwrap sets
// it up, the path leads to the host's, and so to every process of the machine.
func isOwnProc(path string) bool {
	var theirs, ours syscall.Stat_t
	return syscall.Stat(path, &theirs) == nil && syscall.Stat("/proc", &ours) == nil && theirs.Dev != ours.Dev
}

// sumOf adds up the named figures of a file in /proc, in bytes.
func sumOf(path string, keys ...string) (bytes int64) {
	text, _ := os.ReadFile(path) // a process that has ended uses nothing
	for _, key := range keys {
		_, rest, _ := strings.Cut(string(text), "\n"+key)
		figure, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		kibibytes, _ := strconv.ParseInt(figure, 10, 64)
		bytes += kibibytes << 10
	}
	return bytes
}

// memoryPeak returns the most memory that one of a sandbox's living processes has held.
func memoryPeak(pid int) (peak int64) {
	for _, process := range processesIn(pid) {
		status := process + "/status"
		peak = max(peak, sumOf(status, "VmHWM:")-sumOf(status, "RssFile:"))
	}
	return peak
}
