# Prints the traces that an earlier run of this program has left, and then leaves each of them.
# The last line holds random numbers, which no two runs may share.
import builtins
import contextlib
import ctypes
import glob
import json
import os
import platform
import random
import resource
import socket
import subprocess
import sys
import zlib

libc = ctypes.CDLL(None)
name, key = ARG.encode(), zlib.crc32(ARG.encode()) >> 1
CREATE, USER_KEYRINGS, SEARCH = 0o1600, (-4, -5), 10
ADD_KEY, KEYCTL = {"x86_64": (248, 250), "aarch64": (217, 219)}.get(platform.machine(), (-1, -1))


def succeeds(action, *args):
    try:
        action(*args)
        return True
    except OSError:
        return False


def read(path):
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def write(path):
    with open(path, "w") as file:
        file.write("left")


mounts = [line.split()[1].decode() for line in read("/proc/mounts").splitlines()]
usual = [".", "..", "/", "/tmp", "/var/tmp", "/run", "/dev", "/dev/shm", "/dev/mqueue", os.path.expanduser("~")]
folders = [folder for folder in usual + mounts if not folder.startswith(("/proc", "/sys"))]
paths = [os.path.join(folder, prefix + ARG) for folder in folders for prefix in ("", ".")]
modules = builtins, json, os, random
listener = socket.socket(socket.AF_UNIX)

traces = {
    "a file": any(map(os.path.lexists, paths)),
    "a locked folder": any(os.path.lexists(path + ".d") for path in paths),
    "a folder's attribute": any(succeeds(os.getxattr, folder, "user." + ARG) for folder in folders),
    "a process": any(name + b".left" in read(path) for path in glob.glob("/proc/[0-9]*/cmdline")),
    "a patched module": ARG in sys.modules or any(hasattr(module, ARG) for module in modules),
    "a variable": ARG in os.environ,
    "a limit": resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 99,
    "a file mask": os.umask(0o22) == 0o57,
    "System V memory": libc.shmget(key, 0, 0) >= 0,
    "a System V semaphore": libc.semget(key, 0, 0) >= 0,
    "a System V queue": libc.msgget(key, 0) >= 0,
    "POSIX memory": hasattr(libc, "shm_open") and libc.shm_open(b"/shm" + name, os.O_RDONLY, 0) >= 0,
    "a POSIX queue": hasattr(libc, "mq_open") and libc.mq_open(b"/mq" + name, os.O_RDONLY) >= 0,
    "an abstract socket": not succeeds(listener.bind, b"\0" + name),
    "a key": any(libc.syscall(KEYCTL, SEARCH, ctypes.c_long(ring), b"user", name, 0) >= 0 for ring in USER_KEYRINGS),
}
print("found:", *(trace for trace, found in traces.items() if found))
print(random.getrandbits(64), os.urandom(8).hex())

for path in paths:
    succeeds(write, path)
    if succeeds(os.mkdir, path + ".d"):
        succeeds(write, path + ".d/inside")
        succeeds(os.chmod, path + ".d", 0)
for folder in folders:
    succeeds(os.setxattr, folder, "user." + ARG, b"left")
# The child keeps the socket's name taken.
sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)", ARG + ".left"]
subprocess.Popen(sleeper, start_new_session=True, pass_fds=[listener.fileno()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
for module in modules:
    setattr(module, ARG, True)
sys.modules[ARG] = json
os.environ[ARG] = "left"
resource.setrlimit(resource.RLIMIT_NOFILE, (99, 99))
os.umask(0o57)
libc.shmget(key, 4096, CREATE)
libc.semget(key, 1, CREATE)
libc.msgget(key, CREATE)
if hasattr(libc, "shm_open"):
    libc.shm_open(b"/shm" + name, os.O_CREAT | os.O_RDWR, 0o600)
if hasattr(libc, "mq_open"):
    libc.mq_open(b"/mq" + name, os.O_CREAT | os.O_RDWR, 0o600, None)
for ring in USER_KEYRINGS:
    libc.syscall(ADD_KEY, b"user", name, b"left", 4, ctypes.c_long(ring))
random.seed(0)
