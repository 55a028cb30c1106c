package bubblewrap

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// denied are the system calls that namespaces do not contain.
var denied = []uint32{
	// The worker's keyrings.
	unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY,
	// Memory that no limit would count.
	unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET,
	// Large parts of the kernel that no program here needs.
	unix.SYS_BPF, unix.SYS_IO_URING_SETUP, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
}

// seccompFilter returns a BPF program under which the denied calls, and all calls
// of another architecture, do not exist. It is nil where the architecture is unknown.
func seccompFilter() []byte {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil
	}
	const (
		load, equal, atLeast     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE
		numberOffset, archOffset = 0, 4
		firstX32Call             = 1 << 30
	)
	refuse := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	program := []unix.SockFilter{
		{Code: load, K: archOffset}, {Code: equal, K: arch, Jt: 1}, refuse,
		{Code: load, K: numberOffset}, {Code: atLeast, K: firstX32Call, Jf: 1}, refuse,
	}
	for _, call := range denied {
		program = append(program, unix.SockFilter{Code: equal, K: call, Jf: 1}, refuse)
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	filter, _ := binary.Append(nil, binary.NativeEndian, program) // its size is fixed
	return filter
}
