package child

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// attributes keep the terminal's Ctrl-C from a child, and have it killed when its parent dies.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func ownCPU() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

// cpuOf reads the clock that clock_getcpuclockid(3) names. It may be a tick behind.
func cpuOf(pid int) time.Duration { return readClock(int32(^pid<<3 | 2)) }

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // a process that is gone reads as zero
	return time.Duration(now.Nano())
}
