"""Process 1 of a run. It does what a fresh sandbox's shell parent does, and speaks in the same marks."""

from __future__ import annotations

import os
import sys
import time

from . import WORK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .jail import Kernel, Scratch
    from .libraries import Loaded


def reap(wanted: int = 0) -> tuple[int, float] | None:
    """Collects the children that have ended. If the wanted one has, returns its status and processor time."""
    try:
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                return None
            if pid == wanted:
                return status, usage.ru_utime + usage.ru_stime
    except ChildProcessError:
        return None


class Parent:
    def __init__(self, loaded: Loaded) -> None:
        import select

        # The module signal wraps each answer in an enum, which costs more than the calls.
        self.signal: Any = __import__("_signal")
        self.loaded, self.select, self.every_signal = loaded, select.select, self.signal.valid_signals()
        self.token, self.deadline = "", 0.0

    def run(self, kernel: Kernel, scratch: Scratch, descriptors: list[int]) -> None:
        """Returns only in the program's process."""
        *streams, control = descriptors
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        order = b"".join(iter(lambda: os.read(control, 1 << 14), b""))
        self.token, lifetime, tmp_bytes, shm_bytes, processes, script, *argv = os.fsdecode(order).split("\0")
        self.deadline = time.monotonic() + int(lifetime)
        # With no handler, nothing in the sandbox can end or stop its process 1.
        mask = self.signal.pthread_sigmask(self.signal.SIG_BLOCK, self.every_signal)
        kernel.enter(scratch, int(tmp_bytes), int(shm_bytes), int(processes))
        # The kernel adds this process's ID, as the worker sees it.
        os.write(control, b".")
        os.close(control)

        if script:
            status, _ = self.wait(self.shell("-c", script))
            if status:
                self.report(status, 0)
            os.chdir(WORK)
            null = os.open(os.devnull, os.O_RDONLY)
            os.dup2(null, 0)
            os.close(null)
        if self.loaded.said:
            self.select([0], [], [])  # the worker keeps no output before it has sent the job
            os.write(2, f"\x1e{self.token}:start\n".encode() + self.loaded.said)
        program = os.fork()
        if program == 0:
            self.loaded.reseed()
            if hasattr(sys, "orig_argv"):
                sys.orig_argv[len(sys.orig_argv) - len(sys.argv) + 1 :] = argv
            sys.argv[1:] = argv
            self.signal.pthread_sigmask(self.signal.SIG_SETMASK, mask)
            return
        status, cpu = self.wait(program)
        if script and status == 0:
            self.collect()
        self.report(status, cpu)

    def shell(self, *args: str) -> int:
        return os.posix_spawnp("sh", ["sh", *args], os.environ, setsigmask=(), setsigdef=(self.signal.SIGPIPE, self.signal.SIGXFSZ))

    def wait(self, pid: int) -> tuple[int, float]:
        """Ends the sandbox if its time is up first."""
        while True:
            if not self.signal.sigtimedwait([self.signal.SIGCHLD], max(self.deadline - time.monotonic(), 0)) or time.monotonic() > self.deadline:
                os._exit(1)
            ended = reap(pid)
            if ended:
                return ended

    def collect(self) -> None:
        collector = "/tmp/." + self.token
        if not os.path.isfile(collector):
            return
        try:
            os.kill(-1, self.signal.SIGKILL)
            while True:
                os.wait()
        except (ProcessLookupError, ChildProcessError):
            pass
        os.set_blocking(1, True)
        self.wait(self.shell(collector))

    def report(self, status: int, cpu: float) -> None:
        """Says how the program ended, and stays for the worker's last look."""
        ending = f"{os.WEXITSTATUS(status)} exit" if os.WIFEXITED(status) else f"{128 + os.WTERMSIG(status)} signal"
        marks = f"\x1e{self.token}:cpu {cpu:.3f}s\n\x1e{self.token}:end {ending}\n".encode()
        for stream in 1, 2:
            while not self.write(stream, marks):
                self.select([], [stream], [])
        self.wait(0)

    def write(self, stream: int, marks: bytes) -> bool:
        """The program may have left a full pipe in non-blocking mode."""
        try:
            return os.write(stream, marks) > 0
        except BlockingIOError:
            return False
