package openshell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// chunkBytes leaves space for the rest of a request under the gateway's limit of 1 MiB.
const chunkBytes = 960 << 10

type sandbox struct {
	*service
	order remote.Order
	id    string
	// difference is how the sandbox that State last read differs from the order, if it does.
	difference string
}

func (s *sandbox) ID() string { return s.id }

func (s *sandbox) State(ctx context.Context) (state remote.State, reason string, err error) {
	found, err := s.get(ctx, remote.Listed{ID: s.id, Name: s.order.Name})
	if found == nil {
		return remote.Down, "it is gone", err
	}
	switch status := found.GetStatus(); status.GetPhase() {
	case pb.Phase_READY:
		s.difference = s.differs(found.GetSpec())
		return remote.Up, "", nil
	case pb.Phase_UNSPECIFIED, pb.Phase_PROVISIONING, pb.Phase_UNKNOWN, pb.Phase_STARTING:
		return remote.Starting, "", nil
	default:
		reason = fmt.Sprintf("its phase is %d", status.GetPhase())
		for _, condition := range status.GetConditions() {
			reason += "; " + condition.GetMessage()
		}
		return remote.Down, reason, nil
	}
}

// Upload appends the file chunk by chunk, since the gateway has no call for files.
func (s *sandbox) Upload(ctx context.Context, path string, content []byte) error {
	for chunk := range slices.Chunk(content, chunkBytes) {
		stderr := mark.Buffer{Limit: 300}
		var code int32
		command := remote.Command{Argv: []string{"sh", "-c", `cat >>"$0"`, path}, Stdout: io.Discard, Stderr: &stderr}
		if err := remote.AtMostOnce(ctx, func() (err error) {
			code, err = s.exec(ctx, command, chunk)
			return err
		}); err != nil {
			return fmt.Errorf("delivering the job: %w", err)
		}
		if code != 0 {
			return fmt.Errorf("delivering the job needs sh, cat and room in /tmp: exit %d: %s", code, stderr.Bytes)
		}
	}
	return nil
}

func (s *sandbox) Exec(ctx context.Context, command remote.Command) (int, error) {
	code, err := s.exec(ctx, command, []byte{})
	return int(code), err
}

// exec sets no execution_timeout: the gateway would report a timeout, and leave the command running.
func (s *sandbox) exec(ctx context.Context, command remote.Command, stdin []byte) (int32, error) {
	request := &pb.ExecRequest{Sandbox: s.order.Name, Command: command.Argv, Workdir: "/tmp", Stdin: stdin, NoLoginShell: true, Scope: s.scope}
	p := process{stdout: command.Stdout, stderr: command.Stderr}
	err := s.stream(ctx, "ExecSandbox", request, p.handle)
	if err == nil && !p.exited {
		err = errors.New("ExecSandbox: the stream ended before the command did")
	}
	return p.code, err
}

// A process follows the events of one command.
type process struct {
	stdout, stderr io.Writer
	exited         bool
	code           int32
}

func (p *process) handle(data []byte) error {
	var event pb.ExecEvent
	if err := decode(data, &event); err != nil {
		return err
	}
	if exit := event.GetExit(); exit != nil {
		p.exited, p.code = true, exit.GetCode()
	}
	if _, err := p.stdout.Write(event.GetStdout().GetData()); err != nil {
		return err
	}
	_, err := p.stderr.Write(event.GetStderr().GetData())
	return err
}
