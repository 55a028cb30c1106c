"""Runs one of the commands, follows its two streams, and never leaves it behind."""

from __future__ import annotations

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ._errors import error_for
from ._progress import Progress

if sys.platform == "win32":
    INTERRUPT, OWN_GROUP = signal.CTRL_BREAK_EVENT, subprocess.CREATE_NEW_PROCESS_GROUP
else:
    INTERRUPT, OWN_GROUP = signal.SIGINT, 0

# Its stdin ends only if this process dies, as by kill -9 or a kernel's restart. It then pauses the command.
WATCHDOG = "import os, sys; os.read(0, 1); os.kill(int(sys.argv[1]), int(sys.argv[2]))"


def executable(name: str) -> Path:
    return Path(__file__).with_name("bin") / (f"{name}.exe" if sys.platform == "win32" else name)


def environment() -> dict[str, str]:
    """A notebook's environment is seldom activated, and Python programs should get its packages."""
    return {**os.environ, "PATH": os.pathsep.join(filter(None, [os.path.dirname(sys.executable), os.environ.get("PATH")]))}


class Command:
    """A running command. `reword` is applied to each line of its stderr, and `first_input` starts its stdin."""

    def __init__(self, name: str, args: Sequence[str], progress: Progress, reword: Callable[[str], str] = str, first_input: bytes = b"") -> None:
        self._prefix, self._progress, self._reword = f"{name}: ", progress, reword
        # The latest message is held back for a moment: if it is the last, it is the error.
        self._message: list[str] = []
        self._shown = 0
        self._lines: queue.SimpleQueue[tuple[bool, bytes]] = queue.SimpleQueue()
        self._ended: set[bool] = set()
        # An export can be a gigabyte, so stdout is not read far ahead.
        self._room = threading.Semaphore(1000)

        read_end, write_end = os.pipe()
        os.write(write_end, first_input)
        self._stdin = open(write_end, "wb")
        # In a session of its own it hears Ctrl-C once, from us. Twice would end it without storing its runs.
        with open(read_end, "rb") as stdin:
            self._process = subprocess.Popen(
                [executable(name), *args], env=environment(), stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                start_new_session=True, creationflags=OWN_GROUP,
            )
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", WATCHDOG, str(self._process.pid), str(int(INTERRUPT))],
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True, creationflags=OWN_GROUP,
        )
        for stream in (self._process.stdout, self._process.stderr):
            threading.Thread(target=self._collect, args=(stream,), daemon=True).start()

    def _collect(self, stream: IO[bytes]) -> None:
        is_output = stream is self._process.stdout
        with stream:
            for line in stream:
                if is_output:
                    self._room.acquire()
                self._lines.put((is_output, line))
        self._ended.add(is_output)
        self._lines.put((is_output, b""))  # wakes the reader

    def send(self, line: bytes) -> None:
        # If the command has ended, its exit code will say why.
        with suppress(OSError):
            self._stdin.write(line)
            self._stdin.flush()

    def end_input(self) -> None:
        with suppress(OSError):
            self._stdin.close()

    def output(self) -> Iterator[bytes]:
        """Yields the lines of stdout, and meanwhile shows stderr."""
        while len(self._ended) < 2 or not self._lines.empty():
            try:
                is_output, line = self._lines.get(timeout=0.2)
            except queue.Empty:
                self._show_message()
                continue
            if line and is_output:
                self._room.release()
                yield line
            elif line:
                self._hear(line.decode(errors="replace").rstrip("\r\n"))

    def _hear(self, line: str) -> None:
        if line.startswith('{"progress":'):
            # A program's output, which the summary may quote, could start so too.
            with suppress(ValueError, KeyError, TypeError):
                self._progress.update(json.loads(line)["progress"])
                return
        if line.startswith(self._prefix):
            self._show_message()
            self._message, self._shown = [], 0
        self._message.append(self._reword(line))

    def _show_message(self) -> None:
        lines, self._shown = self._message[self._shown :], len(self._message)
        if lines:
            self._progress.say(lines)

    def check(self) -> None:
        """Waits for a command whose output has ended, and raises its error."""
        if code := self._process.wait():
            self._shown = len(self._message)
            raise error_for(code, "\n".join(self._message).removeprefix(self._prefix))

    def stop(self) -> None:
        """Pauses the command if it still runs, and waits for it. Ctrl-C meanwhile kills it."""
        try:
            self._process.send_signal(INTERRUPT)
            for _ in self.output():
                pass
            self._process.wait()
            self._show_message()
        finally:
            self._watchdog.kill()
            self._process.kill()
            self._watchdog.communicate()
            self._process.wait()
            self.end_input()
            self._progress.close()


@contextmanager
def running(name: str, args: Sequence[str], progress: Progress, reword: Callable[[str], str] = str) -> Iterator[Command]:
    command = Command(name, args, progress, reword)
    try:
        command.end_input()
        yield command
    finally:
        command.stop()
