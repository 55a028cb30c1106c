package bubblewrap

import (
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// The descriptors that bwrap is given.
const (
	stdinFD = iota
	stdoutFD
	stderrFD
	infoFD
	filterFD
	descriptors
)

// pipes holds our end and bwrap's of each descriptor.
type pipes struct{ ours, theirs []*os.File }

func newPipes(count int) (pipes, error) {
	var p pipes
	for fd := range count {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return p, err
		}
		if fd == stdinFD || fd == filterFD {
			ours, theirs = theirs, ours
		}
		p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
		// Only a pipe's owner can open it again, as /dev/stdout.
		if asRoot() {
			if err := theirs.Chown(nobody, nobody); err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to flush
	}
}

// copyOutput returns once both streams have ended.
func (p pipes) copyOutput(stdout, stderr io.Writer) {
	var copies sync.WaitGroup
	copies.Go(func() { drain(stdout, p.ours[stdoutFD]) })
	drain(stderr, p.ours[stderrFD])
	copies.Wait()
}

// drain reads to the end even if the writer gives up, since the end shows that every process is gone.
func drain(to io.Writer, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		_, _ = io.Copy(io.Discard, from)
	}
}

// socketPair returns our end and a sandbox's. Ours is told who sends each message.
func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer closeAll(ours)
	var conn net.Conn
	if err = unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err == nil {
		conn, err = net.FileConn(ours)
	}
	if err != nil {
		closeAll(theirs)
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
