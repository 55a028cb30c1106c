package launcher

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Program returns a sealed copy of this program, which stays open. Unlike the
// program's file, any user can run it, and no sandbox can change it.
func Program() (*os.File, error) {
	if !servable.Load() {
		return nil, errors.New("this program must call embedded.ServeIfChild at the start of main or TestMain")
	}
	return sealedCopy()
}

var sealedCopy = sync.OnceValues(func() (*os.File, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer func() { _ = self.Close() }() // it was only read
	fd, err := unix.MemfdCreate(marker, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("copying this program: %w", err)
	}
	sealed := os.NewFile(uintptr(fd), marker)
	if _, err = io.Copy(sealed, self); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copying this program: %w", err), sealed.Close())
	}
	return sealed, nil
})

// Argv returns the launcher's command. It needs the [Program] at that descriptor, and a SOCK_SEQPACKET socket at
// the next. It keeps main running on its own streams, and ends when the socket closes or the lifetime is over.
func Argv(program int, lifetime time.Duration, main []string) []string {
	descriptor := strconv.Itoa(program)
	return append([]string{"/proc/self/fd/" + descriptor, marker, descriptor, lifetime.String()}, main...)
}

// Start has the launcher at the socket's other end start a command, whose first word
// is a path, in a session of its own. If that fails, the reason is written to stderr.
func Start(requests *net.UnixConn, argv []string, stdin, stdout, stderr *os.File) error {
	words := strings.Join(argv, "\x00")
	if len(words) > mostArgvBytes {
		return fmt.Errorf("a command of %d bytes is over the limit of %d", len(words), mostArgvBytes)
	}
	// Fd also makes each block, as a program expects.
	_, _, err := requests.WriteMsgUnix([]byte(words), unix.UnixRights(int(stdin.Fd()), int(stdout.Fd()), int(stderr.Fd())), nil)
	return err
}
