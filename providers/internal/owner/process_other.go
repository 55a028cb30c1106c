//go:build !linux

package owner

import (
	"errors"
	"os"
	"syscall"
)

func keepInherited() {}

func processTable() string { return "" }

// started cannot tell a process from a later one with its ID, and so errs towards alive.
func started(pid int) (start string, alive bool) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return "0", false
	}
	err = errors.Join(process.Signal(syscall.Signal(0)), process.Release())
	return "0", !errors.Is(err, os.ErrProcessDone)
}
