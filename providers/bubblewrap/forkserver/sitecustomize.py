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
    if site.ENABLE_USER_SITE:
        # Python does this next, and each run would search for the module again.
        search = site.execusercustomize
        search()
        vars(site)["execusercustomize"] = lambda: vars(site).update(execusercustomize=search)

    before = set(sys.modules)
    sys.path.insert(0, folder)
    from fanseal_fork import server

    del sys.path[0]
    server.forget(before)
    server.serve(folder)


try:
    start()
except BaseException as error:
    try:
        os.write(1, f"{type(error).__name__}\0{error}\n".encode(errors="replace"))
    finally:
        os._exit(1)  # Python would go on to run the command line, outside a run's walls
if __name__ not in sys.modules:  # the installation has none
    raise ImportError(name=__name__)
