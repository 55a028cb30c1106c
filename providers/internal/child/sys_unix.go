//go:build unix && !linux

package child

import (
	"syscall"
	"time"
)

// attributes keep the terminal's Ctrl-C from a child.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpuOf cannot tell here, which leaves the child's own reports.
func cpuOf(int) time.Duration { return 0 }
