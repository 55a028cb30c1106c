package confine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/landlock-lsm/go-landlock/landlock"
	landlockcall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Self locks every thread of this process, for good, as far as the kernel allows.
func Self() Lock {
	var lock Lock
	var err error
	lock.DataBytes, err = dataBytes()
	// A core file would put a guest's bytes on disk.
	errRlimit := errors.Join(err, unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	lock.note("landlock", denyFiles())
	lock.note("seccomp", denyCalls())
	lock.note("rlimit", errRlimit)
	return lock
}

// LimitData bounds the writable memory of a locked process, which cannot change the bound itself.
func LimitData(pid int, bytes int64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_DATA, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(uint64(bytes), limit.Max)
	return unix.Prlimit(pid, unix.RLIMIT_DATA, &limit, nil)
}

func dataBytes() (int64, error) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var skip, pages int64
	_, err = fmt.Sscan(string(text), &skip, &skip, &skip, &skip, &skip, &pages)
	return pages * int64(os.Getpagesize()), err
}

func denyFiles() error {
	// BestEffort alone would report success on a kernel with no Landlock.
	if _, err := landlockcall.LandlockGetABIVersion(); err != nil {
		return err
	}
	if err := landlock.V6.BestEffort().Restrict(); err != nil {
		return err
	}
	if _, err := os.ReadDir("/"); err == nil {
		return errors.New("files can still be read")
	}
	return nil
}

// allowed is what the Go runtime and open files need, with the C library's threads under cgo.
var allowed = []string{
	"read", "pread64", "write", "close", "ppoll", "exit", "exit_group", "restart_syscall",
	"munmap", "madvise", "brk",
	"futex", "nanosleep", "clock_nanosleep", "sched_yield", "sched_getaffinity", "rseq", "set_robust_list",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "getpid", "gettid",
	"epoll_create1", "epoll_ctl", "epoll_pwait", "epoll_wait", "eventfd2",
	"clock_gettime", "gettimeofday", "getrandom",
}

func denyCalls() error {
	info, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(allowed), func(name string) bool {
		_, exists := info.SyscallNames[name]
		return !exists
	})
	only := func(name string, argument uint32, operation seccomp.Operation, value int) seccomp.NameWithConditions {
		condition := seccomp.Condition{Argument: argument, Operation: operation, Value: uint64(value)}
		return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{condition}}
	}
	policy := seccomp.Policy{DefaultAction: seccomp.ActionErrno, Syscalls: []seccomp.SyscallGroup{
		// A filter cannot read clone3's flags. ENOSYS sends the C library to clone.
		{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
		{Action: seccomp.ActionAllow, Names: names, NamesWithCondtions: []seccomp.NameWithConditions{
			only("mmap", 2, seccomp.BitsNotSet, unix.PROT_EXEC),
			only("mprotect", 2, seccomp.BitsNotSet, unix.PROT_EXEC),
			only("clone", 0, seccomp.BitsSet, unix.CLONE_THREAD),
			only("tgkill", 0, seccomp.Equal, os.Getpid()),
		}},
	}}
	// no_new_privs is set on one thread, which must be the one that loads the filter.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: policy})
}
