package lasting

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
)

const (
	// entrypointTime is how long the first call waits for an image's entry point to run its command.
	entrypointTime = 10 * time.Second
	toolsPath      = "/usr/bin:/bin"
)

// prepare makes a new machine ready for calls. No attempt has run in it, so what fails in a task's image is that image's doing.
func (m *machine) prepare(ctx context.Context, roomsOwn bool) error {
	err := m.checkTools(ctx)
	if err == nil && roomsOwn {
		err = m.write(ctx, m.owner(), []entry{{kind: kindShared, path: m.Workdir}})
	}
	if err == nil {
		err = m.enter(ctx)
	}
	switch {
	case is[refusalError](err):
		return Decline("the sandbox cannot be used: %v", err)
	case err == nil || is[*providers.FaultError](err) || errors.Is(err, errLate) || errors.Is(err, context.DeadlineExceeded):
		return err
	}
	switch why := m.explain(ctx, time.Time{}, err); {
	case is[limitError](why):
		return Decline("the image does not start: %v; raise that limit", why)
	case is[*providers.FaultError](why) && !roomsOwn:
		return Decline("the image does not work: %v; it must be for the engine's processor, and have /bin/sh", err)
	default:
		return why
	}
}

// checkTools shows that the sandbox runs commands, and has what the scripts need. It learns the names of an only user.
func (m *machine) checkTools(ctx context.Context) error {
	check := `PATH=` + toolsPath + `; for tool in cat chmod head mkdir rm; do command -v $tool >/dev/null || printf '%s ' $tool; done`
	if m.UnknownUser == nil {
		check += "; echo; id -u; id -un; true"
	}
	ended, err := m.run(ctx, command{argv: []string{"/bin/sh", "-c", check}, folder: "/", outputBytes: 64 << 10}, "", StartTime)
	lacks, names, _ := strings.Cut(string(ended.output.Stdout), "\n")
	switch err = cmp.Or(err, ended.err); {
	case is[folderError](err):
		return Decline("the image runs no command: %v", err)
	case is[refusalError](err):
		return Decline("%v; correct the image's USER", err)
	case err != nil:
		return err
	case ended.output.TimedOut:
		return errLate
	case lacks != "":
		return Decline("the image lacks %.80sin %s; add coreutils or busybox to it", lacks, toolsPath)
	case ended.output.ExitCode != 0:
		return fmt.Errorf("a first command failed with %.300q", ended.output.Stderr)
	}
	m.names = strings.Fields(names)
	return nil
}

// enter starts the image's entry point, if it has one, with a command that only waits. It is
// ready once it runs that command or ends. One that does neither is taken to be a service.
func (m *machine) enter(ctx context.Context) error {
	if len(m.Entrypoint) == 0 {
		return nil
	}
	c := command{folder: cmp.Or(m.EntryFolder, "/"), token: rand.Text(), outputBytes: 1 << 20}
	ready := "printf '%send 0\\n' " + posix.Quote(mark.Prefix(c.token))
	c.argv = append(slices.Clone(m.Entrypoint), "sh", "-c", ready+"; "+ready+" >&2; sleep infinity")
	p, err := m.begin(ctx, c)
	if err != nil {
		return err
	}
	p.input.end()
	_ = p.await(ctx, p.over, entrypointTime) // the call that follows finds a sandbox that has ended
	if output, exited := p.finish(); exited && output.ExitCode != 0 {
		return Decline("the image's entry point exited with %d: %q; try `docker run` on the image", output.ExitCode, output.Stderr[max(len(output.Stderr)-noteBytes, 0):])
	}
	return nil
}
