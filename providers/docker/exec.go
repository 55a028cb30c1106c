package docker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lasting"
)

// unknownUser matches the engine's refusal of a user that the image lacks.
var unknownUser = regexp.MustCompile(`unable to find (user|group)`)

// execIn returns the [lasting.Exec] of a container, whose image has this user.
func (h *host) execIn(id, user string) lasting.Exec {
	return func(ctx context.Context, c lasting.Command) error {
		if c.User = cmp.Or(c.User, user); h.runsc && c.User != "" {
			// gVisor starts any user's command with root's capabilities, which last until it starts another program.
			c.Argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, c.Argv...)
		}
		err := h.exec(ctx, id, c)
		if err != nil && ctx.Err() == nil && isEngineTrouble(err) {
			return &providers.FaultError{Kind: providers.Broken, Err: err}
		}
		return err
	}
}

func (h *host) exec(ctx context.Context, id string, c lasting.Command) error {
	// The task may have removed its work folder.
	created, err := h.client.ContainerExecCreate(ctx, id, container.ExecOptions{
		Cmd: c.Argv, User: c.User, WorkingDir: "/", AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return err
	}
	streams, err := h.client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil && h.podman != nil {
		err = cmp.Or(h.tryUser(ctx, id, c.User), err)
	}
	if err != nil {
		return err
	}
	defer streams.Close()
	defer context.AfterFunc(ctx, streams.Close)()
	go func() {
		_, _ = io.Copy(streams.Conn, c.Stdin) // a command need not read it
		_ = streams.CloseWrite()
	}()
	_, _ = stdcopy.StdCopy(c.Stdout, c.Stderr, streams.Reader) // the caller looks for its marks
	state, err := h.client.ContainerExecInspect(ctx, created.ID)
	if err == nil && state.Running {
		return &providers.FaultError{Kind: providers.Broken, Err: errors.New("the connection to a running command broke off")}
	}
	return err
}
