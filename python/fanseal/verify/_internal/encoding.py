"""Reads a line into its shape, and accepts only the bytes that fanseal would write.

The shape leads the reading, which ends at the first byte that it does not expect. So a hostile line cannot swell.
"""

import base64
import dataclasses
import json
import re
import types
import typing
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from . import shapes
from .errors import Damaged, require

T = TypeVar("T")

_MOST_ITEMS = 1 << 19
_LONGEST_STRING: dict[type, int] = {shapes.Run: 24 << 20}
_ALL_STRINGS: dict[type, int] = {shapes.Sources: 64 << 20}
_UNCOUNTED_LISTS = ("values", "seeds", "promoted")

_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")
_NUMBER = re.compile(r"-?[0-9]{1,21}(\.[0-9]{1,30})?(e[+-][0-9]{1,3})?")
_DIGEST = re.compile('"(?!0{64})([0-9a-f]{64}|)"')
_CONTROL = re.compile(b"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_DECODER = json.JSONDecoder()


class _Cursor:
    def __init__(self, line: bytes, shape: type) -> None:
        try:
            self.text = line.decode()
        except UnicodeDecodeError:
            raise Damaged("it is not UTF-8") from None
        self.at = 0
        self.items_left = (1 << 14) + len(line) // 12
        if shape is not shapes.PlanLine:
            self.items_left = min(self.items_left, _MOST_ITEMS)
        self.longest_string = _LONGEST_STRING.get(shape, len(line))
        self.string_bytes_left = _ALL_STRINGS.get(shape, len(line))

    def skip(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.at)
        if found:
            self.at += len(literal)
        return found

    def expect(self, literal: str) -> None:
        if not self.skip(literal):
            raise self.unexpected(literal)

    def match(self, pattern: re.Pattern[str], name: str) -> re.Match[str]:
        if not (found := pattern.match(self.text, self.at)):
            raise self.unexpected(name)
        self.at = found.end()
        return found

    def unexpected(self, wanted: str) -> Damaged:
        return Damaged(f"it is not encoded as fanseal writes it: {wanted} should come where it has {self.text[self.at : self.at + 30]!r}")


_Reader = Callable[[_Cursor], Any]


def decode(line: bytes, shape: type[T], version: int) -> T:
    cursor = _Cursor(line, shape)
    value: T = _reader(typing.cast(Hashable, shape), version)(cursor)
    if cursor.at < len(cursor.text):
        raise cursor.unexpected("the end")
    return value


def _string(cursor: _Cursor) -> str:
    if not cursor.text.startswith('"', cursor.at):
        raise cursor.unexpected("a string")
    value: str
    try:
        value, _ = _DECODER.raw_decode(cursor.text, cursor.at)
        # An escape counts as one byte, and only these two stand for more.
        size = len(value.encode()) - 2 * (value.count("\u2028") + value.count("\u2029"))
    except ValueError:
        raise cursor.unexpected("a whole string of Unicode") from None
    cursor.string_bytes_left -= size
    require(size <= cursor.longest_string and cursor.string_bytes_left >= 0, "its strings are over the limit for its type")
    written = json.encoder.encode_basestring(value)
    for char in "<>&\u2028\u2029":
        written = written.replace(char, f"\\u{ord(char):04x}")
    if not cursor.skip(written):
        raise cursor.unexpected("a string with other escapes")
    return value


def _tier(cursor: _Cursor) -> str:
    tier = _string(cursor)
    require(tier in shapes.TIERS, f"{tier[:40]!r} is not an isolation tier")
    return tier


def _boolean(cursor: _Cursor) -> bool:
    if cursor.skip("true"):
        return True
    cursor.expect("false")
    return False


def _integer(cursor: _Cursor) -> int:
    value = int(cursor.match(_INTEGER, "an integer")[0])
    require(-(2**63) <= value < 2**63, "an integer has more than 64 bits")
    return value


def _float(cursor: _Cursor) -> float:
    text = cursor.match(_NUMBER, "a number")[0]
    value = float(text)
    plain = value == 0 or 1e-6 <= abs(value) < 1e21
    written = f"{Decimal(repr(value)):f}".removesuffix(".0") if plain else repr(value).replace("e-0", "e-")
    require(text == written, f"the number {text} is not written in its shortest form")
    return value


def _base64(cursor: _Cursor) -> bytes:
    text = _string(cursor)
    try:
        data = base64.b64decode(text)
    except ValueError:
        data = b""
    require(base64.b64encode(data).decode() == text, "a string is not standard base64")
    return data


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _bytes(cursor: _Cursor) -> bytes:
    if binary := cursor.skip('{"base64":'):
        data = _base64(cursor)
        cursor.expect("}")
    else:
        data = _string(cursor).encode()
    require(binary == bool(_CONTROL.search(data) or not is_utf8(data)), "text must be stored as a string, and other bytes as base64")
    return data


def _engines(cursor: _Cursor) -> dict[str, str]:
    pairs: list[tuple[str, str]] = []
    while cursor.skip("," if pairs else "{"):
        language = _string(cursor)
        require(not pairs or language > pairs[-1][0], "the engines are out of order")
        cursor.expect(":")
        pairs.append((language, _string(cursor)))
    cursor.expect("}")
    return dict(pairs)


def _list(item: _Reader, counted: bool) -> _Reader:
    def read(cursor: _Cursor) -> list[Any]:
        items: list[Any] = []
        if cursor.skip("null") or cursor.skip("[]"):
            return items
        cursor.expect("[")
        while not items or cursor.skip(","):
            cursor.items_left -= counted
            require(cursor.items_left >= 0, "its lists hold more items than the limit for its size")
            items.append(item(cursor))
        cursor.expect("]")
        return items

    return read


class _Field(NamedTuple):
    attribute: str
    key: str
    read: _Reader
    required: bool
    may_be_empty: bool


def _object(shape: Any, version: int) -> _Reader:
    hints = typing.get_type_hints(shape, include_extras=True)
    declared = [f for f in dataclasses.fields(shape) if version > 1 or shapes.V2 not in get_args(hints[f.name])]
    if version == 1 and shape in shapes.ORDER_IN_FORMAT_1:
        declared.sort(key=lambda f: shapes.ORDER_IN_FORMAT_1[shape].split().index(f.name))
    fields = []
    for f in declared:
        required = f.default is dataclasses.MISSING and f.default_factory is dataclasses.MISSING
        read_value = _reader(hints[f.name], version, f.name not in _UNCOUNTED_LISTS)
        fields.append(_Field(f.name, f'"{f.name.rstrip("_")}":', read_value, required, required or f.default is None))

    def read(cursor: _Cursor) -> Any:
        cursor.expect("{")
        found: dict[str, Any] = {}
        for attribute, key, read_value, required, may_be_empty in fields:
            if cursor.skip("," + key if found else key):
                found[attribute] = value = read_value(cursor)
                if not (value or may_be_empty):
                    raise Damaged(f"it is not encoded as fanseal writes it: an empty {attribute} is left out")
            elif required:
                raise cursor.unexpected(key)
        cursor.expect("}")
        return shape(**found)

    return read


_SCALARS: dict[object, _Reader] = {
    str: _string,
    bool: _boolean,
    int: _integer,
    float: _float,
    bytes: _bytes,
    shapes.Digest: lambda cursor: cursor.match(_DIGEST, "a digest")[1],
    shapes.Tier: _tier,
    shapes.Base64: _base64,
    dict[str, str]: _engines,
}


@cache
def _reader(kind: Any, version: int, counted: bool = True) -> _Reader:
    if kind in _SCALARS:
        return _SCALARS[kind]
    if get_origin(kind) in (Annotated, types.UnionType, typing.Union):
        return _reader(get_args(kind)[0], version, counted)
    if get_origin(kind) is list:
        return _list(_reader(get_args(kind)[0], version), counted)
    return _object(kind, version)
