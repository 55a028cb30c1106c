//go:build !linux

package testbed

import "syscall"

func diesWithTest() *syscall.SysProcAttr { return nil }
