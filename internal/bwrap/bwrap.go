// Package bwrap says what a bubblewrap sandbox sees of this machine, and whether one can start here.
package bwrap

import (
	"context"
	"fmt"
	"os/exec"
)

// System is what every sandbox sees. It leaves out /usr/src and /usr/local/etc, where people keep their own things.
var System = []string{
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/include", "/usr/share",
	"/usr/local/bin", "/usr/local/lib", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
	// Debian's matplotlib does not load without it.
	"/etc/matplotlibrc",
}

// Try starts one empty sandbox, since some systems forbid bwrap its namespaces, or have one too old for --disable-userns.
func Try(ctx context.Context) error {
	args := []string{"--unshare-all", "--unshare-user", "--disable-userns", "--proc", "/proc"}
	// Binding all of / would fail whenever a mount went away meanwhile, as Docker's do.
	for _, path := range System {
		args = append(args, "--ro-bind-try", path, path)
	}
	if said, err := exec.CommandContext(ctx, "bwrap", append(args, "/bin/true")...).CombinedOutput(); err != nil {
		return fmt.Errorf("bubblewrap does not work here: %w: %s", err, said)
	}
	return nil
}
