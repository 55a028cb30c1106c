# Prints what a run inherits from its sandbox, and then meddles with that in the way that ARG names.
import contextlib
import ctypes
import glob
import os
import resource
import socket
import subprocess
import sys

libc = ctypes.CDLL(None)
scratch = [folder for folder in ("/tmp", "/dev/shm") if os.access(folder, os.W_OK)]
others = [int(path[6:]) for path in glob.glob("/proc/[0-9]*") if int(path[6:]) != os.getpid()]


def attempt(action, *args):
    with contextlib.suppress(OSError):
        return action(*args)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def write(path, content):
    with open(path, "ab") as file:
        file.write(content)


def bind():
    listener = socket.socket()
    listener.bind(("127.0.0.1", 4242))
    return listener


listener = attempt(bind)
print(
    os.getcwd(), [glob.glob(folder + "/*left*") + glob.glob(folder + "/.*left*") for folder in [".", *scratch]],
    [(os.stat(folder).st_mode, attempt(os.listxattr, folder)) for folder in scratch],
    any(b"left-behind" in (attempt(read, f"/proc/{pid}/cmdline") or b"") for pid in others),
    libc.shmget(4242, 0, 0) >= 0, listener is None, os.get_blocking(1),
    resource.getrlimit(resource.RLIMIT_NOFILE), os.getpriority(os.PRIO_PROCESS, 0),
)

if ARG in ("litter", "fails"):
    for folder in [".", *scratch]:
        write(folder + "/.left\n*", b"left")
        os.symlink("/usr", folder + "/left-link")
        os.makedirs(folder + "/left/inside")
        os.chmod(folder + "/left", 0)
    subprocess.Popen(["sh", "-c", "sleep 600; exit", "left-behind"], start_new_session=True)
    os.set_blocking(1, False)
    sys.exit(ARG == "fails")
elif ARG == "shared_memory":
    libc.shmget(4242, 4096, 0o1600)
elif ARG == "folders":
    for folder in scratch:
        attempt(os.setxattr, folder, "user.left", b"left")
        attempt(os.chmod, folder, 0o700)
elif ARG == "port" and listener:
    listener.listen()
    if client := attempt(socket.create_connection, listener.getsockname()):
        listener.accept()[0].close()
        client.close()
elif ARG == "limits":
    for pid in others:
        attempt(resource.prlimit, pid, resource.RLIMIT_NOFILE, (99, 99))
elif ARG == "priority":
    for pid in others:
        attempt(os.setpriority, os.PRIO_PROCESS, pid, 19)
elif ARG == "stdin":
    # A shell may be reading how this run ends, and garbling that only fails this run.
    for pid in others:
        if attempt(read, f"/proc/{pid}/comm") != b"sh\n":
            attempt(write, f"/proc/{pid}/fd/0", b"\nready\nleft")
