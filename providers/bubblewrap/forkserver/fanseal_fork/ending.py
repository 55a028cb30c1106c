"""Spares a run the freeing of every object as it ends, which would copy all of the server's pages.

Threads are joined and exit handlers run as usual. The rest is left out only when nothing could come of it.
"""

from __future__ import annotations

import _weakref
import atexit
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

FUNCTION = type(lambda: None)


class Ending:
    """The command line runs the runner's code within this, which so learns the exit code."""

    def __init__(self, code: CodeType | None) -> None:
        self.code, self.main = code, vars(sys.modules["__main__"])
        self.status: object = "unknown"
        self.exit: Callable[[int], object] | None = None
        self.is_last = atexit._ncallbacks() == 0
        atexit.register(self.end)

    def allow(self, exit: Callable[[int], object]) -> None:
        """Is called once the libraries are loaded, with the C library's exit."""
        if self.is_last and not any(type(getattr(kind, "__del__", None)) is FUNCTION for kind in set(map(type, gc.get_objects()))):
            self.exit = exit

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or isinstance(error, SystemExit):
            self.status = error.code if error else None

    def script_returned(self) -> bool:
        """The interpreter removes these two names after a script, unless that has asked to exit."""
        return "__loader__" in self.main and self.main.keys().isdisjoint(["__file__", "__cached__"]) and not hasattr(sys, "last_type")

    def end(self) -> None:
        status = 0 if self.status is None or not self.code and self.script_returned() else self.status
        if not self.exit or type(status) is not int or not 0 <= status < 256 or has_more_to_do():
            return
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except (OSError, ValueError):
            return  # the interpreter has its own way to report that
        self.exit(status)


def has_more_to_do() -> bool:
    if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__:
        return True
    # A folder has two links of its own, and listing one takes a descriptor.
    if os.stat("/proc/self/task").st_nlink > 3 or len(os.listdir("/proc/self/fd")) > 4:
        return True
    # The collector lists only what the run has made.
    objects: list[Any] = gc.get_objects()
    return any(hasattr(kind, "__del__") for kind in set(map(type, objects))) or any(
        type(each.__callback__) is FUNCTION for each in objects if type(each) is _weakref.ReferenceType
    )
