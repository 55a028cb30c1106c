package standin

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody runs the commands when the tests run as root, whom the kernel exempts
// from the limit on processes.
const nobody = 65534

func giveToGuest(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}

// confine also gives the command a session, and so a process group, of its own.
// Killing the group reaches a bubblewrap that has forked but does not yet watch its parent.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
