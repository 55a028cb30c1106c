package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	marker = "fanseal-launcher"
	// mostArgvBytes is the longest request: a command's words, with zero bytes between.
	mostArgvBytes = 128 << 10
	streams       = 3
	// restartTime keeps a main command that ends at once from taking a whole processor.
	restartTime = 10 * time.Millisecond
)

// servable is set once this program is known to call [ServeIfChild].
var servable atomic.Bool

// ServeIfChild returns at once unless this process was started with [Argv]. Then it serves, and exits.
func ServeIfChild() {
	servable.Store(true)
	if len(os.Args) < 5 || os.Args[1] != marker {
		return
	}
	fail(serve(os.Args[2], os.Args[3], os.Args[4:]))
}

func fail(err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", marker, err)
	os.Exit(1)
}

// serve returns only if it fails.
func serve(descriptor, duration string, main []string) error {
	program, errProgram := strconv.Atoi(descriptor)
	lifetime, errLifetime := time.ParseDuration(duration)
	if err := errors.Join(errProgram, errLifetime); err != nil {
		return err
	}
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Close(program)); err != nil {
		return err
	}
	// Its threads count among the sandbox's processes.
	runtime.GOMAXPROCS(1)
	// Caught and not ignored, so that commands start with the usual signals.
	signal.Notify(make(chan os.Signal, 1))
	time.AfterFunc(lifetime, func() { os.Exit(0) })
	requests := program + 1
	syscall.CloseOnExec(requests)
	go func() {
		if err := startEach(requests); err != nil {
			fail(err)
		}
		os.Exit(0)
	}()
	return keep(main)
}

func start(argv []string, stdin, stdout, stderr int) (pid int, err error) {
	return syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

// keep reaps every orphan, and keeps the main command running whatever signal another sends it.
func keep(main []string) error {
	var pid int
	for {
		var err error
		if pid == 0 {
			if pid, err = start(main, syscall.Stdin, syscall.Stdout, syscall.Stderr); err != nil {
				return err
			}
		}
		var status syscall.WaitStatus
		switch changed, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		case changed != pid:
		case status.Stopped():
			_ = syscall.Kill(pid, syscall.SIGCONT) // its end would be seen next
		default:
			pid = 0
			time.Sleep(restartTime)
		}
	}
}

// startEach starts commands until the other end of the socket is closed.
func startEach(requests int) error {
	words, rights := make([]byte, mostArgvBytes), make([]byte, unix.CmsgSpace(streams*4))
	for {
		n, size, _, _, err := unix.Recvmsg(requests, words, rights, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		var fds []int
		if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) == 1 {
			fds, _ = unix.ParseUnixRights(&messages[0])
		}
		if len(fds) != streams {
			return errors.New("a command came without its streams")
		}
		if _, err := start(strings.Split(string(words[:n]), "\x00"), fds[0], fds[1], fds[2]); err != nil {
			_, _ = unix.Write(fds[2], fmt.Appendf(nil, "%s: %v\n", marker, err)) // its caller may have left
		}
		for _, fd := range fds {
			_ = unix.Close(fd) // a pipe has nothing to flush
		}
	}
}
