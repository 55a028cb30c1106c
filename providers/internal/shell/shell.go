// Package shell implements [providers.Session] once, for every provider that can
// start [Argv] in a sandbox and keep its three streams open:
//
//	if err := shell.Admit(traits, spec); err != nil { ... }
//	// Make the sandbox, and start shell.Argv() in it.
//	session, err := shell.Open(ctx, spec, shell.Sandbox{Stdin: ..., Stdout: ..., Stderr: ..., Destroy: ...})
//
// A room lists [record.Shell] with the engine [Engine] only after [Probe] passes.
//
// # What the sandbox must have
//
// A POSIX sh with printf built in; cat, chmod, head, mkdir, readlink, rm and sleep
// (coreutils or busybox); /proc; and a PID namespace in which nothing else runs but
// process 1. The provider makes the root read-only, denies the network, limits
// memory and processes, and makes the work folder and /tmp writable. /tmp,
// /dev/shm and /dev/mqueue are emptied after every call.
//
// # Why a call cannot subvert the driver
//
// The driver is that one sh, reading commands from stdin, so a call costs one
// fork and exec. It runs as the same user as the steps, and rests on three things:
//
//   - Commands are read, and files are touched, only while no process of a step is alive.
//   - Each answer ends with a fresh secret, which the driver keeps in its memory until
//     it has killed everything. If a step writes to the driver's stdin, that is
//     skipped. If it reads from there, the session ends.
//   - No step can open the driver's memory. Linux sees to that if /tmp allows
//     programs (see shield.sh) or Yama is on, and gVisor always. Open tries it, and
//     fails if it can.
//
// No kill reaches process 1, so it should be the driver itself. Otherwise it should
// belong to another user or be protected by Yama, or a step could hide in it.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

// Engine is the engine of the language [record.Shell].
const Engine record.Engine = "sh"

// Grace is how long past [Sandbox.Longest] a session's driver lives, if the host is gone.
const Grace = 5 * time.Second

// Argv returns the command to start in the sandbox. It ends when its stdin does.
func Argv() []string { return []string{"sh", "-s"} }

// A Sandbox is a provider's sandbox in which [Argv] has been started.
type Sandbox struct {
	// Instance and Environment are as in [providers.Answer].
	Instance, Environment string
	// Stdin, Stdout and Stderr are the command's. The last two end when it does.
	Stdin          io.Writer
	Stdout, Stderr io.Reader
	// Destroy ends the sandbox, and with it any read or write in progress. It is called once.
	Destroy func() error
	// HostFailure, if set, is called when the driver stops answering or a step times out. It returns the
	// provider's own failure, such as a lost connection, or nil if there is none.
	HostFailure func() error
	// Look, if set, shows the sandbox's processes from outside. Otherwise the driver reports on them.
	Look func() meter.Reading
	// Longest is how long a starved session may last by the clock. It is at least the session's lifetime.
	Longest time.Duration
	// PollMeminfo has the driver watch the memory limit through /proc/meminfo. It is
	// for gVisor, where a limit from outside ends the whole sandbox and not the step.
	PollMeminfo bool
	// MemoryUsed, if set, returns the memory in use, for a sandbox with no limit of its own.
	MemoryUsed func() int64
}

// Admit returns a [providers.Refused] fault unless a room with these traits can
// keep the session. Providers call it before they start anything.
func Admit(traits record.Traits, spec providers.SessionSpec) error {
	spec.Needs.Language = record.Shell
	if err := providers.Admit(traits, spec.Needs); err != nil {
		return err
	}
	return AdmitWorkdir(spec.Workdir)
}

// AdmitWorkdir returns a [providers.Refused] fault unless a new folder can be mounted there.
func AdmitWorkdir(dir string) error {
	top, _, _ := strings.Cut(strings.TrimPrefix(dir, "/"), "/")
	switch {
	case !path.IsAbs(dir) || path.Clean(dir) != dir || strings.ContainsAny(dir, "\x00\n"):
		return refusal(fmt.Errorf("the work folder %.80q is not a plain absolute path, such as /work", dir))
	case dir == "/usr" || systemFolders[top] || systemFolders[strings.TrimPrefix(dir, "/usr/")]:
		return refusal(fmt.Errorf("the work folder %.80q would hide part of the system: choose one such as /work", dir))
	}
	return nil
}

var systemFolders = map[string]bool{"": true, "bin": true, "dev": true, "etc": true, "lib": true, "lib64": true, "proc": true, "sbin": true, "sys": true}

func refusal(err error) *providers.FaultError {
	return &providers.FaultError{Kind: providers.Refused, Err: fmt.Errorf("the room refuses the session: %w", err)}
}

// Probe opens a session, and checks that it can write a file, run a step and read the outcome.
func Probe(ctx context.Context, workdir string, open func(context.Context, providers.SessionSpec) (providers.Session, error)) error {
	const content = "-%\\\x00\xff\n"
	session, err := open(ctx, providers.SessionSpec{
		Workdir: workdir, Lifetime: 2 * driverTimeout, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 4 << 10},
	})
	if err != nil {
		return err
	}
	answer, err := session.Call(ctx, &record.Request{
		Protocol: record.Protocol, TimeoutMS: driverTimeout.Milliseconds(), Kind: record.KindProject,
		Files: []record.File{{Path: "in/file", Content: content}}, Steps: []string{"cat in/file >out"}, Artifacts: []string{"out"},
	})
	if files := answer.Result.Artifacts; err == nil && (len(files) != 1 || files[0].Content != content) {
		err = fmt.Errorf("a file did not survive a copy: %+v", answer.Result)
	}
	return errors.Join(err, session.Close())
}
