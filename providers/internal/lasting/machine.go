package lasting

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
)

const (
	// reapTime is how often init is made to reap.
	reapTime = time.Second
	// exitTime is how long a sandbox may outlive its commands' output.
	exitTime = 2 * time.Second
	root     = "0:0"
)

var (
	errGone        = errors.New("the sandbox has ended")
	errOutOfMemory = limitError{errors.New("the sandbox was ended for going over its memory limit")}
)

// A limitError says which limit ended a sandbox. That is the task's doing, and so an answer.
type limitError struct{ error }

// A machine is a sandbox in use.
type machine struct {
	*Sandbox
	env []string
	// names are those of the only user, in a sandbox that has no others.
	names []string
	// life ends when the sandbox has, or must.
	life context.Context
	// destroy returns once the sandbox is gone, and may be called again.
	destroy func() error
	// lines go to init.
	lines chan string
	// processes holds each *job that was started, by its name, until a wait for it returns.
	processes sync.Map
}

func newMachine(sandbox *Sandbox, env []string) *machine {
	life, end := context.WithCancelCause(context.Background())
	m := &machine{Sandbox: sandbox, env: env, life: life, lines: make(chan string, 64)}
	m.destroy = sync.OnceValue(func() error {
		end(errGone)
		return sandbox.Destroy()
	})
	go func() {
		select {
		case <-sandbox.Gone:
			end(errGone)
		case <-life.Done():
		}
	}()
	go m.serveInit()
	return m
}

// serveInit is the only writer to init. A line that is lost shows as a process that does not stop.
func (m *machine) serveInit() {
	for tick := time.Tick(reapTime); ; {
		var line string
		select {
		case line = <-m.lines:
		case <-tick:
		case <-m.life.Done():
			return
		}
		_, _ = io.WriteString(m.Init, line+"\n")
	}
}

// locate returns the absolute form of a request's path.
func (m *machine) locate(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(m.Workdir, name)
}

func (m *machine) locateAll(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, m.locate(name))
	}
	return paths
}

// userFor returns the [Command.User] for a request's user.
func (m *machine) userFor(name string) (string, error) {
	switch {
	case m.UnknownUser != nil:
		return name, nil
	case name == "" || slices.Contains(m.names, name):
		return "", nil
	}
	return "", refuse("%.80q: %s", name, providers.NoSwitch)
}

// owner returns the access of the sandbox's most powerful user.
func (m *machine) owner() access {
	if m.UnknownUser == nil {
		return access{}
	}
	return access{user: root}
}

func (m *machine) killedForMemory(since time.Time) bool {
	return m.KilledForMemory != nil && m.KilledForMemory(since)
}

// explain returns why an exchange with the sandbox has failed: a limit, the host, or else what ran in it.
// The exchange began then.
func (m *machine) explain(ctx context.Context, began time.Time, err error) error {
	if m.Limit != nil && m.Limit() != nil {
		return limitError{m.Limit()}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case <-m.Gone:
		began = time.Time{} // it may have ended between two calls
	case <-time.After(exitTime):
	}
	if outside := m.HostFailure(); outside != nil {
		return outside
	}
	if m.killedForMemory(began) {
		return errOutOfMemory
	}
	if is[*providers.FaultError](err) {
		return err
	}
	return &providers.FaultError{Kind: providers.Crashed, Err: fmt.Errorf("the sandbox stopped working, as it does if its first process is killed or sh is removed: %w", err)}
}
