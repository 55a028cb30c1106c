# Prints a digest of the installed packages, which holds no time and no path of this machine. Further lines are advice.
import hashlib
import importlib.util
import os
import sys

digest = hashlib.sha256()


def names(folder: str) -> "list[str]":
    try:
        return sorted(name for name in os.listdir(folder) if name != "__pycache__")
    except OSError:
        return []


def lines(path: str) -> "list[bytes]":
    try:
        with open(path, "rb") as file:
            return file.readlines()
    except OSError:
        return []


def describe(folder: str, name: str) -> "list[bytes]":
    """A package's own list of its files' hashes stands for them. An entry without one may still have its version in its name."""
    path = os.path.join(folder, name)
    if name.endswith(".dist-info"):
        # Its scripts hold the interpreter's path, and its bytecode depends on the installer.
        return [line for line in lines(path + "/RECORD") if not line.startswith((b"../", os.fsencode(name))) and b".pyc," not in line]
    return lines(path) if name.endswith(".py") else lines(path + "/__init__.py")


advice = []
for folder in sys.path[1:]:
    if not folder.endswith("-packages"):
        continue
    entries = names(folder)
    for name in entries:
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(b"".join(describe(folder, name))).digest())
    sources = list(filter(os.path.exists, (os.path.join(folder, name, "__init__.py") for name in entries)))
    if 2 * sum(os.path.exists(importlib.util.cache_from_source(source)) for source in sources) < len(sources):
        advice.append(f"the packages in {folder} have no bytecode, so every run compiles them again: run python3 -m compileall on that folder")

# Conda keeps libraries such as BLAS beside Python's, with their versions in their names.
if sys.base_prefix != "/usr":
    digest.update(os.fsencode("\0".join(names(os.path.join(sys.base_prefix, "lib")))))

print(digest.hexdigest(), *advice, sep="\n")
