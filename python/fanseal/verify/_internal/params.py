"""A trial's params and noise as text."""

import re

# A name, and the JSON text of its value.
Member = tuple[str, str]

_ESCAPES = [(b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r"), (b"\t", b"\\t")]
_OTHER_ESCAPES = re.compile(rb"[\x00-\x1f]|\xe2\x80[\xa8\xa9]")
_STRING_OR_POINT_ZERO = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")|-(?=0\.0[,\]}])|\.0(?=[,\]}])')


def quote(data: bytes) -> bytes:
    for char, escape in _ESCAPES:
        data = data.replace(char, escape)
    return b'"' + _OTHER_ESCAPES.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data) + b'"'


def text(members: list[Member]) -> bytes:
    return b"{" + b",".join(quote(name.encode()) + b":" + value.encode() for name, value in members) + b"}"


def whole_numbers(json: bytes) -> bytes:
    """Writes an object's 2.0 as 2 and its -0.0 as 0, at any depth."""
    return _STRING_OR_POINT_ZERO.sub(rb"\1", json)
