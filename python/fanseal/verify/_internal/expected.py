"""Compares a bundle's plan with the one that enqueue SWEEP -dry-run -plan prints."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .bundle import Bundle
from .digests import sha256
from .errors import BadInput
from .plan import Sources
from .shapes import Digest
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


def differences(bundle: Bundle, expected: dict[str, Any]) -> list[str]:
    return list(islice(_compare("", json.loads(bundle.plan_text), expected, bundle.sources), _SHOWN))


def _is_a_place(path: str) -> bool:
    """Reports whether a field only says where the author kept the sweep's files."""
    return path in ("name", "program.main.name", "checker.main.name") or (path.count(".") == 1 and path.endswith("].path"))


def _compare(path: str, stored: object, expected: object, sources: Sources) -> Iterator[str]:
    if _is_a_place(path):
        return
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in {**stored, **expected}:
            yield from _compare(f"{path}.{key}" if path else key, stored.get(key), expected.get(key), sources)
    elif isinstance(stored, list) and isinstance(expected, list) and len(stored) == len(expected):
        for i, (one, other) in enumerate(zip(stored, expected, strict=True)):
            yield from _compare(f"{path}[{i}]", one, other, sources)
    elif isinstance(stored, str) and stored != expected and expected in _with_either_line_end(sources.get(Digest(stored))):
        yield f"{path} names other content in the bundle: the two differ only in line ends, CRLF and LF"
    elif stored != expected:
        yield f"{path} is {_show(stored)} in the bundle, and {_show(expected)} in the file"


def _with_either_line_end(text: bytes) -> list[Digest]:
    """The expected plan has only digests, so that is all that can be said of how a file differs."""
    unix = text.replace(b"\r\n", b"\n")
    return [sha256(unix), sha256(unix.replace(b"\n", b"\r\n"))] if text else []


def _show(value: object) -> str:
    if isinstance(value, (list, dict)):
        return f"a list of {len(value)}" if isinstance(value, list) else "set"
    return "not set" if value is None else json.dumps(value)[:70]
