"""Runs a candidate as a module of its own, before the program."""

from __future__ import annotations

import builtins
import os
import sys

from . import AfterImport, find, read
from .names import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType
    from typing import Any

# The candidate's folder, as a package.
BESIDE = "__beside__"


def run_first(path: str, program_path: str, main: dict[str, Any], given: dict[str, Any]) -> CodeType:
    """Runs the candidate and gives its names to main. Returns the program's code."""
    candidate, program = Source(path, read(path)), Source(program_path, read(program_path))
    module = new_module(path, os.path.dirname(program_path))
    own = vars(module)
    own.update(given)
    # joblib's workers do not start as multiprocessing's do, and so must be sent the functions themselves.
    for pickler in "cloudpickle", "joblib.externals.cloudpickle":
        AfterImport(pickler, lambda found: getattr(found, "register_pickle_by_value", id)(module))

    # The program has not run yet, so the candidate must look up each of its names when it is used.
    late = program.declared | program.conditional | program.changed
    if program.imports_all:
        late |= candidate.used - vars(builtins).keys()
    exec(candidate.compile(candidate.lacks(late), own, main), own)

    # The program gets copies, which cost it no time, of all but those that may yet change.
    changing = program.lacks((candidate.changed | (program.changed & own.keys())) - given.keys())
    for name, value in list(own.items()):
        if name not in main and name not in changing and program.may_take(name, value):
            main[name] = value
    return program.compile(changing, main, own)


def new_module(path: str, program_folder: str) -> ModuleType:
    """Returns an empty module for the candidate, named for its file unless that name is another module's."""
    folder, file = os.path.split(path)
    name = os.path.splitext(file)[0]
    if folder not in sys.path:
        sys.path.append(folder)
    package = sys.modules[BESIDE] = type(sys)(BESIDE)
    package.__path__ = [folder]
    if folder != program_folder:
        helpers = {os.path.splitext(other)[0] for other in os.listdir(folder)} - {name}
        hidden = {helper for helper in helpers if origin(helper, [folder]) not in (None, origin(helper))}
        if hidden:
            prefer_helpers(hidden, folder, program_folder)

    module = type(sys)(name if origin(name) == path and name not in sys.modules else "__candidate__")
    module.__file__, module.__package__ = path, BESIDE
    sys.modules[module.__name__] = module
    return module


def origin(name: str, path: Sequence[str] | None = None) -> str | None:
    spec = find(name, path) if name.isidentifier() else None
    return spec.origin if spec else None


def prefer_helpers(names: set[str], folder: str, program_folder: str) -> None:
    """Where these names are imported from the candidate's folder, they mean the modules there and not the program's."""
    plain_import = builtins.__import__
    nearest_first = sorted([folder, program_folder], key=len, reverse=True)

    def is_beside(file: str) -> bool:
        return next((home for home in nearest_first if file.startswith(home + os.sep)), None) == folder

    def import_beside(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level == 0 and name.partition(".")[0] in names and is_beside(str((globals or {}).get("__file__"))):
            globals, level = {"__package__": BESIDE}, 1
        return plain_import(name, globals, locals, fromlist, level)

    builtins.__import__ = import_beside
