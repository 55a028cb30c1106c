package openshell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	pb "github.com/fanseal/fanseal/internal/protofields"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// pieceBytes leaves room for the rest of a request under the gateway's limit of 1 MiB.
const pieceBytes = 960 << 10

type sandbox struct {
	*service
	order remote.Order
	id    string
	// flaw is how the sandbox that State last read differs from the order, if it does.
	flaw string
}

func (s *sandbox) ID() string { return s.id }

func (s *sandbox) State(ctx context.Context) (state remote.State, reason string, err error) {
	const unspecified, provisioning, ready, unknown, starting = 0, 1, 2, 5, 8
	state, reason = remote.Down, "it is gone"
	_, err = s.get(ctx, remote.Listed{ID: s.id, Name: s.order.Name}, func(sandbox pb.Fields) {
		// Sandbox{status=3 {conditions=5 {message=4}, phase=6}}
		status := sandbox.In(3)
		switch phase := status.Int(6); phase {
		case ready:
			state, s.flaw = remote.Up, s.differs(sandbox)
		case unspecified, provisioning, unknown, starting:
			state = remote.Starting
		default:
			said := []string{fmt.Sprint("its phase is ", phase)}
			for _, condition := range status.Each(5) {
				said = append(said, condition.Text(4))
			}
			reason = strings.Join(said, "; ")
		}
	})
	return state, reason, err
}

// Upload appends the file piece by piece, since the gateway has no call for files.
func (s *sandbox) Upload(ctx context.Context, path string, content []byte) error {
	for piece := range slices.Chunk(content, pieceBytes) {
		var said prefix
		var code int32
		command := remote.Command{Argv: []string{"sh", "-c", `cat >>"$0"`, path}, Stdout: io.Discard, Stderr: &said}
		if err := remote.AtMostOnce(ctx, func() (err error) {
			code, err = s.exec(ctx, command, piece)
			return err
		}); err != nil {
			return fmt.Errorf("delivering the job: %w", err)
		}
		if code != 0 {
			return fmt.Errorf("delivering the job needs sh, cat and room in /tmp: exit %d: %s", code, said)
		}
	}
	return nil
}

// A prefix keeps the start of what is written to it.
type prefix []byte

func (p *prefix) Write(data []byte) (int, error) {
	*p = append(*p, data[:min(len(data), 300-len(*p))]...)
	return len(data), nil
}

func (s *sandbox) Exec(ctx context.Context, command remote.Command) error {
	_, err := s.exec(ctx, command, nil)
	return err
}

// exec sets no execution_timeout, which reports an end without causing one.
func (s *sandbox) exec(ctx context.Context, command remote.Command, stdin []byte) (int32, error) {
	// ExecSandboxRequest{sandbox=1, command=2, workdir=3, stdin=6, no_login_shell=10, workspace_scope=12}
	request := pb.Message{}.WithText(1, s.order.Name).WithText(2, command.Argv...).WithText(3, "/tmp").
		WithBytes(6, stdin).WithTrue(10).With(12, s.scope)
	p := process{stdout: command.Stdout, stderr: command.Stderr}
	err := s.stream(ctx, "ExecSandbox", request, p.hear)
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

// hear reads ExecSandboxEvent{stdout=1 {data=1}, stderr=2 {data=1}, exit=3 {exit_code=1}}.
func (p *process) hear(message pb.Message) error {
	event := pb.Parse(message)
	stdout, stderr, code := event.In(1).Bytes(1), event.In(2).Bytes(1), event.In(3).Int(1)
	if err := event.Err(); err != nil {
		return err
	}
	if event.Has(3) {
		p.exited, p.code = true, int32(code)
	}
	if _, err := p.stdout.Write(stdout); err != nil {
		return err
	}
	_, err := p.stderr.Write(stderr)
	return err
}
