package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// A Spec is what a client asked for.
type Spec struct {
	Name   string
	Image  string
	Labels map[string]string
	// Lifetime is when the service destroys the sandbox. Zero is never.
	Lifetime time.Duration
	// Networked is set when the sandbox's policy lets traffic out.
	Networked bool
}

// A Box is one sandbox of a stand-in. Its /tmp lasts from one command to the next, and nothing else does.
type Box struct {
	Spec
	ID   string
	Born time.Time

	service *Service
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// lived is set if the sandbox was destroyed before its Lifetime had passed.
	lived time.Duration
}

// ErrGone is the error of a command whose sandbox was destroyed.
var ErrGone = errors.New("the sandbox is gone")

// Alive reports whether the sandbox exists.
func (b *Box) Alive() bool { return b.life.Err() == nil }

// Context ends when the sandbox is destroyed.
func (b *Box) Context() context.Context { return b.life }

// Lived is the time from the sandbox's creation to its end, or to now.
func (b *Box) Lived() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Alive() {
		return time.Since(b.Born)
	}
	return cmp.Or(b.lived, b.Lifetime)
}

// Destroy ends the sandbox and waits for its commands to die.
func (b *Box) Destroy() {
	b.mu.Lock()
	if b.Alive() {
		b.lived = time.Since(b.Born)
		b.end()
	}
	b.mu.Unlock()
	b.running.Wait()
}

// Tmp is the folder of this host that holds the sandbox's /tmp.
func (b *Box) Tmp() string { return filepath.Join(b.service.root, b.ID) }

func (b *Box) inTmp(path string, use func(root *os.Root, name string) error) error {
	name, ok := strings.CutPrefix(path, "/tmp/")
	if !ok {
		return fmt.Errorf("%s: read-only file system", path)
	}
	root, err := os.OpenRoot(b.Tmp())
	if err != nil {
		return err
	}
	return errors.Join(use(root, name), root.Close())
}

// WriteFile puts a file in the sandbox's /tmp.
func (b *Box) WriteFile(path string, content []byte) error {
	b.service.CheckNoSecret(string(content))
	return b.inTmp(path, func(root *os.Root, name string) error {
		return errors.Join(root.WriteFile(name, content, 0o644), root.Chmod(name, 0o644))
	})
}

// ReadFile reads a file in the sandbox's /tmp.
func (b *Box) ReadFile(path string) (content []byte, err error) {
	err = b.inTmp(path, func(root *os.Root, name string) (err error) {
		content, err = root.ReadFile(name)
		return err
	})
	return content, err
}

// Exec runs a command until it ends, ctx ends or the sandbox is destroyed, and
// returns its exit code. It writes to stdout and stderr from two goroutines.
func (b *Box) Exec(ctx context.Context, argv []string, stdin []byte, stdout, stderr io.Writer) (int, error) {
	b.service.CheckNoSecret(strings.Join(argv, " ") + string(stdin))
	if b.Networked {
		b.service.tb.Error("a command was run in a sandbox whose policy lets traffic out")
	}
	b.service.commands.Add(1)
	return b.confined(ctx, argv, stdin, stdout, stderr)
}

func (b *Box) confined(ctx context.Context, argv []string, stdin []byte, stdout, stderr io.Writer) (int, error) {
	b.mu.Lock()
	if !b.Alive() {
		b.mu.Unlock()
		return 0, ErrGone
	}
	b.running.Add(1)
	b.mu.Unlock()
	defer b.running.Done()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	args := append(strings.Fields("--uid 1000 --gid 1000 --hostname sandbox --setenv HOME /tmp --chdir /tmp"), "--bind", b.Tmp(), "/tmp")
	b.service.locked(func() { args = append(args, b.service.disguise...) })
	argv = append(b.service.Bwrap(args...), argv...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = []string{}, "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), stdout, stderr
	confine(cmd)
	err := cmd.Run()
	switch {
	case !b.Alive():
		return 0, ErrGone
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case cmd.ProcessState == nil:
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Bwrap returns a command line that confines what follows it, with more of bubblewrap's arguments. The limits
// keep a guest that forks, allocates or writes without end from harming the machine that runs the tests.
func (s *Service) Bwrap(more ...string) []string {
	// /proc/keys is hidden because every test runs as one user, and a keeper would take another's keys for traces.
	system := strings.Fields(`--unshare-all --die-with-parent --clearenv --setenv PATH /usr/bin:/usr/local/bin
		--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
		--ro-bind-try /etc/alternatives /etc/alternatives --ro-bind-try /etc/ld.so.cache /etc/ld.so.cache --proc /proc --dev /dev --dev-bind /dev/null /proc/keys`)
	limits := strings.Fields(`--remount-ro / prlimit --nproc=128 --data=2147483648 --fsize=268435456 --core=0 --`)
	return slices.Concat([]string{s.bwrap}, system, more, limits)
}

// disguiseAsVM gives sandboxes the processor and the boot ID that a virtual machine would show.
func (s *Service) disguiseAsVM() error {
	for path, content := range map[string]string{
		"/proc/cpuinfo":                   "processor\t: 0\nflags\t\t: fpu hypervisor\n",
		"/proc/sys/kernel/random/boot_id": "00000000-0000-4000-8000-000000000000\n",
	} {
		file := filepath.Join(s.root, filepath.Base(path))
		if err := errors.Join(os.WriteFile(file, []byte(content), 0o644), os.Chmod(file, 0o644)); err != nil {
			return err
		}
		s.disguise = append(s.disguise, "--ro-bind", file, path)
	}
	return nil
}

// ShowProcessor gives sandboxes this text as their /proc/cpuinfo.
func (s *Service) ShowProcessor(cpuinfo string) {
	need.NoError(s.tb, os.WriteFile(filepath.Join(s.root, "cpuinfo"), []byte(cpuinfo), 0o644))
}

// ShowHostKernel makes sandboxes look like the containers that they are.
func (s *Service) ShowHostKernel() { s.locked(func() { s.disguise = nil }) }

// confinement holds why bubblewrap does not work here, if so. A test binary tries it once.
var confinement struct {
	sync.Once
	lack string
}

func (s *Service) requireConfinement() {
	s.tb.Helper()
	box, err := s.newBox(Spec{})
	need.NoError(s.tb, err)
	defer box.Destroy()
	confinement.Do(func() {
		var said strings.Builder
		argv := []string{"sh", "-c", "command -v node && command -v python3"}
		if code, err := box.confined(context.Background(), argv, nil, io.Discard, &said); err != nil || code != 0 {
			confinement.lack = fmt.Sprintf("bubblewrap cannot run the node and python3 under /usr (exit %d, %v, %q)", code, err, &said)
		}
	})
	if confinement.lack != "" {
		need.Missing(s.tb, confinement.lack)
	}
}
