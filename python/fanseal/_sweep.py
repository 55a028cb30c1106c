"""Gives enqueue a sweep's file, and writes one for a dict."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any, Union

from ._options import StrPath, location
from ._values import plain

Sweep = Union[StrPath, Mapping[str, Any]]


def json_lines(value: Any, place: str, before: str = "", after: str = "") -> Iterator[tuple[str, str]]:
    """Yields JSON with a line for each value, beside that value's place in the dict."""
    if not isinstance(value, (dict, list)):
        yield before + json.dumps(value) + after, place
        return
    is_map = isinstance(value, dict)
    yield before + ("{" if is_map else "["), place
    for index, key in enumerate(value if is_map else range(len(value))):
        yield from json_lines(value[key], f"{place}[{key!r}]", f"{json.dumps(key)}: " if is_map else "", "," if index + 1 < len(value) else "")
    yield ("}" if is_map else "]") + after, place


class SweepFile:
    def __init__(self, sweep: Sweep, bundle: str = "") -> None:
        self._bundle = bundle
        self._places: tuple[str, ...] = ()
        self._temporary = False
        if not isinstance(sweep, Mapping):
            self.path = location(sweep)
            return
        keys = {"name": "sweep", **plain(sweep, "sweep")}
        if isinstance(base := keys.get("base", ""), str):
            keys["base"] = os.path.abspath(base)
        lines, self._places = zip(*json_lines(keys, "sweep"))
        self.path = os.path.join(tempfile.mkdtemp(prefix="fanseal-"), "sweep.json")
        self._temporary = True
        with open(self.path, "w", encoding="ascii") as file:
            file.write("\n".join(lines))

    def reword(self, line: str) -> str:
        """Fits a line to a Python caller. If it still suggests a command with the dict's file, the file is kept."""
        trouble, hint, _ = line.partition("resume with: enqueue ")
        if hint:
            return f"{trouble}resume with the same call and the bundle {self._bundle}"
        if self._places:
            line = re.sub(re.escape(self.path) + r"(?::(\d+)|(?=:))", lambda found: self._places[int(found[1] or 1) - 1], line)
            if self.path in line:
                self._temporary = False
        return line

    def close(self) -> None:
        if self._temporary:
            self._temporary = False
            shutil.rmtree(os.path.dirname(self.path), ignore_errors=True)
