//go:build unix

package e2e_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// goLive starts enqueue -live. ask makes a request of these keys, whose reply must have the text, and seal ends the command.
func (u user) goLive() (ask func(keys, want string), seal func()) {
	var said clitest.Buffer
	command := exec.CommandContext(u.TB.Context(), filepath.Join(clitest.Build(u.TB), "enqueue"), "-live", "-bundle", "out")
	command.Dir, command.Env, command.Stderr = u.Dir, u.Env, &said
	requests, err := command.StdinPipe()
	u.must(err)
	stdout, err := command.StdoutPipe()
	u.must(err)
	u.must(command.Start())
	replies := bufio.NewReader(stdout)
	ask = func(keys, want string) {
		u.TB.Helper()
		fmt.Fprintf(requests, `{"id": 1, %s}`+"\n", keys)
		if reply, _ := replies.ReadString('\n'); !strings.Contains(reply, want) {
			u.TB.Fatalf("%s got %s, want %s\n%s", keys, reply, want, &said)
		}
	}
	return ask, func() {
		u.must(requests.Close())
		u.must(command.Wait())
		u.Run("report", "out", "-verify").Want(0)
	}
}

func TestALiveSessionWithNoSandboxSaysWhatToInstall(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "PATH="+t.TempDir(), "DOCKER_HOST=unix://"+u.Path("no.sock"))
	u.Run("enqueue", "-live", "-bundle", "out").Want(2, "no sandbox works", "install")
}

func TestDockerStandsInForBubblewrapInALiveSession(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "PATH="+t.TempDir(), "DOCKER_HOST="+u.engineWithStockImage())
	ask, seal := u.goLive()
	ask(`"about": true`, `"provider":"docker"`)
	ask(`"open": {}`, `"session":0`)
	ask(`"session": 0, "exec": ["python3", "-c", "print(6 * 7)"]`, `"stdout":"42\n"`)
	seal()
}

func TestALiveRoomBelowTheFloorLeavesNoBundle(t *testing.T) {
	u := newLocalUser(t)
	u.Write("requests", `{"id": 1, "open": {}}`+"\n")
	result := u.Run("/bin/sh", "-c", "enqueue -live -min-isolation kernel -bundle out <requests").Want(2, "below the floor")
	if _, err := os.Stat(u.Path("out/segments")); err == nil || result.Stdout != "" {
		t.Errorf("it began a bundle, or answered %q", result.Stdout)
	}
}

func BenchmarkLiveCallBesideTheBareCommand(b *testing.B) {
	const calls = 500
	testbed.Bubblewrap(b)
	u := newUser(b)
	ask, seal := u.goLive()
	ask(`"open": {}`, `"session":0`)
	var ours, theirs []time.Duration
	for b.Loop() {
		for range calls {
			start := time.Now()
			ask(`"session": 0, "exec": ["/bin/echo", "hello"]`, `"stdout":"hello\n"`)
			between := time.Now()
			_, err := exec.Command("/bin/echo", "hello").Output()
			u.must(err)
			ours, theirs = append(ours, between.Sub(start)), append(theirs, time.Since(between))
		}
	}
	seal()
	medianMS := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	call, bare := medianMS(ours), medianMS(theirs)
	b.ReportMetric(call, "call-ms")
	b.ReportMetric(bare, "bare-ms")
	b.ReportMetric(call-bare, "added-ms")
	b.ReportMetric(call/bare, "x-as-long")
}
