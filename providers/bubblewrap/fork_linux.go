package bubblewrap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/meter"
)

var errNoNamespaces = errors.New("this system lets no sandbox make namespaces of its own")

// fork makes the sandbox of one run.
func (s *server) fork(ctx context.Context, spec hosted.Spec, script, token string, args []string) (*hosted.Sandbox, error) {
	p, err := newPipes(stderrFD + 1)
	var first *os.Process
	if err == nil {
		decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
		order := []string{
			token, decimal(int64(spec.Lifetime/time.Second) + 1),
			decimal(spec.Folders()["/tmp"]), decimal(hosted.ShmBytes), decimal(maxProcesses), script,
		}
		first, err = s.clone(ctx, p.theirs, strings.Join(append(order, args...), "\x00"))
	}
	if closeAll(p.theirs...); err != nil {
		closeAll(p.ours...)
		return nil, err
	}
	// Process 1 leads a group, and holds both streams to its end.
	pid := first.Pid
	forget := s.guard.watch(pid, pid, spec.MemoryBytes+hosted.SpareBytes)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		defer forget()
		p.copyOutput(spec.Stdout, spec.Stderr)
	}()
	return &hosted.Sandbox{
		ID: "bwrap-fork-" + strings.ToLower(rand.Text()), Stdin: p.ours[stdinFD], Gone: gone,
		MemoryUsed: func() int64 { return memoryUsed(pid, spec.MemoryBytes) },
		Look:       func() meter.Reading { return meter.Processes(pid) },
		Examine:    s.examine,
		Destroy: func() error {
			if err := first.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return fmt.Errorf("stopping a sandbox: %w", err)
			}
			<-gone
			closeAll(p.ours...)
			return first.Release()
		},
	}, nil
}

// clone returns process 1 of a new sandbox once that is set up. Only that process reads the order.
func (s *server) clone(ctx context.Context, streams []*os.File, order string) (*os.Process, error) {
	control, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }() // all is said by then
	defer context.AfterFunc(ctx, func() { _ = control.Close() })()
	var fds []int
	for _, file := range append(streams[:len(streams):len(streams)], theirs) {
		fds = append(fds, int(file.Fd())) // this also makes it block, as a program expects
	}
	_, _, err = s.requests.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil)
	if closeAll(theirs); err != nil {
		return nil, err
	}
	// A failure shows as no answer.
	_, _ = io.WriteString(control, order)
	_ = control.CloseWrite()
	credentials := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, size, _, _, _ := control.ReadMsgUnix(make([]byte, 1), credentials)
	messages, _ := unix.ParseSocketControlMessage(credentials[:size])
	if n <= 0 || len(messages) != 1 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, errNoNamespaces
	}
	sender, err := unix.ParseUnixCredentials(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.FindProcess(int(sender.Pid))
}

// examine reports the host's failure if the server has ended, since no guest can reach it. Its runs
// end before it does, so it is asked through its socket, which it has closed by then.
func (s *server) examine() boot.Evidence {
	raw, err := s.requests.SyscallConn()
	if err == nil {
		var hungUp bool
		if err = raw.Control(func(fd uintptr) {
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, 0)
			hungUp = n > 0
		}); hungUp {
			err = errors.New("the fork server was stopped from outside")
		}
	}
	return boot.Evidence{Err: err}
}
