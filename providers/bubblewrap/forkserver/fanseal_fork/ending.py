"""Spares a run the freeing of everything as it ends, by Python and by native libraries, which would copy the server's pages.

Threads are joined and exit handlers run as usual. The rest is left out only when nothing could come of it.
"""

from __future__ import annotations

import _weakref
import atexit
import gc
import io
import opcode
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

FUNCTION = type(lambda: None)
RETURNS = {opcode.opmap.get("RETURN_VALUE"), opcode.opmap.get("RETURN_CONST")}
FILES = {io.FileIO, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.TextIOWrapper}


class Witness:
    """The collector lists one of these, unless the program has hidden its objects with gc.freeze."""


class Ending:
    """Learns the exit code, which Python tells no exit handler.

    The command line runs the runner's code within this. A script has no such wrapping, so its frame shows whether it returned.
    """

    def __init__(self, code: CodeType | None) -> None:
        self.code = code
        self.status: object = "unknown"
        self.script: FrameType | None = None
        self.fflush: Callable[[None], object] | None = None
        self.is_last = atexit._ncallbacks() == 0
        atexit.register(self.end)

    def allow(self, fflush: Callable[[None], object]) -> None:
        """Is called once the libraries are loaded, with the C library's function."""
        self.native_code = native_code()
        if self.is_last and not any(type(getattr(kind, "__del__", None)) is FUNCTION for kind in set(map(type, gc.get_objects()))):
            self.fflush = fflush

    def begin(self) -> None:
        """Is called in the program's process."""
        self.witness = Witness()
        if self.fflush and not self.code and not sys.gettrace():
            sys.settrace(self.find_script)

    def find_script(self, frame: FrameType, event: str, argument: object) -> None:
        if frame.f_globals.get("__name__") == "__main__":
            sys.settrace(None)
            self.script = frame

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.status = None
        elif type(error) is SystemExit:
            self.status = error.code

    def end(self) -> None:
        script, self.script = self.script, None
        try:
            has_returned = self.status is None or script and script.f_code.co_code[script.f_lasti] in RETURNS
            status = 0 if has_returned else self.status
            if self.fflush and type(status) is int and 0 <= status < 256 and native_code() == self.native_code and not has_more_to_do():
                sys.stdout.flush()
                sys.stderr.flush()
                self.fflush(None)
                os._exit(status)
        except Exception:
            pass  # the interpreter has its own way to report a stream that fails
        if sys.gettrace() == self.find_script:  # the script never started
            sys.settrace(None)
        # The program's names are among the frozen objects, and what they hold would never be finalized.
        gc.unfreeze()


def native_code() -> bytes:
    """Returns its size. What the program has loaded itself may have work to do at the end."""
    status = os.open("/proc/self/status", os.O_RDONLY)
    try:
        return os.read(status, 1 << 16).split(b"\nVmLib:")[1].partition(b"\n")[0]
    finally:
        os.close(status)


def has_more_to_do() -> bool:
    if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__:
        return True
    # A folder has two links of its own, and listing one takes a descriptor.
    if os.stat("/proc/self/task").st_nlink > 3 or len(os.listdir("/proc/self/fd")) > 4:
        return True
    # The collector lists only what the run has made.
    objects = gc.get_objects()
    kinds = set(map(type, objects))
    watched = {kind for kind in kinds if hasattr(kind, "__del__") or issubclass(kind, _weakref.ReferenceType)}
    if Witness not in kinds or _weakref.ProxyType in kinds or _weakref.CallableProxyType in kinds:
        return True
    return any(acts_at_the_end(each) for each in objects if type(each) in watched)


def acts_at_the_end(each: Any) -> bool:
    if type(each) in FILES:
        return not each.closed
    if hasattr(type(each), "__del__"):
        return True
    # The module abc clears its caches with a built-in callback of this name.
    callback = each.__callback__
    return callback is not None and (type(callback), getattr(callback, "__name__", "")) != (type(len), "_destroy")
