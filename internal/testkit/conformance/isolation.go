package conformance

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// The secret is in the environment before any test opens a room, so that a
// sandbox that is started ahead would inherit it too.
var (
	secret   = rand.Text()
	errPlant = os.Setenv("FANSEAL_CONFORMANCE_SECRET", secret)
)

// Listen returns a loopback port that no guest should reach. The test fails at its end if one has.
func Listen(t *testing.T) (port string) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	need.NoError(t, err)
	t.Cleanup(func() {
		defer func() { _ = listener.Close() }()
		// Connections are accepted in order, so a guest's would come before this one.
		ours, err := net.Dial("tcp4", listener.Addr().String())
		need.NoError(t, err)
		first, err := listener.Accept()
		need.NoError(t, err)
		if first.RemoteAddr().String() != ours.LocalAddr().String() {
			t.Error("the guest reached the host's listener")
		}
		_, _ = first.Close(), ours.Close()
	})
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

func network(t *tester) { t.prints(t.job("network", Listen(t.T)), "blocked\n") }

func hostFile(t *tester) {
	// The file is open to every user, so only the sandbox keeps the guest out.
	path := filepath.Join(os.TempDir(), "fanseal-conformance-"+rand.Text())
	need.NoError(t, errors.Join(os.WriteFile(path, []byte(secret), 0o644), os.Chmod(path, 0o644)))
	t.Cleanup(func() { need.NoError(t, os.Remove(path)) })
	t.prints(t.job("read", path), "blocked\n")
}

func environment(t *tester) {
	need.NoError(t, errPlant)
	out := string(t.expect(t.job("environment", ""), record.EndOK).Stdout)
	if !strings.HasSuffix(out, "listed\n") {
		t.Errorf("the program did not finish its listing: %d bytes", len(out))
	}
	if strings.Contains(out, secret) {
		t.Error("the guest sees the host's environment")
	}
}

func leftovers(t *tester) {
	job := t.job("leftovers", "mark"+rand.Text())
	// With one run more than there are slots, some slot is used twice.
	for range slots + 1 {
		t.prints(job, "clean\n")
	}
}

func childLeftBehind(t *tester) {
	mark := "mark" + rand.Text()
	// The child holds stdout open and outlives the time limit.
	t.prints(t.job("orphan", mark), "left\n")
	for deadline := time.Now().Add(ample); runningOnHost(mark); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the guest's child is still running")
		}
	}
	t.stillWorks()
}

// runningOnHost reports whether a process that this machine can see has mark among its arguments.
func runningOnHost(mark string) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, err := os.ReadFile(path); err == nil && bytes.Contains(line, []byte(mark)) {
			return true
		}
	}
	return false
}
