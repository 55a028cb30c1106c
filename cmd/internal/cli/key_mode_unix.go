//go:build unix

package cli

import (
	"io/fs"
	"syscall"
)

// othersCanRead reports whether a key's file is open to more than the given user. A pipe's mode says nothing of that.
func othersCanRead(info fs.FileInfo, user int) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	// This is how Kubernetes hands a Secret to a pod, through the pod's own group, and systemd a credential to a service.
	handedOver := ok && stat.Uid == 0 && user != 0 && info.Mode().Perm() == 0o440
	return info.Mode().IsRegular() && info.Mode()&0o044 != 0 && !handedOver
}
