package bubblewrap

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/launcher"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) {
	launcher.ServeIfChild()
	hostedtest.Main(m, Open)
}

func TestConformance(t *testing.T) {
	room := hostedtest.Open(t, Open, testbed.Bubblewrap(t))
	hostedtest.Offers(t, room, record.Container, "command:native javascript:v8 processes:sh python:cpython shell:sh")
	conformance.Run(t, room)
	t.Run("sessions", func(t *testing.T) { sessiontest.Run(t, room) })
}

func TestCommand(t *testing.T) { hostedtest.Command(t, Open, testbed.Bubblewrap(t)) }

func TestOpenExplains(t *testing.T) {
	config := testbed.Bubblewrap(t)
	t.Setenv("PATH", t.TempDir())
	hostedtest.Fails(t, Open, config, "apt install bubblewrap")
}

// processes returns the folders in /proc of those that have the text among their arguments.
func processes(text string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(text)) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

// descendants returns the IDs of all the processes below one.
func descendants(pid string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); bytes.Contains(status, []byte("\nPPid:\t"+pid+"\n")) {
			child := filepath.Base(filepath.Dir(path))
			found = append(append(found, child), descendants(child)...)
		}
	}
	return found
}

func TestKilledWorkerLeavesNothingRunning(t *testing.T) {
	mark := rand.Text()
	worker := hostedtest.StartWorker(t, hostedtest.Order{
		Config: testbed.Bubblewrap(t), Script: "process.title = '" + mark + "'; for (;;);", Step: "while :; do : " + mark + "; done",
	})
	hostedtest.Eventually(t, "both loops run", func() bool { return len(processes(mark)) == 2 })
	all := descendants(fmt.Sprint(worker.Process.Pid))
	for _, pid := range all {
		if status, _ := os.ReadFile("/proc/" + pid + "/status"); bytes.Contains(status, []byte("\nUid:\t0\t")) {
			t.Errorf("a sandbox runs as root: %s", status)
		}
	}
	if err := worker.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, pid := range all {
		hostedtest.Eventually(t, "process "+pid+" is gone", func() bool {
			line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			return len(line) == 0
		})
	}
}

func TestCtrlCIsNoCrash(t *testing.T) {
	order := hostedtest.Order{Config: testbed.Bubblewrap(t), Script: "setTimeout(() => {}, 3000)", Step: "sleep 3"}
	worker := hostedtest.StartWorker(t, order, func(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} })
	if err := syscall.Kill(-worker.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if endings, err := worker.Endings(); err != nil || endings != "ok <nil>\nok <nil>\n" {
		t.Errorf("the worker said %q: %v", endings, err)
	}
}

// A sandbox leaves bwrap's group a moment before it is set to die with bwrap. Here that moment lasts.
func TestDestroysASandboxThatOutlivesBwrap(t *testing.T) {
	testbed.Bubblewrap(t)
	folder, err := os.MkdirTemp("", "fanseal-shim-")
	need.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	shim := `#!/bin/sh
for word; do shift; [ "$word" = --die-with-parent ] || set -- "$@" "$word"; done
exec ` + need.Program(t, "bwrap") + ` "$@"`
	h := &host{bwrap: folder + "/bwrap", view: view(nil), path: searchPath(nil)}
	need.NoError(t, errors.Join(os.WriteFile(h.bwrap, []byte(shim), 0o755), exec.Command("chmod", "-R", "a+rX", folder).Run()))
	h.guard, err = startGuard()
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, h.Close()) })

	output, stdout := io.Pipe()
	sandbox, err := h.Start(t.Context(), hosted.Spec{
		Argv: []string{"sh", "-c", fmt.Sprint("echo; exec sleep ", hostedtest.Ample.Seconds())}, Stdout: stdout, Stderr: os.Stderr, MemoryBytes: 64 << 20,
	})
	need.NoError(t, err)
	go func() {
		<-sandbox.Gone
		_ = stdout.Close()
	}()
	_, err = output.Read(make([]byte, 1))
	need.NoError(t, err)
	destroyed := make(chan error, 1)
	go func() { destroyed <- sandbox.Destroy() }()
	hostedtest.Eventually(t, "the sandbox is destroyed", func() bool { return len(destroyed) == 1 })
	need.NoError(t, <-destroyed)
}

// A shell hands a worker such a descriptor for -key <(command).
func TestInheritedDescriptorStaysOutside(t *testing.T) {
	secret, err := os.CreateTemp(t.TempDir(), "")
	need.NoError(t, err)
	t.Cleanup(func() { _ = secret.Close() })
	const descriptor = 63
	path := fmt.Sprint("/proc/self/fd/", descriptor)
	order := hostedtest.Order{
		Config: testbed.Bubblewrap(t), Step: "! test -L " + path,
		Script: "require('assert').throws(() => require('fs').readlinkSync('" + path + "'))",
	}
	worker := hostedtest.StartWorker(t, order, func(cmd *exec.Cmd) { cmd.ExtraFiles = append(make([]*os.File, descriptor-3), secret) })
	if endings, err := worker.Endings(); err != nil || endings != "ok <nil>\nok <nil>\n" {
		t.Errorf("the worker said %q: %v", endings, err)
	}
}

// The home folder here is itself a virtual environment, with a shim in front of it.
func TestShowsTheInterpreterAndNotItsHome(t *testing.T) {
	config := testbed.Bubblewrap(t)
	home, err := os.MkdirTemp("/var/tmp", "fanseal-home-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	if said, err := exec.Command(need.Program(t, "/usr/bin/python3"), "-m", "venv", "--without-pip", home).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	packages, err := filepath.Glob(home + "/lib/*/site-packages")
	if err != nil || len(packages) != 1 {
		t.Fatal(packages, err)
	}
	shims := t.TempDir()
	if err := errors.Join(
		os.WriteFile(shims+"/python3", []byte("#!/bin/sh\nexec "+home+"/bin/python3 \"$@\"\n"), 0o755),
		os.WriteFile(packages[0]+"/mine.py", []byte("print('mine')"), 0o644),
		os.WriteFile(home+"/bin/tool", []byte("#!"+home+"/bin/python\nimport mine"), 0o755),
		os.WriteFile(home+"/secret", nil, 0o644),
		exec.Command("chmod", "-R", "a+rX", home).Run(),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", shims+":"+os.Getenv("PATH"))
	session := hostedtest.Session(t, hostedtest.Open(t, Open, config), "/work")
	hostedtest.Says(t, session, "python3 -c 'import mine'; tool; ls "+home+"/secret /etc/passwd /etc/ssh /run /sys 2>/dev/null; ls /etc | grep -vx matplotlibrc", "mine\nmine\nalternatives\nld.so.cache\n")
}

func TestMemoryOutsideAnyOneProcess(t *testing.T) {
	room := hostedtest.Open(t, Open, testbed.Bubblewrap(t))
	const child = `"const kept = Buffer.alloc(150e6, 1); setTimeout(() => kept, 600000)"`
	answer, err := room.Run(t.Context(), hostedtest.Script(`for (let i = 0; i < 3; i++) require("child_process").spawn("node", ["-e", `+child+`])`))
	if err != nil || answer.Ending != record.EndMemory {
		t.Errorf("three children under the limit each: got %+v and %v", answer, err)
	}
	session := hostedtest.Session(t, room, "/work")
	// Forked children share their parent's pages.
	hostedtest.Says(t, session, `python3 -c 'import os, time; kept = b"x" * 150_000_000; os.fork(); os.fork(); time.sleep(0.5)'`, "")
	calls := strings.Trim(fmt.Sprint([]int{unix.SYS_MEMFD_CREATE, unix.SYS_KEYCTL}), "[]")
	hostedtest.Says(t, session, "for call in "+calls+`; do python3 -c "import ctypes, errno
ctypes.CDLL(None, use_errno=True).syscall($call, 0, 0, 0); print(errno.errorcode[ctypes.get_errno()])"; done`, "ENOSYS\nENOSYS\n")
}
