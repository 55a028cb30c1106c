package child

import "syscall"

// attributes keep the terminal's Ctrl-C from a child.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
