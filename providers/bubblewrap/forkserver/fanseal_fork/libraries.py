"""Imports libraries, and refuses those whose import a run could tell from its own."""

from __future__ import annotations

import builtins
import gc
import os
import sys

from . import WORK, Unfit

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# Nothing shows what random state native code holds. Beside Python's own, these packages' is known.
NATIVE = {"numpy", "scipy", "pandas", "matplotlib", "contourpy", "kiwisolver", "PIL"}


def renew_key(process: Any) -> None:
    process.current_process().authkey = os.urandom(32)


# The modules that draw random state as they load: how to read it, and how to draw it afresh.
SEEDED: dict[str, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
    "random": (lambda module: module.getstate(), lambda module: None),  # it does so itself, at a fork
    "numpy.random": (lambda module: [bytes(module.get_state()[1]), module.get_state()[2:]], lambda module: module.mtrand._rand.__init__()),
    "multiprocessing.process": (lambda module: bytes(module.current_process().authkey), renew_key),
    "scipy.stats": (lambda module: None, lambda module: None),  # for the examples in its docstrings
}


class Watched:
    """Stands for a built-in function, and tells of each call."""

    def __init__(self, function: Any, tell: Callable[[Any], None]) -> None:
        self.function, self.tell = function, tell

    def __call__(self, *args: Any, **named: Any) -> Any:
        self.tell(args[0] if args else ".")
        return self.function(*args, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.function, name)

    # For tests such as "os.stat in os.supports_fd".
    def __eq__(self, other: object) -> bool:
        return bool(other == self.function)

    def __hash__(self) -> int:
        return hash(self.function)


class Arguments(list):  # type: ignore[type-arg]
    """Stands for sys.argv, which the server does not know, and counts each use."""

    uses = 0

    def __getitem__(self, index: Any) -> Any:
        self.uses += 1
        return super().__getitem__(index)

    def __iter__(self) -> Any:
        return iter(self[:])

    def __len__(self) -> int:
        return len(self[:])

    def __contains__(self, word: object) -> bool:
        return word in self[:]


def replace(changes: dict[int, object]) -> None:
    """Replaces objects, given by their IDs, in every module."""
    for module in list(sys.modules.values()):
        names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
        if not changes.keys().isdisjoint(map(id, names.values())):
            names.update({name: changes[id(value)] for name, value in names.items() if id(value) in changes})


class Loaded:
    """What the imports have done. While they last it is also the first finder of modules."""

    def __init__(self) -> None:
        # A job that has one of these would have loaded differently: a module's name, or "./" and a name in the work folder.
        self.looked_for: set[str] = set()
        self.draws = 0
        # What they wrote to stderr, which each run repeats.
        self.said = b""
        self.states = {name: read(sys.modules[name]) for name, (read, _) in SEEDED.items() if name in sys.modules}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        self.looked_for.add(name.partition(".")[0])
        if name not in SEEDED:
            return None
        spec: Any = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path)
        if not spec:
            return None

        def exec_module(module: Any) -> None:
            draws = self.draws
            del spec.loader.exec_module
            spec.loader.exec_module(module)
            self.draws, self.states[name] = draws, SEEDED[name][0](module)

        spec.loader.exec_module = exec_module
        return spec

    def note_path(self, path: Any) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            whole = os.path.abspath(os.fsdecode(path))
            if whole.startswith(WORK + "/"):
                self.looked_for.add("./" + whole.split("/")[3])

    def note_listing(self, path: Any) -> None:
        self.note_path(path)
        if path is None or not isinstance(path, int) and os.path.abspath(os.fsdecode(path)) == WORK:
            self.looked_for.add("./")

    def note_draw(self, size: object) -> None:
        self.draws += 1

    def reseed(self) -> None:
        for name in self.states:
            SEEDED[name][1](sys.modules[name])


def load(imports: list[str], folder: str) -> Loaded:
    """Takes names such as "numpy", and "scipy:stats,signal" for "from scipy import stats, signal"."""
    with open(folder + "/stdout", "w+b") as stdout, open(folder + "/stderr", "w+b") as stderr:
        report, descriptors = os.dup(1), os.listdir("/proc/self/fd")
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
        try:
            loaded = watch_imports(imports)
            sys.stdout.flush()
            sys.stderr.flush()
            check_process(descriptors)
        finally:
            os.dup2(report, 1)
            os.dup2(report, 2)
            os.close(report)
        if stdout.tell():
            raise Unfit("one prints as it loads")
        stderr.seek(0)
        loaded.said = stderr.read()
    # Such a warning names the line that imports, and may be shown only if that is the program's.
    if "__warningregistry__" in globals() or folder.encode() in loaded.said:
        raise Unfit("one warns whoever imports it")
    check_native_code()
    check_randomness(loaded)
    return loaded


def watch_imports(imports: list[str]) -> Loaded:
    loaded, argv, arguments = Loaded(), sys.argv, Arguments(sys.argv)
    watchers = [
        *(Watched(function, loaded.note_path) for function in (builtins.open, os.open, os.stat, os.lstat, os.access)),
        *(Watched(function, loaded.note_listing) for function in (os.listdir, os.scandir)),
        *(Watched(getattr(os, name), loaded.note_draw) for name in ("urandom", "getrandom") if hasattr(os, name)),
    ]
    replace({id(argv): arguments, **{id(watcher.function): watcher for watcher in watchers}})
    sys.meta_path.insert(0, loaded)
    for entry in imports:
        name, _, names = entry.partition(":")
        __import__(name, fromlist=names.split(",") if names else ())
    sys.meta_path.remove(loaded)
    replace({id(arguments): argv, **{id(watcher): watcher.function for watcher in watchers}})
    if arguments.uses:
        raise Unfit("one reads the command line")
    return loaded


def check_process(descriptors: list[str]) -> None:
    if len(os.listdir("/proc/self/task")) > 1 or sum(map(str.isdigit, os.listdir("/proc"))) > 1:
        raise Unfit("one starts a thread or a process")
    if os.listdir("/proc/self/fd") != descriptors:
        raise Unfit("one leaves a file or a socket open")
    if os.getcwd() != WORK or os.listdir(WORK):
        raise Unfit("one changes the work folder")
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            # The C library shares its table of encodings, from a read-only folder.
            if line.split()[1].endswith(b"s") and not line.endswith(b"/gconv-modules.cache\n"):
                raise Unfit("one maps shared memory")


def check_native_code() -> None:
    for name, module in list(sys.modules.items()):
        path = str(object.__getattribute__(module, "__dict__").get("__file__")) if issubclass(type(module), type(sys)) else ""
        if path.endswith(".so") and "/lib-dynload/" not in path and NATIVE.isdisjoint(path.split("/")):
            raise Unfit(f"{name} has native code that is not known to bear a fork")
    ctypes = sys.modules.get("ctypes")
    for library in instances(ctypes.CDLL) if ctypes else ():
        if library._name:
            raise Unfit(f"{library._name} is native code that is not known to bear a fork")


def check_randomness(loaded: Loaded) -> None:
    random, numpy, tempfile = map(sys.modules.get, ["random", "numpy.random", "tempfile"])
    generators, renewed = [], []
    if random:
        generators += [each for each in instances(random.Random) if type(each) is not random.SystemRandom]
        renewed.append(random._inst)
    if numpy:
        generators += instances(numpy.BitGenerator)
        renewed.append(numpy.mtrand._rand._bit_generator)
    if tempfile:  # each of these notices a fork
        renewed += [vars(names).get("_rng") for names in instances(tempfile._RandomNameSequence)]
    changed = any(SEEDED[name][0](sys.modules[name]) != state for name, state in loaded.states.items())
    if changed or loaded.draws or any(each not in renewed for each in generators):
        raise Unfit("one draws random numbers, or makes or seeds a generator")


def instances(kind: type) -> list[Any]:
    objects = gc.get_objects()
    kinds = {each for each in set(map(type, objects)) if kind in each.__mro__}
    return [each for each in objects if type(each) in kinds]
