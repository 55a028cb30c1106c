"""Python's values as JSON that keeps their types apart. Reading it builds data, and runs none of the writer's code.

None, booleans, floats, strings, lists and small integers are JSON's own. Any other value is an object of one key,
as in {"tuple": [1, 2]}. A subclass is written as its base's content, so its own __eq__ stays behind.
"""

from __future__ import annotations

import collections
import itertools
import json
import sys
from typing import Any, Callable, Iterator

MUTABLE = (list, dict, set, bytearray, collections.deque)
# An iterator may have no end.
MOST_ITEMS = 100_000
SCALARS = {type(None), bool, float, str}
VIEWS: dict[type, str] = {type({}.keys()): "keys", type({}.values()): "values", type({}.items()): "items"}

text_of = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class NotData(Exception):
    """Names the type of a value that cannot be written."""


class Opaque:
    """Stands for an object that is not data. It equals nothing, and keeps only whether it is true."""

    def __init__(self, name: str, truth: bool) -> None:
        self.name, self.truth = str(name), bool(truth)

    def __bool__(self) -> bool:
        return self.truth

    def __repr__(self) -> str:
        return f"<{self.name} object>"


class Drawn:
    """Stands for an iterator, such as a generator."""

    def __init__(self, items: list[object], whole: bool) -> None:
        self.items, self.whole = iter(items), whole

    def __iter__(self) -> Iterator[object]:
        return self

    def __next__(self) -> object:
        for item in self.items:
            return item
        raise StopIteration if self.whole else RuntimeError("the iterator failed, or was too long")

    def __repr__(self) -> str:
        return "<iterator>"


def pack(value: Any, strict: bool = False) -> Any:
    """Returns what JSON can hold. With strict, a value that would lose its type raises NotData."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind is int:
        # Python limits the digits of a decimal number.
        return value if value.bit_length() < 64 else {"int": hex(value)}
    if kind is list:
        return [pack(item, strict) for item in value]
    if kind is dict:
        return {"dict": [[pack(key, strict), pack(item, strict)] for key, item in value.items()]}
    if kind is tuple or kind is collections.deque:
        return {kind.__name__: pack(list(value), strict)}
    if kind is set or kind is frozenset:
        return {kind.__name__: sorted(pack(list(value), strict), key=text_of)}
    if kind is bytes or kind is bytearray:
        return {kind.__name__: value.hex()}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is range:
        return {"range": pack([value.start, value.stop, value.step])}
    name = f"{kind.__module__}.{kind.__name__}"
    if name == "fractions.Fraction":
        return {"fraction": pack([value.numerator, value.denominator])}
    if name == "decimal.Decimal":
        return {"decimal": str(value)}
    if strict:
        raise NotData(kind.__name__)
    return pack_other(value)


BASES: dict[type, Callable[[Any], object]] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda value: bytes(memoryview(value)),
    list: list.copy,
    tuple: lambda value: tuple(tuple.__iter__(value)),
    collections.OrderedDict: lambda value: dict(collections.OrderedDict.items(value)),
    dict: lambda value: dict(dict.items(value)),
    set: set,
    frozenset: frozenset,
    collections.UserList: lambda value: list(value.data),
    collections.UserDict: lambda value: dict(value.data),
}


def pack_other(value: Any) -> Any:
    kind = type(value)
    for base, content in BASES.items():
        if issubclass(kind, base):
            return pack(content(value))
    for view, tag in VIEWS.items():
        if issubclass(kind, view):
            return {tag: pack(list(value))}
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(kind, numpy.generic):
        # Like numpy's own, 1 equals True and is not True.
        return pack(int(value) if kind is numpy.bool_ else value.item())
    if numpy and issubclass(kind, numpy.ndarray):
        return {"array": pack(value.tolist())}
    if not hasattr(kind, "__next__"):
        return {"object": [kind.__name__, bool(value)]}
    items: list[object] = []
    try:
        items.extend(itertools.islice(value, MOST_ITEMS + 1))
    except Exception:
        return {"iterator": [pack(items), False]}
    return {"iterator": [pack(items), len(items) <= MOST_ITEMS]}


READERS: dict[str, Callable[[Any], object]] = {
    "int": lambda digits: int(digits, 16),
    "dict": dict,
    "tuple": tuple,
    "deque": collections.deque,
    "set": set,
    "frozenset": frozenset,
    "bytes": bytes.fromhex,
    "bytearray": bytearray.fromhex,
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "fraction": lambda parts: __import__("fractions").Fraction(*parts),
    "decimal": lambda digits: __import__("decimal").Decimal(digits),
    "keys": lambda keys: dict.fromkeys(keys).keys(),
    "values": lambda values: dict(enumerate(values)).values(),
    "items": lambda items: dict(items).items(),
    "array": lambda items: __import__("numpy").array(items),
    "object": lambda parts: Opaque(*parts),
    "iterator": lambda parts: Drawn(*parts),
}


def read_tagged(tagged: dict[str, Any]) -> object:
    ((tag, content),) = tagged.items()
    return READERS[tag](content)


value_of = json.JSONDecoder(object_hook=read_tagged).decode
