"""A trial's params as text: quoting, the noise, and a command's placeholders."""

import re

from . import jsontext

# A name, and the JSON text of its value.
Member = tuple[str, str]

_ESCAPES = [(b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r"), (b"\t", b"\\t")]
_OTHER_ESCAPES = re.compile(rb"[\x00-\x1f]|\xe2\x80[\xa8\xa9]")
_STRING_OR_POINT_ZERO = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")|-(?=0\.0[,\]}])|\.0(?=[,\]}])')
_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


def quote(data: bytes) -> bytes:
    for char, escape in _ESCAPES:
        data = data.replace(char, escape)
    return b'"' + _OTHER_ESCAPES.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data) + b'"'


def text(members: list[Member]) -> bytes:
    return b"{" + b",".join(quote(name.encode()) + b":" + value.encode() for name, value in members) + b"}"


def whole_numbers(json: bytes) -> bytes:
    """Writes an object's 2.0 as 2 and its -0.0 as 0, at any depth."""
    return _STRING_OR_POINT_ZERO.sub(rb"\1", json)


def word(value: str) -> str:
    """Returns a string's own text, and any other value's JSON."""
    return str(jsontext.parse(value)) if value.startswith('"') else value


def _flag(name: str, value: str) -> list[str]:
    if value in ("false", "null"):
        return []
    items = [] if value == "true" else jsontext.items(value)
    return [f"--{name}={word(value)}"] if items is None else [f"--{name}", *map(word, items)]


def fill(words: list[str], members: list[Member], has_entry: bool, noise: bytes) -> list[str]:
    """Fills in the placeholders of a command or its environment."""
    values, options = dict(reversed(members)), members[has_entry:]

    def replace(found: re.Match[str]) -> str:
        fixed = {None: "${", "": noise.decode(), "params": ".fanseal/params.json"}
        return fixed.get(found[1]) or word(values.get(found[1], ""))

    filled = []
    for each in words:
        if each == "${args}":
            filled += [f"--{name}={word(value)}" for name, value in options]
        elif each == "${flags}" and "flags" not in values:
            filled += [flag for name, value in options for flag in _flag(name, value)]
        else:
            filled.append(_PLACEHOLDER.sub(replace, each))
    return filled
