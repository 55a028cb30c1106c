package bubblewrap

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func openLasting(t *testing.T, room providers.Room) providers.Session {
	t.Helper()
	session, err := room.(providers.SessionRoom).OpenSession(t.Context(), providers.SessionSpec{
		Needs: record.Needs{Language: record.Processes}, Workdir: "/work", Lifetime: time.Hour, Limits: hostedtest.Limits,
	})
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, session.Close()) })
	first := hostedtest.Step("true")
	first.Sandbox = &record.Sandbox{Workdir: "/work", MemoryBytes: hostedtest.Limits.MemoryBytes}
	_, err = session.Call(t.Context(), first)
	need.NoError(t, err)
	return session
}

// newestBwrap returns the ID of the bwrap that this process last started for a sandbox that lasts.
func newestBwrap(t *testing.T) (newest int) {
	t.Helper()
	var latest int
	for _, process := range processes("fanseal-launcher") {
		const parentField, startField = 3, 21
		stat, _ := os.ReadFile(process + "/stat")
		if fields := strings.Fields(string(stat)); len(fields) > startField && fields[parentField] == strconv.Itoa(os.Getpid()) {
			if began, _ := strconv.Atoi(fields[startField]); began >= latest {
				latest = began
				newest, _ = strconv.Atoi(fields[0])
			}
		}
	}
	if newest == 0 {
		t.Fatal("there is no such sandbox")
	}
	return newest
}

func TestASandboxThatLasts(t *testing.T) {
	config := testbed.Bubblewrap(t)
	config.Languages = []record.Language{record.Processes}
	room := hostedtest.Open(t, Open, config)

	t.Run("conforms", func(t *testing.T) {
		sessiontest.Lasting(t, room, sessiontest.LastingOptions{Kill: func(string) { need.NoError(t, syscall.Kill(newestBwrap(t), syscall.SIGKILL)) }})
	})

	t.Run("is as agents expect", func(t *testing.T) {
		session := openLasting(t, room)
		hostedtest.Says(t, session, "whoami; id -gn; stat -c %a /etc/passwd; /etc/passwd 2>/dev/null; echo $?", "nobody\nnogroup\n644\n126\n")
		hostedtest.Says(t, session, "cp /bin/echo /var/tmp; /var/tmp/echo $(stat -c %a /var /var/tmp); grep -c ^ID= /etc/os-release", "755 1777\n1\n")
		hostedtest.Says(t, session, "echo w >w; echo t >/tmp/t; mkdir /logs/verifier; echo l >/logs/verifier/l", "")
		hostedtest.Says(t, session, "cat /work/w /tmp/t /logs/verifier/l", "w\nt\nl\n")
		hostedtest.Says(t, session, `python3 -c 'import socket; socket.create_server(("localhost", 8000)).accept()[0].send(b"served"); import time; time.sleep(600)' >/dev/null 2>&1 &`, "")
		hostedtest.Says(t, session, `until python3 -c 'import socket; print(socket.create_connection(("localhost", 8000)).recv(9))' 2>/dev/null; do :; done`, "b'served'\n")
		hostedtest.Says(t, session, "ps -eo user,comm | grep -c '^nobody *python3'", "1\n")
	})

	t.Run("is confined", func(t *testing.T) {
		session := openLasting(t, room)
		for command, want := range map[string]string{
			// Under make, glibc's own signal 32 is ignored, and no program can undo that.
			`grep -E '^(CapEff|NoNewPrivs|Seccomp|SigIgn|SigBlk):' /proc/self/status | sed -E 's/(SigIgn:).{10}/\1/' | tr -d '0\t\n'`: "SigBlk:SigIgn:CapEff:NoNewPrivs:1Seccomp:2",
			"unshare -U true 2>/dev/null || echo refused":                                                                   "refused\n",
			"ls /proc/self/fd | xargs":                                                                                      "0 1 2 3\n",
			"awk 'NR > 2 { print $1 }' /proc/net/dev | grep -x lo:; cat /proc/net/route | wc -l":                            "lo:\n1\n",
			"awk '/processes/ { print $3, $4 }' /proc/self/limits":                                                          fmt.Sprintln(maxProcesses, maxProcesses),
			"touch /new /etc/passwd /usr/bin/new 2>&1 | grep -c Read-only":                                                  "3\n",
			"cat /proc/1/environ /proc/1/mem /proc/1/exe 2>&1 | grep -c denied":                                             "3\n",
			fmt.Sprintf(`python3 -c "import ctypes; print(ctypes.CDLL(None).syscall(%d, b'a', 0))"`, unix.SYS_MEMFD_CREATE): "-1\n",
		} {
			hostedtest.Says(t, session, command, want)
		}
	})

	t.Run("outlives its programs' signals", func(t *testing.T) {
		session := openLasting(t, room)
		hostedtest.Says(t, session, "for signal in $(seq 64); do kill -$signal 1; done", "")
		for _, command := range []string{"kill -9 -1", "kill -ALRM -1", "kill -STOP -1; sleep 600", "sleep 600"} {
			for _, action := range []record.Action{record.ActionStart, record.ActionEndInput, record.ActionWait} {
				call := hostedtest.Step(string(action))
				if call.Process = "p"; action == record.ActionStart {
					call.Argv = []string{"sh", "-c", "read _; " + command}
				} else if action == record.ActionWait {
					call.TimeoutMS = 300
				}
				_, err := session.Call(t.Context(), call)
				need.NoError(t, err)
			}
		}
		hostedtest.Says(t, session, "while ps -eo args | grep -q '^sleep 600'; do :; done", "")
	})

	t.Run("outlives too many processes", func(t *testing.T) {
		session := openLasting(t, room)
		answer, err := session.Call(t.Context(), hostedtest.Step("for i in $(seq 200); do sleep 600 & done; wait"))
		if err != nil || !strings.Contains(strings.ToLower(string(answer.Result.Last().Stderr)), "fork") {
			t.Errorf("got %+v and %v", answer, err)
		}
	})

	t.Run("loses only the process that takes too much memory", func(t *testing.T) {
		session := openLasting(t, room)
		hostedtest.Says(t, session, "sleep 600 >/dev/null 2>&1 &", "")
		hostedtest.Says(t, session, `python3 -c 'import time; kept = b"x" * (256 << 20); time.sleep(0.3)'`, "")
		answer, err := session.Call(t.Context(), hostedtest.Step(`python3 -c 'import time; kept = b"x" * 400_000_000; time.sleep(600)'`))
		if err != nil || answer.Ending != record.EndMemory {
			t.Errorf("got %+v and %v", answer, err)
		}
		hostedtest.Says(t, session, "ps -eo args | grep -c '^sleep 600'", "1\n")
	})
}
