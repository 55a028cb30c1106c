"""Turns keyword options into the commands' flags."""

from __future__ import annotations

import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypedDict, Union

from ._values import plain

StrPath = Union[str, "os.PathLike[str]"]
Paths = Union[StrPath, Sequence[StrPath]]


class Options(TypedDict, total=False):
    """The flags of enqueue. None is the same as leaving one out."""

    rooms: StrPath | None
    room: str | Sequence[str] | None
    key: StrPath | None
    redis: str | None
    timestamp: str | None
    budget: float | None
    wait: float | None
    triage: int | None
    reuse: StrPath | None
    pub: Paths | None
    redo: str | Sequence[str] | None
    overrides: Mapping[str, Any] | None


def location(path: StrPath) -> str:
    """Returns a name that outlasts a change of directory, and is never taken for a flag."""
    text = os.fspath(path)
    # An empty name is the command's to refuse.
    return text if not text or "://" in text else os.path.abspath(os.path.expanduser(text))


def new_bundle_name() -> str:
    return f"fanseal-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def bundle_location(bundle: StrPath | None) -> str:
    return location(new_bundle_name() if bundle is None else bundle)


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def file_flags(pub: Paths | None, flag: str = "pub") -> list[str]:
    if pub is None:
        return []
    # No keys must not come to mean any key.
    return [f"-{flag}={location(path)}" for path in ([pub] if isinstance(pub, (str, os.PathLike)) else pub or [""])]


def enqueue_flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(Options.__annotations__)}")
        if value is None:
            continue
        if name == "overrides":
            flags += [f"{axis}={json.dumps(points, ensure_ascii=False)}" for axis, points in plain(value, name).items()]
        elif name == "pub":
            flags += file_flags(value)
        elif name in ("rooms", "key", "reuse"):
            if isinstance(value, (list, tuple)):
                raise TypeError(f"{name} is one path, not several")
            flags.append(f"-{name}={location(value)}")
        elif name in ("room", "redo") and not isinstance(value, str):
            flags.append(f"-{name}={','.join(value)}")
        else:
            flags.append(f"-wait={value}s" if name == "wait" else f"-{name}={value}")
    return flags
