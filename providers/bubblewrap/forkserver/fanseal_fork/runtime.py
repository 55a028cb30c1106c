"""Compiles fanseal's own Python runtime once. Each request still brings its copy, and other text is compiled as usual."""

from __future__ import annotations

import os
import sys

from . import WORK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

PACKAGE = WORK + "/.fanseal/_fanseal"
FIXED_SCRIPT = ".fanseal/stage.py"


def runner(folder: str) -> CodeType:
    with open(folder + "/run.py", "rb") as file:
        return compile(file.read(), "<string>", "exec", dont_inherit=True)


def fixed_script(folder: str) -> dict[tuple[str, bytes], CodeType]:
    """Returns a suite's script, by its path and text, for the runner to find."""
    with open(folder + "/fixed.py", "rb") as file:
        source = file.read()
    return {(FIXED_SCRIPT, source): compile(source, FIXED_SCRIPT, "exec", dont_inherit=True)}


def compile_ahead(folder: str) -> None:
    machinery: Any = sys.modules["_frozen_importlib_external"]
    compiled = {}
    for name in os.listdir(folder):
        with open(f"{folder}/{name}", "rb") as file:
            path, source = f"{PACKAGE}/{name}", file.read()
        compiled[path, source] = compile(source, path, "exec", dont_inherit=True)

    def loader(name: str, path: str) -> Any:
        found = machinery.SourceFileLoader(name, path)
        code = compiled.get((path, found.get_data(path)))
        if code:
            found.get_code = lambda name: code
        return found

    for path in PACKAGE, os.path.dirname(PACKAGE):
        sys.path_importer_cache[path] = machinery.FileFinder(path, (loader, [".py"]))
