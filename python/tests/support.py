"""Sweeps, and child interpreters that can be interrupted."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import fanseal
from conftest import lacking

BOWL = {"program": "bowl.js", "metric": {"name": "loss", "goal": "minimize"}}
SLOW = {**BOWL, "program": "slow.js", "limits": {"time": "60s"}}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def stored(bundle, total="runs"):
    try:
        return fanseal.load(bundle).summary["totals"][total]
    except fanseal.UsageError:
        return 0


def processes_in(folder):
    """Returns the processes that work in the folder, other than this one."""
    if not Path("/proc/self").exists():
        lacking("there is no /proc")
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").resolve(strict=True) == folder.resolve() and not process.samefile("/proc/self"):
                found.append((process / "cmdline").read_bytes())
    return found


@contextmanager
def python(*args):
    """Starts an interpreter as a shell would, in a process group of its own."""
    with subprocess.Popen([sys.executable, *args], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True) as child:
        try:
            yield child
        finally:
            child.kill()
