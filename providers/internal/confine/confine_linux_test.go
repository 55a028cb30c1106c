package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

const asLocked = "FANSEAL_TEST_LOCK"

// attempts are things that an ordinary process may do to itself and to its test.
var attempts = map[string]func() error{
	"open a file": func() error {
		_, err := os.ReadFile(os.Args[1])
		return err
	},
	"make a socket": func() error {
		_, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return err
	},
	"start a process":   func() error { return exec.Command(os.Args[0], "-test.run=^$").Run() },
	"signal its parent": func() error { return unix.Tgkill(parent, parent, 0) },
	"change a limit":    func() error { return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) },
	"map new code": func() error {
		_, err := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
		return err
	},
}

var parent = os.Getppid()

func TestMain(m *testing.M) {
	mode := os.Getenv(asLocked)
	if mode == "" {
		os.Exit(m.Run())
	}
	if err := os.Unsetenv(asLocked); err != nil {
		panic(err)
	}
	switch mode {
	case "all":
		Self()
	case "landlock":
		if denyFiles() != nil {
			os.Exit(3)
		}
	}
	startThreads()
	if err := attempts[os.Args[2]](); errors.Is(err, os.ErrPermission) {
		fmt.Print("denied")
	} else {
		fmt.Print(err)
	}
	os.Exit(0)
}

// startThreads makes the runtime start several threads, which the lock must allow.
func startThreads() {
	const threads = 16
	var all, group sync.WaitGroup
	all.Add(threads)
	for range threads {
		group.Go(func() {
			runtime.LockOSThread()
			all.Done()
			all.Wait()
		})
	}
	group.Wait()
	runtime.GC()
}

func attempt(t *testing.T, mode, name string) string {
	t.Helper()
	file := t.TempDir() + "/file"
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], file, name)
	cmd.Env = append(os.Environ(), asLocked+"="+mode, "GORACE=atexit_sleep_ms=0")
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() == 3 {
		need.Missing(t, "the kernel has no Landlock")
	}
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestLockDenies(t *testing.T) {
	for name := range attempts {
		if free, locked := attempt(t, "none", name), attempt(t, "all", name); free != "<nil>" || locked != "denied" {
			t.Errorf("%s: %q without the lock and %q with it", name, free, locked)
		}
	}
}

func TestLandlockAloneDeniesFiles(t *testing.T) {
	if got := attempt(t, "landlock", "open a file"); got != "denied" {
		t.Errorf("got %q", got)
	}
}

func TestLockNamesWhatIsMissing(t *testing.T) {
	var lock Lock
	lock.note("landlock", errors.ErrUnsupported)
	lock.note("seccomp", nil)
	if got := lock.String(); got != "seccomp, no landlock" || !slices.Equal(lock.Applied, []string{"seccomp"}) {
		t.Errorf("got %q from %+v", got, lock.Applied)
	}
}
