# The supervisor: runs the runner as a child, under the job's limits.
# Arguments: token, lifetime, payload file, variables, "--", the runner.
# With a lifetime it is process 1 of its sandbox, and stays until stdin closes or that time is up.
from __future__ import annotations

import os
import select
import signal
import sys
import time

token, lifetime, payload_file, *rest = sys.argv[1:]
split, is_init = rest.index("--"), lifetime != "0"
os.environ.update(dict(pair.split("=") for pair in rest[:split]))
START, DRAIN, POLL, LATE, PAUSE, MARK_BYTES, SPARE_BYTES = 30, 0.25, 0.01, 0.05, 0.5, 256, 24 << 20
SLEEP_LOOKS = 3


def write(fd: int, data: bytes) -> None:
    while data:
        select.select([], [fd], [])
        data = data[os.write(fd, data):]


def mark(fd: int, words: str) -> None:
    write(fd, f"\x1e{token}:{words}\n".encode())


def read(size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        data += os.read(source, min(size - len(data), 1 << 20)) or sys.exit(1)
    return data


def field() -> bytearray:
    return read(int(read(8), 16))


def text(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def number(content: bytes, key: bytes) -> int:
    words = content.partition(key)[2].split()
    return int(words[0]) if words and words[0].isdigit() else 0


def memory_of(pid: str) -> int:
    status = text(f"/proc/{pid}/status")
    return 1024 * (number(status, b"\nRssAnon:") or number(status, b"\nVmRSS:"))


def share_of(pid: str) -> int:
    return 1024 * number(text(f"/proc/{pid}/smaps_rollup"), b"\nPss_Anon:") or memory_of(pid)


def is_over(group: list[str], ceiling: int) -> bool:
    """Shared pages count once. That takes longer, so the cheap upper bounds come first."""
    if sum(map(memory_of, group)) <= ceiling:
        return False
    # gVisor shows no shares, but its total is that of this sandbox alone.
    if 0 < 1024 * number(text("/proc/meminfo"), b"\nAnonPages:") <= ceiling:
        return False
    # A share grows when another process ends. The lesser of two readings keeps those pages from counting twice.
    first = list(map(share_of, group))
    return sum(map(min, first, map(share_of, group))) > ceiling


def ids_in(folder: str) -> list[str]:
    try:
        return list(filter(str.isdigit, os.listdir(folder)))
    except OSError:
        return []


def stat(task: str) -> list[bytes]:
    return text(f"/proc/{task}/stat").rpartition(b") ")[2].split()


def members(group: int) -> list[str]:
    return [pid for pid in ids_in("/proc") if stat(pid)[2:3] == [b"%d" % group]]


def cpu_of(group: list[str]) -> float:
    """Counts the children that have been waited for, this process's too."""
    return sum(map(int, stat("self")[13:15] + [ticks for pid in group for ticks in stat(pid)[11:15]])) / 100


def is_awake(group: list[str]) -> bool:
    """A thread that has just ended has woken its parent. One that has lowered its own priority has chosen to wait."""
    threads = (stat(f"{pid}/task/{thread}") for pid in group for thread in ids_in(f"/proc/{pid}/task") or [pid])
    return any(not thread or thread[0] in b"RD" and int(thread[16]) <= os.getpriority(os.PRIO_PROCESS, 0) for thread in threads)


class Meter:
    """The rule for time, as in providers/internal/meter."""

    def __init__(self, group: list[str]) -> None:
        self.interval = min(max(time_ms / 1e5, 2 * POLL), 0.1)
        self.start, self.base, self.awake = time.monotonic(), cpu_of(group), True
        self.wall = self.cpu = self.asleep = self.unseen = self.nap = 0.0
        self.nap_looks = 0

    def since(self) -> float:
        return time.monotonic() - self.start - self.wall

    def look(self, group: list[str], awake: bool) -> bool:
        """Returns whether the program must be stopped."""
        passed, used = self.since(), max(cpu_of(group) - self.base - self.cpu, 0)
        self.wall, self.cpu = self.wall + passed, self.cpu + used
        slept = not awake and not self.awake and passed < self.interval + PAUSE
        if passed > 2 * self.interval + LATE and not slept:
            if not (awake and self.awake):
                self.unseen += max(passed - self.interval - used, 0)
            passed = self.interval
        self.awake = awake
        self.nap_looks, self.nap = (0, 0.0) if awake else (self.nap_looks + 1, self.nap + passed)
        if self.nap_looks >= SLEEP_LOOKS:
            self.asleep, self.nap = self.asleep + self.nap, 0.0
        charge = max(self.cpu, min(self.cpu + self.asleep, self.wall - self.unseen))
        # The host judges by whole milliseconds.
        return 1000 * charge > time_ms + 2 or 1000 * self.wall > longest_ms

    def end(self, group: list[str]) -> str:
        self.look(group, self.awake and self.since() <= 2 * self.interval + LATE)
        figures = self.wall, self.cpu, self.asleep, self.unseen + self.nap
        return "used " + " ".join(str(int(1000 * figure)) for figure in figures)


def memory_kills() -> int:
    return number(text("/sys/fs/cgroup/memory.events") + text("/sys/fs/cgroup/memory/memory.oom_control"), b"oom_kill ")


def spawn(argv: list[str]) -> tuple[int, int, int, int]:
    """Returns the child's ID, and the far ends of its stdin, stdout and stderr."""
    (child_in, feed), (out, child_out), (err, child_err) = os.pipe(), os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            for each in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(each, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            for fd, end in enumerate([child_in, child_out, child_err]):
                os.dup2(end, fd)
            os.execvp(argv[0], argv)
        except OSError as error:
            write(2, f"{argv[0]}: {error}\n".encode())
        os._exit(127)
    for end in child_in, child_out, child_err:
        os.close(end)
    os.set_blocking(feed, False)
    return pid, feed, out, err


def kill(group: int) -> None:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass


def watch(pid: int, feed: int, out: int, err: int) -> tuple[int, str | None, str]:
    """Relays the child's streams until it ends. Returns its status, why it was stopped if it was, and its times."""
    # The engine's own memory, which is about this process's, is not the program's.
    ceiling = memory_bytes + memory_of("self") + SPARE_BYTES
    streams, allowed = {out: 1, err: 2}, {out: output_bytes + MARK_BYTES, err: output_bytes + MARK_BYTES}
    unsent, group, next_poll = memoryview(body), [str(pid)], 0.0
    status: int | None = None
    why: str | None = None
    meter: Meter | None = None
    used, deadline = "used 0 0 0 0", time.monotonic() + START
    while status is None or streams:
        before = time.monotonic()
        waiting = list(streams) + [source] * is_init
        readable, writable, _ = select.select(waiting, [feed] if unsent else [], [], POLL if streams else 0.001)
        now = time.monotonic()
        if writable:
            try:
                unsent = unsent[os.write(feed, unsent):]
            except OSError:
                unsent = unsent[:0]
        for fd in readable:
            data = os.read(fd, 1 << 20)
            if fd == source:
                if not data:
                    sys.exit(1)
            elif not data:
                del streams[fd]
            else:
                if fd == out and not meter and status is None:
                    meter = Meter(group)
                    if now - before > PAUSE:
                        meter.start, meter.wall, meter.unseen = before, now - before, now - before
                write(streams[fd], data[:max(allowed[fd], 0)])
                allowed[fd] -= len(data)
        if status is not None:
            # A child that left the group may hold the pipes open.
            if now > deadline:
                break
            continue
        ended, result = os.waitpid(pid, os.WNOHANG)
        if ended:
            status, deadline = result, now + DRAIN
            used = meter.end(group) if meter else used
        elif min(allowed.values()) < 0:
            why = why or "signal"
        elif not meter and now > deadline:
            why = why or "signal"
        elif meter and meter.since() >= meter.interval:
            group = members(pid)
            why = why or ("time" if meter.look(group, is_awake(group)) else None)
        elif now > next_poll:
            next_poll = now + POLL
            why = why or ("memory" if is_over(group, ceiling) else None)
        if why or ended:
            kill(pid)
    return status, why, used


for number_of_signal in signal.SIGALRM, signal.SIGTERM:
    signal.signal(number_of_signal, lambda *_: sys.exit(1))
signal.alarm(int(lifetime))
source = 0 if payload_file == "-" else os.open(payload_file, os.O_RDONLY)
os.set_blocking(source, True)
time_ms, longest_ms, memory_bytes, output_bytes, body = int(field()), int(field()), int(field()), int(field()), field()

kills_before = memory_kills()
child = spawn([arg.replace("{MiB}", str(max(16, memory_bytes >> 20))) for arg in rest[split + 1:]])
try:
    status, why, used = watch(*child)
finally:
    kill(child[0])
if memory_kills() != kills_before:
    why = "memory"
if os.WIFEXITED(status):
    code, why = os.WEXITSTATUS(status), why or "exit"
else:
    code, why = 128 + os.WTERMSIG(status), why or "signal"
collector = f"{os.environ.get('TMPDIR') or '/tmp'}/.{token}"
if (code, why) == (0, "exit") and os.path.isfile(collector):
    os.set_blocking(1, True)
    os.spawnlp(os.P_WAIT, "sh", "sh", collector)
mark(1, used)
for fd in 1, 2:
    mark(fd, f"end {code} {why}")
while is_init and os.read(source, 4096):
    pass
