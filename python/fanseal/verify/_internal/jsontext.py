"""Parses the JSON that users wrote: a plan's values, and the metrics that a program printed.

The json module will not do for them, since it gives up on nesting that a bundle may hold.
"""

import json
import re
from typing import Any

BLANK = " \t\r\n"

_MOST_DEPTH = 10_000
_SPACE = re.compile(f"[{BLANK}]*")
_SCALAR = re.compile(r"true|false|null|(NaN|-?Infinity)|(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORDS = {"true": True, "false": False, "null": None}
_DECODER = json.JSONDecoder()


class Number(str):
    """A number as it was written."""


class NonFinite(str):
    """NaN, Infinity or -Infinity."""


class _Parser:
    def __init__(self, text: str, non_finite: bool) -> None:
        self.text, self.at, self._non_finite = text, 0, non_finite

    def peek(self) -> str:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        return self.text[self.at : self.at + 1]

    def skip(self, char: str) -> bool:
        found = self.peek() == char
        self.at += found
        return found

    def expect(self, char: str) -> None:
        if not self.skip(char):
            raise ValueError(f"{char} is missing")

    def string(self) -> str:
        if self.peek() != '"':
            raise ValueError("a string is missing")
        value, self.at = _DECODER.raw_decode(self.text, self.at)
        return _SURROGATE.sub("\ufffd", value)

    def start(self) -> Any:
        """Reads a scalar, or the bracket that opens a list or an object."""
        if self.skip("["):
            return []
        if self.skip("{"):
            return {}
        if not (found := _SCALAR.match(self.text, self.at)) or (found[1] and not self._non_finite):
            return self.string()
        self.at = found.end()
        return NonFinite(found[0]) if found[1] else Number(found[0]) if found[2] else _WORDS[found[0]]

    def value(self) -> Any:
        root = latest = self.start()
        unclosed: list[Any] = []
        while True:
            if isinstance(latest, (list, dict)):
                unclosed.append(latest)
            if len(unclosed) > _MOST_DEPTH:
                raise ValueError("it is nested too deeply")
            while unclosed and self.skip("]" if isinstance(unclosed[-1], list) else "}"):
                unclosed.pop()
            if not unclosed:
                return root
            if parent := unclosed[-1]:
                self.expect(",")
            if isinstance(parent, list):
                parent.append(latest := self.start())
            else:
                key = self.string()
                self.expect(":")
                parent[key] = latest = self.start()


def parse(text: str, non_finite: bool = False) -> Any:
    """Raises ValueError unless the text is one JSON value. Of a repeated key, the last counts."""
    parser = _Parser(text, non_finite)
    value = parser.value()
    if parser.peek():
        raise ValueError("more follows the value")
    return value


def all_valid(texts: list[str]) -> bool:
    try:
        for text in set(texts):
            parse(text)
    except ValueError:
        return False
    return True


def _children(text: str, opening: str) -> list[tuple[str, str]] | None:
    parser, found = _Parser(text, False), []
    if not parser.skip(opening):
        return None
    while parser.peek() not in "]}":
        key = parser.string() if opening == "{" else ""
        parser.skip(":")
        parser.peek()
        start = parser.at
        parser.value()
        found.append((key, text[start : parser.at]))
        parser.skip(",")
    return found


def items(text: str) -> list[str] | None:
    """Returns the text of each item, if this valid JSON is a list."""
    found = _children(text, "[")
    return None if found is None else [value for _, value in found]


def members(text: str) -> dict[str, str]:
    """Returns the text of each member, if this valid JSON is an object."""
    return dict(_children(text, "{") or [])
