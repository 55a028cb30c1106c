// Package owner ties sandboxes to the process that made them. Child processes die with it.
// Others carry [Labels], so that a starting worker can remove what its dead predecessors left and nothing else.
//
// The labels hold only a-z, 0-9 and "-", and are at most 63 bytes long,
// which every provider accepts.
package owner

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/record"
)

const (
	// Label is on every sandbox, so that a listing can select fanseal's.
	Label = "fanseal"
	// LabelValue is the value of [Label].
	LabelValue = "sandbox"
	// OwnerLabel names the host, the process's ID and the time it started.
	OwnerLabel = "fanseal-owner"
	// DeadlineLabel is when the sandbox should be gone, in Unix seconds.
	DeadlineLabel = "fanseal-deadline"
)

// clockSkew is how far another host's clock may be behind this one's.
const clockSkew = 5 * time.Minute

// host names the set of processes that this one can see.
var host = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return record.Sum(fmt.Appendf(nil, "%s %d %s", name, os.Getuid(), processTable())).Short()
})

// Self returns the value of [OwnerLabel] for this process.
func Self() string { return of(os.Getpid()) }

func of(pid int) string {
	start, _ := started(pid)
	return fmt.Sprintf("%s-%d-%s", host(), pid, start)
}

// Labels returns the labels for a sandbox of this process.
func Labels(deadline time.Time) map[string]string {
	return map[string]string{Label: LabelValue, OwnerLabel: Self(), DeadlineLabel: strconv.FormatInt(deadline.Unix()+1, 10)}
}

// Abandoned reports whether a sandbox with these labels is fanseal's and may be
// removed: its owner was on this host and is dead, or cannot be seen from here
// and the deadline is long past.
func Abandoned(labels map[string]string, now time.Time) bool {
	parts := strings.Split(labels[OwnerLabel], "-")
	if labels[Label] != LabelValue || len(parts) != 3 {
		return false
	}
	if pid, err := strconv.Atoi(parts[1]); err == nil && pid > 0 && parts[0] == host() {
		start, alive := started(pid)
		return !alive || start != parts[2]
	}
	deadline, err := strconv.ParseInt(labels[DeadlineLabel], 10, 64)
	return err == nil && now.Add(-clockSkew).Unix() > deadline
}

// A Process is a started command. Its ProcessState may be read once Exited is closed.
type Process struct {
	*exec.Cmd
	Exited chan struct{}
}

// Start starts a command that is to die with this process. Linux sends that
// signal when the thread that started the command ends, so Start keeps the thread.
// On Linux the command gets no descriptors but those that it names.
func Start(cmd *exec.Cmd) (Process, error) {
	keepInherited()
	p, started := Process{cmd, make(chan struct{})}, make(chan error)
	go func() {
		defer close(p.Exited)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // the outcome is in ProcessState
		}
	}()
	return p, <-started
}
