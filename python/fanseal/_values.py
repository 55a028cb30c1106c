"""Turns Python's values into JSON's."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import UsageError

# A sweep file's own limits.
MAX_ITEMS = 500_000
MAX_DEPTH = 64


def is_empty(cell: object) -> bool:
    return cell is None or isinstance(cell, float) and math.isnan(cell)


def plain(value: Any, place: str) -> Any:
    """Returns value as dicts, lists and scalars. `place` is its name in an error."""
    items = 0

    def convert(value: Any, at: str, depth: int) -> Any:
        nonlocal items
        items += 1
        if items > MAX_ITEMS:
            raise UsageError(f"{at}: {place} has more than {MAX_ITEMS:,} items; use {{'range': [first, last, step]}}, or a table in a file")
        if depth > MAX_DEPTH:
            raise UsageError(f"{place} is more than {MAX_DEPTH} levels deep, or contains itself")
        if hasattr(value, "columns") and hasattr(value, "to_dict"):
            # A frame is a table. As in a CSV file, an empty cell leaves the name out.
            value = [{name: cell for name, cell in row.items() if not is_empty(cell)} for row in value.to_dict("records")]
        elif hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, float) and not math.isfinite(value):
            raise UsageError(f"{at}: {value} is not a finite number; pass it as text")
        if value is None or isinstance(value, (str, int, float)):
            return value
        if isinstance(value, Mapping):
            for key in value:
                if not isinstance(key, str):
                    raise UsageError(f"{at}: the key {key!r} is not a string")
            return {str(key): convert(item, f"{at}[{str(key)!r}]", depth + 1) for key, item in value.items()}
        if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
            return [convert(item, f"{at}[{index}]", depth + 1) for index, item in enumerate(value)]
        if isinstance(value, (set, frozenset)):
            raise UsageError(f"{at}: a set has no order, so the trials could not be numbered; use sorted(...)")
        if callable(value):
            raise UsageError(f"{at}: a function cannot enter a sandbox; put it in a file, and name that as the program")
        raise UsageError(f"{at}: a {type(value).__name__} has no JSON form; use numbers, strings, lists and dicts")

    return convert(value, place, 0)
