package owner

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// keepInherited keeps from all children the descriptors that this process was started with. One may hold a key.
var keepInherited = sync.OnceFunc(func() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
})

// processTable tells apart hosts, and containers on one host, that share a name.
func processTable() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return string(boot) + namespace
}

// started returns when a process began, which tells it from a later one with its ID.
func started(pid int) (start string, alive bool) {
	const stateField, startField = 0, 19 // counted from the end of the command's name
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= startField {
		return "0", false
	}
	return fields[startField], fields[stateField] != "Z"
}
