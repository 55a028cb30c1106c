package bubblewrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// A jitRoom runs every job in a context, and so offers neither projects nor sessions.
type jitRoom struct{ providers.Room }

func (r jitRoom) Traits() record.Traits {
	traits := r.Room.Traits()
	traits.Projects = false
	return traits
}

func (r jitRoom) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if err := providers.Admit(r.Traits(), job.Needs()); err != nil {
		return providers.Answer{}, err
	}
	job.Shared, job.WantsNode = true, false
	return r.Room.Run(ctx, job)
}

// open starts no engine, since that would take as long as dozens of runs.
func (j jit) open(ctx context.Context, config providers.Config) (providers.Room, error) {
	if !boot.Wants(config, record.JavaScript) {
		return nil, fmt.Errorf("the %s provider runs only javascript: remove languages from the room %q", j.name, config.Name)
	}
	bwrap, err := findBwrap()
	if err != nil {
		return nil, err
	}
	found, err := j.find(ctx, config)
	if err != nil {
		return nil, err
	}
	h, err := newHost(bwrap, []program{found})
	if err != nil {
		return nil, err
	}
	room := hosted.New(h, config, map[record.Language]string{record.JavaScript: found.path})
	version, err := j.version(ctx, h, found)
	digest, errDigest := digestAfter(nil, found.file)
	if err := errors.Join(err, errDigest); err != nil {
		return nil, errors.Join(err, room.Close())
	}
	room.Facts = boot.Facts{Shell: true, Contexts: j.engine}
	room.Room.Offer(record.Traits{
		Provider: j.name, Isolation: record.Container, Engines: map[record.Language]record.Engine{record.JavaScript: j.engine},
		Environment: fmt.Sprintf("%s=%s sha256:%s", j.name, version, digest), Policy: h.policy() + " process=per-program context=per-run",
	})
	return jitRoom{room}, nil
}

// find asks a program where it really is only if it may be a version manager's shim.
func (j jit) find(ctx context.Context, config providers.Config) (program, error) {
	if _, err := exec.LookPath(j.name); err != nil {
		return program{}, fmt.Errorf("%s is not on PATH: %s", j.name, j.install)
	}
	found, err := findCommand(j.name)
	// npm names bun's binary bun.exe on every system.
	if err == nil && strings.TrimSuffix(filepath.Base(found.file), ".exe") == j.name && isBinary(found.file) {
		return found, nil
	}
	if found, ok := findInterpreter(ctx, config, j.name, guest.Lookup(record.JavaScript).LocateArgs...); ok {
		return found, nil
	}
	return program{}, errors.Join(fmt.Errorf("no %s on PATH can be used in a sandbox", j.name), err)
}

func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it is only read
	magic := make([]byte, 4)
	_, err = file.Read(magic)
	return err == nil && string(magic) == "\x7fELF"
}

// version shows that the program starts in a sandbox, and that it is not the other one under this name, as bun can be.
func (j jit) version(ctx context.Context, h *host, found program) (string, error) {
	stdout, stderr := mark.Buffer{Limit: 100}, mark.Buffer{Limit: 400}
	sandbox, err := h.Start(ctx, hosted.Spec{Argv: []string{found.file, "--version"}, Stdout: &stdout, Stderr: &stderr, MemoryBytes: 256 << 20})
	if err != nil {
		return "", err
	}
	select {
	case <-sandbox.Gone:
	case <-ctx.Done():
	case <-time.After(boot.StartTime):
	}
	if err := errors.Join(sandbox.Destroy(), context.Cause(ctx)); err != nil {
		return "", err
	}
	said := string(bytes.TrimSpace(stdout.Bytes))
	// Only node puts a v before its version.
	switch version, isNode := strings.CutPrefix(said, "v"); {
	case said == "":
		return "", explain(fmt.Errorf("%s does not start in a sandbox: %q", found.path, bytes.TrimSpace(stderr.Bytes)))
	case isNode != (j.engine == boot.V8) || isNode && !boot.ServesContexts(version):
		return "", fmt.Errorf("%s gives its version as %q, which the %s room cannot use: %s", found.path, said, j.name, j.install)
	default:
		return version, nil
	}
}
