package child

import (
	"io"
	"os"
	"syscall"
)

// attributes keep the terminal's Ctrl-C from a child, and have it killed when its parent dies.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func pipes() (io.Reader, io.Writer) { return os.Stdin, os.Stdout }
