package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/posix"
)

// entrypointTime is how long the first call waits for an image's entry point to run its command.
const entrypointTime = 10 * time.Second

// prepare makes a new machine ready for calls. No attempt has run in it, so what fails in it is the image's doing.
func (m *machine) prepare(ctx context.Context) error {
	err := m.checkTools(ctx)
	if err == nil {
		err = m.enter(ctx)
	}
	if err == nil || is[*providers.FaultError](err) || isEngineTrouble(err) || errors.Is(err, errLate) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	switch why := m.explain(ctx, time.Time{}, err); {
	case is[limitError](why):
		return decline("the image does not start: %v; raise that limit", why)
	case is[*providers.FaultError](why):
		return decline("the image does not work: %v; it must be for the engine's processor, and have /bin/sh", err)
	default:
		return why
	}
}

// checkTools shows that the sandbox runs commands, and has what the scripts need.
func (m *machine) checkTools(ctx context.Context) error {
	const check = `PATH=` + toolsPath + `; for tool in cat chmod head mkdir rm; do command -v $tool >/dev/null || printf '%s ' $tool; done`
	output, _, err := m.run(ctx, command{argv: []string{"/bin/sh", "-c", check}, folder: "/", outputBytes: 64 << 10}, filesTime)
	switch {
	case is[refusalError](err):
		return decline("%v; correct the image's USER", err)
	case err != nil:
		return err
	case output.TimedOut:
		return errLate
	case output.Stdout != "":
		return decline("the image lacks %.80sin %s; add coreutils or busybox to it", output.Stdout, toolsPath)
	case output.ExitCode != 0:
		return fmt.Errorf("a first command failed with %.300q", output.Stderr)
	}
	return nil
}

// enter starts the image's entry point, if it has one, with a command that only waits. It is
// ready once it runs that command or ends. One that does neither is taken to be a service.
func (m *machine) enter(ctx context.Context) error {
	if len(m.image.entrypoint) == 0 {
		return nil
	}
	c := command{folder: cmp.Or(m.image.workdir, "/"), token: rand.Text()}
	ready := "printf '%send 0\\n' " + posix.Quote(mark.Prefix(c.token))
	c.argv = append(slices.Clone(m.image.entrypoint), "sh", "-c", ready+"; "+ready+" >&2; sleep infinity")
	c.outputBytes = 1 << 20
	s, err := m.begin(ctx, c)
	if err != nil {
		return err
	}
	_ = s.await(ctx, s.over, entrypointTime) // the call that follows finds a sandbox that has ended
	if output, exited := s.finish(); exited && output.ExitCode != 0 {
		return decline("the image's entry point exited with %d: %q; try `docker run` on the image", output.ExitCode, output.Stderr[max(len(output.Stderr)-noteBytes, 0):])
	}
	return nil
}
