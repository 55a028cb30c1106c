package bubblewrap

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeAll(reader, writer) })
	return reader, writer
}

func TestASandboxThatIsBeingSetUpUsesNothing(t *testing.T) {
	testbed.Bubblewrap(t)
	info, theirInfo := pipe(t)
	stdout, theirStdout := pipe(t)
	// bwrap stops halfway, copying this pipe to a file, until it is closed.
	theirHold, hold := pipe(t)
	args := append([]string{"--unshare-all", "--as-pid-1", "--die-with-parent", "--info-fd", "3", "--proc", "/proc", "--file", "4", "/held"}, view(nil)...)
	cmd := exec.Command("bwrap", append(args, "/bin/sh", "-c", "echo started; sleep 600; exit")...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirStdout, theirStdout, []*os.File{theirInfo, theirHold}
	running, err := owner.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have failed
		<-running.Exited
	})
	closeAll(theirInfo, theirStdout)
	var child struct {
		PID int `json:"child-pid"`
	}
	if err := json.NewDecoder(info).Decode(&child); err != nil {
		t.Fatal(err)
	}
	hostedtest.Eventually(t, "bwrap is halfway", func() bool {
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root/newroot/held", child.PID))
		return err == nil
	})
	if bytes := memoryUsed(child.PID, math.MaxInt64); bytes != 0 {
		t.Errorf("before it has started, the sandbox uses %d bytes", bytes)
	}

	closeAll(hold)
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "started\n" {
		t.Fatalf("bwrap said %q: %v", line, err)
	}
	if bytes := memoryUsed(child.PID, math.MaxInt64); bytes == 0 || bytes > 16<<20 {
		t.Errorf("a shell uses %d bytes", bytes)
	}
}
