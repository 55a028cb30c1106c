package bubblewrap

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/providers/internal/owner"
)

//go:embed guard.sh
var guardSh string

// A guard is a process that stops a sandbox for its memory while the worker cannot, as after Ctrl-Z.
// It kills bwrap itself, which is a room's fault, so only the worker ever gives the verdict.
//
// No rlimit can do this: the kernel's limits count address space, most of which numpy never touches.
type guard struct {
	process owner.Process
	list    *os.File

	mu sync.Mutex
	// lines are those of the list, by bwrap's ID.
	lines map[int]string
}

func startGuard() (*guard, error) {
	fd, err := unix.MemfdCreate("sandboxes", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("starting the memory guard: %w", err)
	}
	g := &guard{list: os.NewFile(uintptr(fd), "sandboxes"), lines: map[int]string{}}
	cmd := exec.Command("/bin/sh", "-c", guardSh, "fanseal-guard")
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{"PATH=" + strings.Join(systemPath, ":")}, []*os.File{g.list}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Credential: unprivileged()}
	if g.process, err = owner.Start(cmd); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the memory guard: %w", err), g.list.Close())
	}
	return g, nil
}

// watch lists a sandbox, by its bwrap and its first process, until the returned function is called.
func (g *guard) watch(bwrap, first int, allowedBytes int64) (forget func()) {
	g.change(func() { g.lines[bwrap] = fmt.Sprintln(bwrap, first, allowedBytes>>10) })
	return func() { g.change(func() { delete(g.lines, bwrap) }) }
}

func (g *guard) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	var text []byte
	for _, line := range g.lines {
		text = append(text, line...)
	}
	// Emptied first, the list never shows halves of two lines as one. The worker's own polling goes on if this fails.
	if g.list.Truncate(0) == nil {
		_, _ = g.list.WriteAt(text, 0)
	}
}

func (g *guard) stop() error {
	err := kill(g.process)
	<-g.process.Exited
	return errors.Join(err, g.list.Close())
}
