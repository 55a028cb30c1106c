"""Gives a copy of the server all that bubblewrap gives a fresh sandbox. The view and the seccomp filter are inherited."""

from __future__ import annotations

import os
import sys

from . import WORK, Unfit

# Mount, UTS, IPC, user, PID and network.
NEW_NAMESPACES = 0x00020000 | 0x04000000 | 0x08000000 | 0x10000000 | 0x20000000 | 0x40000000
SYS_CLONE = {"x86_64": 56, "aarch64": 220}
SIGCHLD = 17
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_BIND, MS_REC = 2, 4, 8, 0x1000, 0x4000
PR_CAPBSET_DROP, CAPABILITY_VERSION = 24, 0x20080522
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
MOST_SCRATCH_BYTES = 1 << 20


def write(path: str, content: bytes, flags: int = 0, mode: int = 0) -> None:
    descriptor = os.open(path, os.O_WRONLY | flags, mode)
    os.write(descriptor, content)
    os.close(descriptor)


class Scratch:
    """What a run's writable folders start with: the part of the view that lies in /tmp, and what the imports wrote, such as a cache."""

    def __init__(self, own: str) -> None:
        self.mounts = [path for path in ("/tmp/" + name for name in os.listdir("/tmp")) if os.path.ismount(path)]
        self.written: list[tuple[str, int, bytes | None]] = []
        self.size, self.left_out = 0, {own, WORK, *self.mounts}
        self.note("/tmp")
        self.note("/dev/shm")

    def note(self, folder: str) -> None:
        for entry in os.scandir(folder):
            if entry.path in self.left_out:
                continue
            status = entry.stat(follow_symlinks=False)
            self.size += status.st_size
            if entry.is_dir(follow_symlinks=False):
                self.written.append((entry.path, status.st_mode, None))
                self.note(entry.path)
            elif entry.is_file(follow_symlinks=False) and self.size <= MOST_SCRATCH_BYTES:
                with open(entry.path, "rb") as file:
                    self.written.append((entry.path, status.st_mode, file.read()))
            else:
                raise Unfit("one leaves more in /tmp or /dev/shm than can be copied for each run")

    def restore(self) -> None:
        for path, mode, content in self.written:
            if content is None:
                os.mkdir(path, mode)
            else:
                write(path, content, os.O_CREAT, mode)


class Kernel:
    """The system calls. All that can be is worked out once, in the server."""

    def __init__(self) -> None:
        import _socket
        import ctypes
        import fcntl
        import resource

        libc = ctypes.PyDLL(None, use_errno=True)
        self.errno, self.socket, self.ioctl, self.resource = ctypes.get_errno, _socket, fcntl.ioctl, resource
        self.syscall, self.c_mount, self.prctl, self.capset, self.fflush = libc.syscall, libc.mount, libc.prctl, libc.capset, libc.fflush
        self.syscall.argtypes = [ctypes.c_long] * 6
        self.clone_call = SYS_CLONE[os.uname().machine]
        self.maps = [
            ("/proc/self/setgroups", b"deny"),
            ("/proc/self/uid_map", b"%d %d 1" % (os.getuid(), os.getuid())),
            ("/proc/self/gid_map", b"%d %d 1" % (os.getgid(), os.getgid())),
        ]
        with open("/proc/sys/kernel/cap_last_cap") as file:
            self.capabilities = range(int(file.read()) + 1)
        self.no_capabilities = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        self.loopback_up = (b"lo".ljust(16, b"\0") + IFF_UP.to_bytes(2, sys.byteorder)).ljust(40, b"\0")

    def check(self, result: int, what: str) -> None:
        if result < 0:
            raise OSError(f"{what}: {os.strerror(self.errno())}")

    def clone(self) -> int:
        """Is fork, into new namespaces. It runs no handlers, which are left for the fork that makes the program."""
        pid: int = self.syscall(self.clone_call, NEW_NAMESPACES | SIGCHLD, 0, 0, 0, 0)
        self.check(pid, "making namespaces")
        return pid

    def mount(self, kind: bytes, path: bytes, flags: int, options: bytes | None) -> None:
        self.check(self.c_mount(kind, path, kind, flags, options), "mounting a folder")

    def enter(self, scratch: Scratch, tmp_bytes: int, shm_bytes: int, processes: int) -> None:
        """Sets up the new namespaces, and then gives up the right to change them."""
        # A signal to a process group would reach across namespaces.
        os.setsid()
        os.chdir("/")
        for path, content in self.maps:
            write(path, content)
        shown = [(path, os.open(path, os.O_PATH)) for path in scratch.mounts]
        self.mount(b"proc", b"/proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, None)
        self.mount(b"devpts", b"/dev/pts", MS_NOSUID | MS_NOEXEC, b"newinstance,ptmxmode=0666,mode=620")
        self.mount(b"tmpfs", b"/dev/shm", MS_NOSUID | MS_NODEV, b"mode=755,size=%d" % shm_bytes)
        self.mount(b"tmpfs", b"/tmp", MS_NOSUID | MS_NODEV, b"mode=755,size=%d" % tmp_bytes)
        for path, descriptor in shown:
            os.mkdir(path)
            self.mount(b"/proc/self/fd/%d" % descriptor, os.fsencode(path), MS_BIND | MS_REC, None)
            os.close(descriptor)
        scratch.restore()

        probe = self.socket.socket(self.socket.AF_INET, self.socket.SOCK_DGRAM)
        self.ioctl(probe.fileno(), SIOCSIFFLAGS, self.loopback_up)
        probe.close()
        write("/proc/sys/user/max_user_namespaces", b"0")
        self.resource.setrlimit(self.resource.RLIMIT_NPROC, (processes, processes))
        self.check(min([self.prctl(PR_CAPBSET_DROP, each, 0, 0, 0) for each in self.capabilities]), "dropping capabilities")
        self.check(self.capset(*self.no_capabilities), "dropping capabilities")
