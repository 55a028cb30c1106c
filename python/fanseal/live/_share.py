"""Lets several processes use one `enqueue -live`. The first starts it, and the others are its guests."""

from __future__ import annotations

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from .._errors import UsageError
from ._errors import LostError
from ._link import Link


class Guest(Link):
    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        replies = self._socket.makefile("rb")
        try:
            self._socket.connect(path)
            if not (line := replies.readline()):
                raise ConnectionResetError
        except BaseException:
            replies.close()
            self._socket.close()
            raise
        greeting = json.loads(line)
        self.bundle: str = greeting["bundle"]
        self.pid = greeting["pid"]
        self._serve(self._socket.makefile("wb"), replies)

    def _write(self, pipe: IO[bytes]) -> None:
        super()._write(pipe)
        with suppress(OSError), self._socket:
            self._socket.shutdown(socket.SHUT_WR)

    def _await_end(self, served: bool) -> Exception:
        return LostError(f"the shared enqueue, process {self.pid}, was killed or could not store {self.bundle}")


def shared(path: str, args: Sequence[str]) -> Link:
    """Joins the `enqueue` that listens at path, or else starts it."""
    import fcntl  # Windows has none, and can do all else here

    turn = Path(f"{path}.lock")
    try:
        with turn.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                with suppress(FileNotFoundError, ConnectionError):
                    return Guest(path)
                if Path(path).is_socket():  # one that was killed has left it
                    Path(path).unlink(missing_ok=True)
                link = Link([f"-share={path}", *args])
                link.ask({"about": True}).exception()  # it listens by now, or has failed
                return link
            finally:
                turn.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"share: {error}; name a short path in a folder that only you can enter") from error
