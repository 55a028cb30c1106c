package testbed

import "syscall"

// diesWithTest keeps a server from outliving a test binary that times out.
func diesWithTest() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
