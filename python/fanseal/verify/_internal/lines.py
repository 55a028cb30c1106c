"""Streams the lines of a folder or an exported file, within the limits on their size."""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .errors import BadInput, Damaged, require

_LIMITS = {"plan": 80 << 20, "round": 80 << 20, "run": 160 << 20, "sources": 160 << 20}
_SMALL_LINE = 256 << 10
_TYPE = re.compile(rb'\{"type":"([a-z]{1,20})"')


class RawLine(NamedTuple):
    number: int
    type: str
    text: bytes
    ends_file: bool

    @property
    def is_small(self) -> bool:
        return self.type not in _LIMITS


class _Unzipped(io.RawIOBase):
    """Reads joined gzip members. Unlike the gzip module, it allows no padding between or after them."""

    def __init__(self, stored: io.BufferedReader, name: str) -> None:
        self._stored, self._name = stored, name
        self._member = zlib.decompressobj(31)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            zipped = self._member.unused_data or self._member.unconsumed_tail or self._stored.read(1 << 14)
            if self._member.eof:
                if not zipped:
                    break
                self._member = zlib.decompressobj(31)
            try:
                data = self._member.decompress(zipped, len(buffer))
            except zlib.error as error:
                raise Damaged(f"{self._name} cannot be unzipped: {error}") from None
            require(data or zipped or self._member.eof, f"{self._name} is cut short")
        buffer[: len(data)] = data
        return len(data)


def open_file(path: Path) -> io.BufferedReader:
    """Refuses a pipe or a device, which might never open or never end."""
    require(path.is_file(), f"{path.name} is missing, or is not an ordinary file")
    return path.open("rb")


def read(path: Path) -> Iterator[RawLine]:
    number = 0
    for file in _files(path):
        with open_file(file) as stored:
            stream = io.BufferedReader(_Unzipped(stored, file.name), 1 << 16) if stored.peek(2).startswith(b"\x1f\x8b") else stored
            while True:
                number += 1
                line = _next_line(stream, number)
                yield line
                if line.ends_file:
                    break


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise BadInput(f"{path} does not exist; name a bundle's folder, or an exported file such as bundle.jsonl.gz")
    if not path.is_dir():
        return [path]
    folder = path / "segments"
    files = sorted(file for file in folder.iterdir() if not file.name.startswith(".")) if folder.exists() else []
    if not files:
        raise BadInput(f"{path} holds no bundle; name the folder that holds harness.pub and segments, or a file such as bundle.jsonl.gz")
    for number, file in enumerate(files, 1):
        require(file.name == f"{number:08}.jsonl.gz", f"segments/{number:08}.jsonl.gz is missing, or {file.name[:80]!r} does not belong there")
    return files


def _next_line(stream: "io.BufferedReader[Any]", number: int) -> RawLine:
    text = stream.readline(_SMALL_LINE)
    kind = found[1].decode() if (found := _TYPE.match(text)) else ""
    # A later format may start its first line in any way.
    limit = _LIMITS.get("plan" if number == 1 else kind, _SMALL_LINE)
    if not text.endswith(b"\n"):
        text += stream.readline(limit - len(text))
    if not text.endswith(b"\n"):
        raise Damaged(f"it is longer than the limit of {limit:,} bytes for its type" if len(text) == limit else "the file is cut short here", number)
    return RawLine(number, kind, text[:-1], not stream.peek(1))
