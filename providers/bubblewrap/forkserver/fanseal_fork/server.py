"""The server's life: it imports, says that it is ready, and then only clones itself."""

from __future__ import annotations

import gc
import os
import sys

from . import WORK, jail, libraries, parent, runtime
from .ending import Ending

# The worker's socket. Each message on it holds a run's stdin, stdout and stderr, and the socket for its order.
REQUESTS = 5
DESCRIPTORS = 4

forgotten: list[object] = []


def forget(before: set[str]) -> None:
    """Takes the modules that only the server has needed out of the programs' sight."""
    # Before Python 3.10, importing atexit again would drop its handlers.
    for name in sys.modules.keys() - before - {"atexit"}:
        forgotten.append(sys.modules.pop(name))


def serve(folder: str) -> None:
    """Returns only in a program's process."""
    with open(folder + "/imports", encoding="utf-8") as file:
        imports = file.read().split()
    # Otherwise the command line names a script of the user's.
    is_runner = sys.argv[0] == "-c"
    ending = Ending(runtime.runner(folder) if is_runner else None)
    os.chdir(WORK)
    loaded = libraries.load(["json"] * is_runner + imports, folder)
    scratch = jail.Scratch(folder)
    if is_runner:
        runtime.compile_ahead(folder + "/runtime")
        vars(sys).update(fanseal_fork=ending, fanseal_compiled=runtime.fixed_script(folder))
    for path in list(sys.path_importer_cache):
        if path.startswith(folder):
            del sys.path_importer_cache[path]

    before = set(sys.modules)
    import _socket

    kernel, first = jail.Kernel(), parent.Parent(loaded)
    ending.allow(kernel.fflush)
    forget(before)
    requests = _socket.socket(fileno=REQUESTS)
    # Anything that native code has left in a buffer comes first, and spoils this line.
    kernel.fflush(None)
    os.write(1, os.fsencode("\0".join(["ready", *sorted(loaded.looked_for)]).replace("\n", "") + "\n"))
    # The collector would write to every object, and so copy every page.
    gc.freeze()

    space = _socket.CMSG_SPACE(4 * DESCRIPTORS)
    while True:
        _, rights, _, _ = requests.recvmsg(1, space)
        if not rights:
            os._exit(0)
        descriptors = memoryview(rights[0][2]).cast("i").tolist()
        if kernel.clone() == 0:
            requests.close()
            first.run(kernel, scratch, descriptors)
            return ending.begin()
        for descriptor in descriptors:
            os.close(descriptor)
        parent.reap()
