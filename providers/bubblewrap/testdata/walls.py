# Prints what a forked run shares with its server, or may do that only the server should.
import ctypes
import os

import witness

libc = ctypes.CDLL(None)
NEW_USER, NEW_MOUNT, DETACH = 0x10000000, 0x20000, 2


def succeeds(action, *args):
    try:
        action(*args)
        return True
    except OSError:
        return False


def has_capabilities(process):
    with open(f"/proc/{process}/status") as status:
        return any(int(line.split()[1], 16) for line in status if line.startswith("Cap"))


reached = {
    **{f"the server's {kind} namespace": os.readlink("/proc/self/ns/" + kind) == link for kind, link in witness.namespaces.items()},
    "another process": {name for name in os.listdir("/proc") if name.isdigit()} != {"1", str(os.getpid())},
    "a descriptor": len(os.listdir("/proc/self/fd")) > 4 or len(os.listdir("/proc/1/fd")) > 3,
    "the server's files": any(os.path.exists(root + "/tmp/.fanseal-fork") for root in ("", "/proc/1/root")),
    "the server's process group": os.getpgrp() == 0,
    "a capability": has_capabilities("self") or has_capabilities(1),
    "the libraries": succeeds(open, witness.__file__, "a"),
    "the limit on namespaces": succeeds(os.open, "/proc/sys/user/max_user_namespaces", os.O_WRONLY),
    "what lies under /tmp": libc.umount2(b"/tmp", DETACH) == 0,
    "a mount namespace": libc.unshare(NEW_MOUNT) == 0,
    "a user namespace": libc.unshare(NEW_USER) == 0,
}
print("reached:", *(name for name in reached if reached[name]))
