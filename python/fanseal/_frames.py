"""Lays an export's objects out as a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# The fields that hold the user's own names, in the order of their right to a name.
GROUPS = ("params", "metrics", "labels")


def leaves(value: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, item in value.items():
        if isinstance(item, Mapping) and item:
            yield from leaves(item, (*path, key))
        else:
            yield (*path, key), item


def column_names(paths: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Names each path by its dotted keys. A name that is taken gets its group in front."""
    names = dict.fromkeys(paths, "")
    taken: set[str] = set()
    for path in sorted(names, key=lambda path: (GROUPS.index(path[0]) if path[0] in GROUPS else -1, len(path))):
        name = ".".join(path[1:] if path[0] in GROUPS else path)
        while name in taken:
            name = f"{path[0]}.{name}"
        names[path] = name
        taken.add(name)
    return names


def columns(rows: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Returns a column for each path that some row has, with None where a row lacks it."""
    cells: dict[tuple[str, ...], list[Any]] = {}
    fields: dict[str, int] = {}
    count = 0
    for count, row in enumerate(rows, 1):
        for field in row:
            fields.setdefault(field, len(fields))
        for path, value in leaves({field: value for field, value in row.items() if value or field not in GROUPS}):
            column = cells.setdefault(path, [])
            column += [None] * (count - 1 - len(column))
            column.append(value)
    names = column_names(sorted(cells, key=lambda path: fields[path[0]]))
    return {name: cells[path] + [None] * (count - len(cells[path])) for path, name in names.items()}


def frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    import pandas as pd  # It takes a while, and the verifier and the commands have no use for it.

    return pd.DataFrame(columns(rows))
