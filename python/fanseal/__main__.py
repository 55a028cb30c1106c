"""Starts the commands that the package carries: python -m fanseal report out."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from typing import NoReturn

from ._command import executable


def become(name: str, args: list[str]) -> NoReturn:
    path = executable(name)
    if sys.platform == "win32":
        # Windows has no exec. The console gives Ctrl-C to the command as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([path, *args]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execv(path, [name, *args])


def enqueue() -> None:
    become("enqueue", sys.argv[1:])


def report() -> None:
    become("report", sys.argv[1:])


def worker() -> None:
    become("worker", sys.argv[1:])


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ("enqueue", "report", "worker"):
        print("usage: python -m fanseal enqueue|report|worker ARGUMENT...", file=sys.stderr)
        sys.exit(2)
    become(sys.argv[1], sys.argv[2:])
