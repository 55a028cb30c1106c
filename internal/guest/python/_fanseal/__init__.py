"""Runs a file as python3 would, with params in it.

This is compiled afresh for every run, so what only some runs need is in other modules.
"""

from __future__ import annotations

import io
import json
import os
import sys

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WORK = os.path.dirname(HERE)
# The frames that lie under the user's code do not count against its recursion limit.
OWN_FRAMES = 12

# The names of the program, once it has run in this process.
finished: dict[str, Any] = {}


def find(name: str, path: Sequence[str] | None = None) -> ModuleSpec | None:
    """Returns where an import would find a module."""
    for finder in sys.meta_path:
        if not isinstance(finder, AfterImport) and hasattr(finder, "find_spec"):
            spec = finder.find_spec(name, path)
            if spec:
                return spec
    return None


class AfterImport:
    """Changes a module once it is imported, and costs nothing until then."""

    def __init__(self, name: str, change: Callable[[Any], object]) -> None:
        self.name, self.change = name, change
        if name in sys.modules:
            change(sys.modules[name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        spec: Any = find(name, path) if name == self.name else None
        if not spec or str(spec.origin).startswith(WORK + os.sep):
            return None
        self.loader: Any = spec.loader
        spec.loader = self
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.change(module)


def start_children_here(spawn: Any) -> None:
    """A spawned process runs the main file again. It needs params and the candidate too."""
    prepare = spawn.get_preparation_data

    def prepare_here(name: str) -> dict[str, Any]:
        data = prepare(name)
        return dict(data, init_main_from_path=os.path.join(HERE, "main.py"), sys_path=[*data["sys_path"], HERE])

    spawn.get_preparation_data = prepare_here


def hide_own_frames() -> None:
    get_limit, set_limit, largest = sys.getrecursionlimit, sys.setrecursionlimit, 2**31 - 1 - OWN_FRAMES
    vars(sys).update(
        getrecursionlimit=lambda: get_limit() - OWN_FRAMES,
        setrecursionlimit=lambda limit: set_limit(min(limit, largest) + OWN_FRAMES if limit > 0 else limit),
    )
    sys.setrecursionlimit(get_limit())


def enter(folder: str) -> None:
    """Puts the main file's folder first for imports, even of modules that only this runtime has loaded."""
    sys.path[:0] = dict.fromkeys([folder, WORK])
    loaded, present = list(sys.modules), os.listdir(folder)
    for name in loaded[loaded.index("site") + 1 :]:
        if name.partition(".")[0] + ".py" in present and name != "__main__":
            del sys.modules[name]


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def unpack_candidate(is_child: bool) -> str:
    """Writes the candidate where it lay, which a request cannot do for it, and returns that path."""
    name, source = read(os.path.join(HERE, "candidate")).split(b"\n", 1)
    path = os.path.abspath(os.path.join(WORK, json.loads(name)))
    if not is_child:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(source)
    return path


def report(error: BaseException) -> None:
    """Prints a traceback of the user's frames, under the user's file names."""
    frames, kept = error.__traceback__, []
    while frames:
        if not frames.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
            kept.append(frames)
        frames = frames.tb_next
    for frame in reversed(kept):
        frame.tb_next, frames = frames, frame
    stderr, text = sys.stderr, io.StringIO()
    sys.stderr = text
    try:
        sys.excepthook(type(error), error.with_traceback(frames), frames)
    finally:
        sys.stderr = stderr
        stderr.write(text.getvalue().replace('File "' + WORK + os.sep, 'File "'))


def run(main: dict[str, Any], params: str, submission: str, noise: str, program: str, has_candidate: bool) -> None:
    """Runs the program, or else the candidate, in the namespace main. The request's main.py is one call of this."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    if finished:  # a fork server has run it for its children
        main.update(finished)
        return
    is_child = main["__name__"] != "__main__"
    for stream, errors in (sys.stdout, "strict"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n", line_buffering=True)
    hide_own_frames()
    AfterImport("multiprocessing.spawn", start_children_here)
    # Children that all began with one seed would all draw the same numbers.
    if noise and not is_child:
        AfterImport("random", lambda random: random.seed(noise))

    given = {"params": json.loads(params)}
    if submission:
        given["submission"] = json.loads(submission)
    candidate = unpack_candidate(is_child) if has_candidate else ""
    path = os.path.abspath(os.path.join(WORK, program)) if program else candidate
    main.update(given, __file__=path, __cached__=None)
    sys.argv[0] = os.path.relpath(path, WORK)
    if not is_child:
        enter(os.path.dirname(path))
    try:
        if program and candidate:
            from .candidate import run_first

            code = run_first(candidate, path, main, given)
        else:
            code = compile(read(path), path, "exec", dont_inherit=True)
        exec(code, main)
    except SystemExit:
        raise
    except BaseException as error:
        report(error)
        if isinstance(error, KeyboardInterrupt):  # the interpreter then ends by the signal
            sys.excepthook = lambda *_: None
            raise
        sys.exit(1)
    if is_child:
        finished.update(main)
