package agentsandbox

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/providers/internal/shell"
)

func (r *room) whyNoSessions() error {
	switch {
	case !r.facts.Shell:
		return errors.New("the image has no sh with cat, mkdir and sleep")
	case !r.model.container().SecurityContext.ReadOnlyRootFilesystem:
		return errors.New("the template's root is writable: set readOnlyRootFilesystem: true")
	}
	return nil
}

// admitWorkdir refuses a work folder outside the template's volumes: a warm pod's mounts are fixed.
func (r *room) admitWorkdir(workdir string) error {
	var writable []string
	for _, mount := range r.model.container().VolumeMounts {
		if mount.ReadOnly {
			continue
		}
		if strings.HasPrefix(workdir+"/", path.Clean(mount.MountPath)+"/") {
			return nil
		}
		writable = append(writable, mount.MountPath)
	}
	return refusal("the work folder %q is in none of the template's writable mounts, %q: mount an emptyDir there", workdir, writable)
}

func (r *room) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	for _, refusal := range []error{shell.Admit(r.traits, spec), r.admitMemory(spec.Limits), r.admitWorkdir(spec.Workdir)} {
		if refusal != nil {
			return nil, refusal
		}
	}
	l, err := r.acquire(ctx, spec.Lifetime)
	if err != nil {
		return nil, err
	}
	life := context.WithoutCancel(ctx)
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	fromStderr, stderr := io.Pipe()
	process := r.cluster.start(life, l.pod, r.bounded(shell.Argv()), stdin, stdout, stderr)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		<-process.gone
		// Closing a pipe cannot fail.
		_ = errors.Join(toStdin.Close(), stdout.Close(), stderr.Close())
	}()
	session, err := shell.Open(ctx, spec, shell.Sandbox{
		Instance: l.pod.Metadata.UID, Environment: l.pod.imageDigest(),
		Stdin: toStdin, Stdout: fromStdout, Stderr: fromStderr,
		WeighInside: r.ownKernel(),
		Destroy: func() error {
			process.stop()
			<-closed
			_, err := r.release(life, l)
			return err
		},
		Blame: func() error {
			if !happened(process.gone) {
				return nil
			}
			if remote.AsCallError(process.lost).NoEffect {
				return process.lost
			}
			_, blame := r.inquest(life, l.pod, process)
			return blame
		},
	})
	if fault, ok := errors.AsType[*providers.FaultError](err); ok && remote.AsCallError(err).Kind == providers.Unusable {
		fault.Kind = providers.Unusable
	}
	return session, err
}
