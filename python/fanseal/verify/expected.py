"""Compares a bundle's plan with the one that enqueue SWEEP -dry-run -plan prints."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .errors import BadInput
from .trust import read_small

_MOST_BYTES = 80 << 20
_SHOWN = 10


def load(file: str) -> dict[str, Any]:
    try:
        plan = json.loads(read_small(Path(file), _MOST_BYTES))
    except (ValueError, RecursionError):
        plan = None
    if not isinstance(plan, dict) or "min_isolation" not in plan or "mode" not in plan:
        raise BadInput(f"{file} is not a plan; this verifier reads no sweep, so make the file with: enqueue SWEEP -dry-run -plan")
    return plan


def differences(stored: bytes, expected: dict[str, Any]) -> list[str]:
    return list(islice(_compare("", json.loads(stored), expected), _SHOWN))


def _is_a_place(path: str) -> bool:
    """Reports whether a field only says where the author kept the sweep's files."""
    return path in ("name", "program.main.name", "checker.main.name") or (path.count(".") == 1 and path.endswith("].path"))


def _compare(path: str, stored: object, expected: object) -> Iterator[str]:
    if _is_a_place(path):
        return
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in {**stored, **expected}:
            yield from _compare(f"{path}.{key}" if path else key, stored.get(key), expected.get(key))
    elif isinstance(stored, list) and isinstance(expected, list) and len(stored) == len(expected):
        for i, pair in enumerate(zip(stored, expected, strict=True)):
            yield from _compare(f"{path}[{i}]", *pair)
    elif stored != expected:
        yield f"{path} is {_show(stored)} in the bundle, and {_show(expected)} in the file"


def _show(value: object) -> str:
    if isinstance(value, (list, dict)):
        return f"a list of {len(value)}" if isinstance(value, list) else "set"
    return "not set" if value is None else json.dumps(value)[:70]
