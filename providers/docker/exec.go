package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// A process is one command that the engine has started in a machine.
type process struct {
	streams types.HijackedResponse
	// gone is closed when its output has ended.
	gone chan struct{}
}

// exec starts a command, and copies its output until that ends or the machine does.
func (m *machine) exec(ctx context.Context, options container.ExecOptions, stdout, stderr io.Writer) (*process, error) {
	ctx, cancel := context.WithTimeout(ctx, filesTime)
	defer cancel()
	// The task may have removed its work folder.
	options.WorkingDir, options.AttachStdout, options.AttachStderr = "/", true, true
	created, err := m.host.client.ContainerExecCreate(ctx, m.ID, options)
	if err != nil {
		return nil, err
	}
	streams, err := m.host.client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	p := &process{streams: streams, gone: make(chan struct{})}
	stop := context.AfterFunc(m.life, streams.Close)
	go func() {
		defer close(p.gone)
		_, _ = stdcopy.StdCopy(stdout, stderr, streams.Reader) // the caller looks for its marks
		stop()
		streams.Close()
	}()
	return p, nil
}

var (
	errEnded = errors.New("a command's output ended early")
	errLate  = errors.New("a command did not finish")
)

// await waits for an event in the process's output.
func (p *process) await(ctx context.Context, event <-chan struct{}, limit time.Duration) (err error) {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.gone:
		err = errEnded
	case <-time.After(limit):
		err = fmt.Errorf("%w in %v", errLate, limit)
	}
	select {
	case <-event:
		return nil
	default:
		return err
	}
}

// signal reports an event on a channel with room for one. It never waits.
func signal(event chan<- struct{}) {
	select {
	case event <- struct{}{}:
	default:
	}
}
