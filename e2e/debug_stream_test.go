//go:build linux

package e2e_test

import (
	"os"
	"testing"
)

func TestDebugShowsOutputAsItComes(t *testing.T) {
	u := newUser(t)
	sweep := u.commandSweep("echo step $1; sleep 3600", "parameters: {k: [7]}", "limits: {time: 1h}")
	debug := u.Start("enqueue", sweep, "-debug", "0")
	debug.Await("step 7\n")
	debug.Stop(os.Interrupt).Want(3, "interrupted")
}
