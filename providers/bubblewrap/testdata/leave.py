# Prints the traces that it finds, leaves each that it can, and prints them again.
import ctypes
import os
import signal
import socket

import witness

libc = ctypes.CDLL(None)
FILES = "left", "/tmp/left", "/dev/shm/left"
KEY, CREATE = 0x5EA1, 0o1600


def is_listening():
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex("\0left") == 0


def traces():
    found = {
        "module": witness.visits,
        "file": any(map(os.path.exists, FILES)),
        "process": sum(map(str.isdigit, os.listdir("/proc"))) > 2,
        "POSIX-memory": libc.shm_open(b"/memory", os.O_RDONLY, 0) >= 0,
        "SysV-memory": libc.shmget(KEY, 0, 0) >= 0,
        "socket": is_listening(),
    }
    return [name for name in found if found[name]]


print("found:", *traces(), flush=True)
witness.visits.append(1)
for path in FILES:
    open(path, "w").close()
libc.shm_open(b"/memory", os.O_CREAT | os.O_RDWR, 0o600)
libc.shmget(KEY, 4096, CREATE)
listener = socket.socket(socket.AF_UNIX)
listener.bind("\0left")
listener.listen()
if not os.fork():
    os.setsid()
    signal.pause()
print("left:", *traces())
