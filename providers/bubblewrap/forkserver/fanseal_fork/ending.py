"""Spares a run the taking apart of the server's modules, which costs more than all the rest of a short one.

The interpreter ends in its usual way. It is only made to overlook them, if nothing would come of freeing them.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# What is here is never freed.
kept: list[object] = []
keep = kept.append
# The names of the modules to overlook, which stays empty if the libraries have finalizers of their own.
spared: list[str] = []
at_start = set(sys.modules)


def register() -> None:
    """Registered before any other, the handler runs last."""
    atexit.register(overlook)


def prepare(modules: set[str], leak: Callable[[object], object]) -> None:
    leak(kept)
    gc.collect()
    if not any(type(getattr(kind, "__del__", None)) is type(prepare) for kind in set(map(type, gc.get_objects()))):
        spared.extend(modules - at_start)
        keep(dict(sys.modules, __main__=None))


def overlook() -> None:
    # The collector lists only what the run has made. A file that is still open is among those with a finalizer.
    objects = gc.get_objects()
    if any(hasattr(kind, "__del__") for kind in set(map(type, objects))) or os.stat("/proc/self/task").st_nlink > 3:
        return
    for name in spared:
        sys.modules.pop(name, None)
