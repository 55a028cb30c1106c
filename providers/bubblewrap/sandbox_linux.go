package bubblewrap

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

//go:embed limits.sh
var limitsSh string

const (
	nobody       = 65534
	maxProcesses = 128
)

// A setup is what sets a fork server's sandbox, or one that lasts, apart from a run's.
type setup struct {
	args, env []string
	// files follow the usual descriptors.
	files     []*os.File
	processes int
	// folders are the sizes of more writable folders.
	folders map[string]int64
	// spareBytes is the memory that the guard allows for process 1.
	spareBytes int64
}

// addFile gives the sandbox a file.
func (own *setup) addFile(path, content string) error {
	fd, err := unix.MemfdCreate("source", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), path)
	own.args, own.files = append(own.args, "--file", strconv.Itoa(descriptors+len(own.files)), path), append(own.files, file)
	_, err = file.WriteAt([]byte(content), 0)
	return err
}

// ownProcessLimit is the limit on processes that this one has.
func ownProcessLimit() (int, error) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return int(min(limit.Cur, 1<<22)), err
}

// limited returns a command that runs argv with that limit on processes.
func limited(processes int, argv []string) []string {
	return append([]string{"/bin/sh", "-c", limitsSh, "fanseal", strconv.Itoa(processes)}, argv...)
}

func (h *host) arguments(spec hosted.Spec, own setup) []string {
	user := strconv.Itoa(nobody)
	args := []string{
		"--unshare-all", "--unshare-user", "--uid", user, "--gid", user, "--cap-drop", "ALL",
		"--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "sandbox", "--info-fd", strconv.Itoa(infoFD),
		"--proc", "/proc", "--dev", "/dev", "--size", strconv.Itoa(hosted.ShmBytes), "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
	}
	if h.filter != nil {
		args = append(args, "--seccomp", strconv.Itoa(filterFD))
	}
	folders := map[string]int64{}
	maps.Copy(folders, own.folders)
	maps.Copy(folders, spec.Folders())
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		args = append(args, "--size", strconv.FormatInt(folders[folder], 10), "--tmpfs", folder)
	}
	if spec.LargeFiles != "" {
		args = append(args, "--ro-bind", spec.LargeFiles, boot.LargeFolder)
	}
	return slices.Concat(args, h.view, own.args, []string{"--remount-ro", "/", "--"}, limited(own.processes, spec.Argv))
}

// Start implements [hosted.Host].
func (h *host) Start(_ context.Context, spec hosted.Spec) (*hosted.Sandbox, error) {
	if spec.Lasting {
		return h.startLasting(spec)
	}
	return h.start(spec, setup{args: []string{"--disable-userns", "--chdir", "/"}, processes: maxProcesses})
}

func (h *host) start(spec hosted.Spec, own setup) (*hosted.Sandbox, error) {
	p, err := newPipes(descriptors)
	defer closeAll(p.theirs...)
	if err == nil {
		_, err = p.ours[filterFD].Write(h.filter)
		closeAll(p.ours[filterFD])
	}
	var running owner.Process
	if err == nil {
		running, err = owner.Start(h.command(spec, own, p.theirs))
	}
	if err != nil {
		closeAll(p.ours...)
		return nil, fmt.Errorf("starting bwrap: %w", err)
	}

	firstProcess := sync.OnceValue(func() int {
		var info struct {
			PID int `json:"child-pid"`
		}
		_ = json.NewDecoder(p.ours[infoFD]).Decode(&info) // a bwrap that failed has nothing to measure
		return info.PID
	})
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		var copies sync.WaitGroup
		copies.Go(func() { p.copyOutput(spec.Stdout, spec.Stderr) })
		defer h.guard.watch(running.Process.Pid, firstProcess(), spec.MemoryBytes+hosted.SpareBytes+own.spareBytes)()
		killAfter(running, firstProcess())
		copies.Wait()
	}()
	var oom oomKiller
	if spec.Lasting {
		go func() { oom.watch(firstProcess(), spec.MemoryBytes+hosted.SpareBytes, gone) }()
	}
	return &hosted.Sandbox{
		KilledForMemory: oom.killedSince,
		ID:              "bwrap-" + strings.ToLower(rand.Text()), Stdin: p.ours[stdinFD], Gone: gone,
		MemoryUsed: func() int64 { return memoryUsed(firstProcess(), spec.MemoryBytes) },
		MemoryPeak: func() int64 { return memoryPeak(firstProcess()) },
		Look:       func() meter.Reading { return meter.Processes(firstProcess()) },
		Examine:    func() boot.Evidence { return examine(running) },
		Destroy: func() error {
			closeAll(p.ours[stdinFD])
			err := kill(running)
			<-gone
			closeAll(p.ours...)
			return err
		},
	}, nil
}

func (h *host) command(spec hosted.Spec, own setup, files []*os.File) *exec.Cmd {
	argv := slices.Concat(signalReset(), []string{h.bwrap}, h.arguments(spec, own))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", slices.Concat([]string{"PATH=" + h.path}, hosted.Env, own.env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = files[stdinFD], files[stdoutFD], files[stderrFD], slices.Concat(files[infoFD:], own.files)
	// In a session of its own it does not hear a Ctrl-C at the worker's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: unprivileged()}
	return cmd
}

// asRoot reports whether bwrap must be started as another user. Root's processes are not counted against any limit.
func asRoot() bool { return os.Getuid() == 0 || os.Geteuid() == 0 }

// unprivileged returns the user for a child process, or nil if it can be this process's own.
func unprivileged() *syscall.Credential {
	if asRoot() {
		return &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return nil
}

// signalReset is a command that keeps a sandbox from inheriting what this process
// ignores or blocks, as SIGHUP under nohup. It is empty if there is nothing, or no GNU env.
var signalReset = sync.OnceValue(func() []string {
	const none = ":\t0000000000000000\n"
	status, _ := os.ReadFile("/proc/self/status")
	if strings.Contains(string(status), "SigBlk"+none+"SigIgn"+none) || exec.Command("env", "--default-signal", "true").Run() != nil {
		return nil
	}
	return []string{"env", "--default-signal"}
})

// kill ends the whole group, since a sandbox that is still being set up does not yet die with its parent.
func kill(bwrap owner.Process) error {
	if lifecycle.Closed(bwrap.Exited) {
		return nil
	}
	if err := syscall.Kill(-bwrap.Process.Pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stopping bwrap: %w", err)
	}
	return nil
}

// killAfter waits for bwrap to end, and then ends its sandbox. For a moment
// of its set-up, a sandbox has left bwrap's group and does not yet die with it.
func killAfter(bwrap owner.Process, firstProcess int) {
	// Found this early, the process is held by a descriptor, and not by an ID that another may get.
	first, err := os.FindProcess(firstProcess)
	<-bwrap.Exited
	if err == nil && firstProcess > 0 {
		_, _ = first.Kill(), first.Release() // as a rule it is gone already
	}
}

// examine reports the host's failure if bwrap itself was killed, which no guest can do.
func examine(bwrap owner.Process) boot.Evidence {
	if lifecycle.Closed(bwrap.Exited) && !bwrap.ProcessState.Exited() {
		return boot.Evidence{Err: fmt.Errorf("bwrap was stopped from outside: %v", bwrap.ProcessState)}
	}
	return boot.Evidence{}
}
