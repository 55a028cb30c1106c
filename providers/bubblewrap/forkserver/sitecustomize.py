"""Turns an interpreter that is starting into a fork server.

Python imports this before it looks at its command line. The import ends only in a run's own
process, which then goes on as any interpreter does, with no frame of the server's under it.
"""

import os
import site
import sys


def start() -> None:
    folder = os.environ.pop("PYTHONPATH")
    sys.path.remove(folder)
    del sys.modules[__name__]
    site.execsitecustomize()  # the installation's own, which this file has hidden

    before = set(sys.modules)
    sys.path.insert(0, folder)
    from fanseal_fork import server

    del sys.path[0]
    server.forget(before)
    server.serve(folder)


try:
    start()
except BaseException as error:
    # Python would report it and run the command line, in the server.
    os.write(1, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    os._exit(1)
if __name__ not in sys.modules:
    raise ImportError(name=__name__)
