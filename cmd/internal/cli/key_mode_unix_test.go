//go:build unix

package cli

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

func TestAPodsSecretIsNotTakenForAnOpenKey(t *testing.T) {
	const root, pod = 0, 10001
	for _, c := range []struct {
		mode  fs.FileMode
		owner uint32
		user  int
		open  bool
	}{
		{0o440, root, pod, false}, // as deploy/kubernetes mounts it
		{0o644, root, pod, true},  // a Secret with no defaultMode
		{0o444, root, pod, true},
		{0o640, root, pod, true},
		{0o440, pod, pod, true},
		{0o440, root, root, true},
		{0o600, pod, pod, false},
		{0o644 | fs.ModeNamedPipe, pod, pod, false},
	} {
		info, err := fstest.MapFS{"key": {Mode: c.mode, Sys: &syscall.Stat_t{Uid: c.owner}}}.Stat("key")
		if need.NoError(t, err); othersCanRead(info, c.user) != c.open {
			t.Errorf("the mode %v, of the user %d, read by %d: want %t", c.mode, c.owner, c.user, c.open)
		}
	}
}
