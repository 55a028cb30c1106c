"""The pipes to `enqueue -live`. Threads serve them, so that any event loop may use them, or none."""

from __future__ import annotations

import base64
import itertools
import json
import logging
import queue
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any

from .._command import OWN_GROUP, environment, executable
from .._errors import UsageError
from ._errors import CallError, LostError, error_for

Message = dict[str, Any]

MOST_BYTES = 256 << 20
_log = logging.getLogger("fanseal.live")


def decode(content: str | dict[str, str]) -> bytes:
    return content.encode() if isinstance(content, str) else base64.b64decode(content["base64"])


def _encode(content: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(content).decode()}


class Reply(Future[Message]):
    """The answer to one request. It cannot be cancelled here, since `enqueue` will still send it."""

    def __init__(self, number: int, on_event: Callable[[Message], None] | None) -> None:
        super().__init__()
        self.id, self.on_event = number, on_event
        self.set_running_or_notify_cancel()


class Link:
    def __init__(self, args: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        # In a session of its own it does not hear Ctrl-C. It stops when its stdin ends, as that does if this process dies.
        self._process = subprocess.Popen(
            [executable("enqueue"), "-live", *args], env=environment(), stdin=pipe, stdout=pipe, stderr=pipe,
            start_new_session=True, creationflags=OWN_GROUP,
        )
        self.pid = self._process.pid
        self._said: deque[str] = deque(maxlen=20)
        self._listener = threading.Thread(target=self._listen, args=(self._process.stderr,), daemon=True)
        self._listener.start()
        self._serve(self._process.stdin, self._process.stdout)

    def _serve(self, requests: IO[bytes] | None, replies: IO[bytes] | None) -> None:
        self.ended = Reply(0, None)
        """Done once `enqueue` has ended, or goes on for others only. It holds an error unless the record is stored."""
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, Reply] = {}
        self._failure: Exception | None = None
        self._outgoing: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(requests,), daemon=True).start()
        threading.Thread(target=self._read, args=(replies,), daemon=True).start()

    def ask(self, request: Message, on_event: Callable[[Message], None] | None = None) -> Reply:
        """Sends a request, without the keys that are None. on_event is called on another thread."""
        reply = Reply(next(self._ids), on_event)
        with self._lock:
            if self._failure:
                reply.set_exception(self._failure)
                return reply
            self._waiting[reply.id] = reply
        self._outgoing.put({"id": reply.id, **{key: value for key, value in request.items() if value is not None}})
        return reply

    def finish(self) -> Reply:
        self._outgoing.put(None)
        return self.ended

    def _write(self, pipe: IO[bytes]) -> None:
        # If enqueue has ended, the reader says why.
        with suppress(OSError), pipe:
            while request := self._outgoing.get():
                try:
                    if sum(len(value) for value in request.values() if isinstance(value, bytes)) > MOST_BYTES:
                        raise ValueError(f"the content is larger than the limit of {MOST_BYTES >> 20} MiB")
                    pipe.write(json.dumps(request, default=_encode, allow_nan=False).encode() + b"\n")
                except (TypeError, ValueError) as error:
                    self._settle(request["id"], CallError(str(error), "bad_request"))
                pipe.flush()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                text = line.decode(errors="replace").rstrip()
                if text.startswith("enqueue: "):
                    self._said.clear()
                self._said.append(text.removeprefix("enqueue: "))
                # A room speaks up when it differs from what a user would expect.
                _log.log(logging.WARNING if text.startswith("room ") else logging.INFO, "%s", text)
        self._process.wait()

    def _settle(self, number: int, outcome: Message | Exception) -> None:
        with self._lock:
            reply = self._waiting.pop(number, None)
        if reply and isinstance(outcome, Exception):
            reply.set_exception(outcome)
        elif reply and isinstance(outcome, dict):
            reply.set_result(outcome)

    def _read(self, pipe: IO[bytes]) -> None:
        served = stored = False
        # A socket is reset where a pipe would end.
        with suppress(ConnectionError), pipe:
            for line in pipe:
                if not line.endswith(b"\n"):
                    break
                message, served = json.loads(line), True
                if stored := "sealed" in message:
                    break
                if "ok" in message:
                    self._settle(message.get("id"), message if message["ok"] else error_for(message.get("code", ""), message["error"]))
                elif (reply := self._waiting.get(message["id"])) and reply.on_event:
                    reply.on_event(message)
        failure = None if stored else self._await_end(served)
        self._outgoing.put(None)
        with self._lock:
            self._failure = failure or LostError("the recorder has closed")
        for number in list(self._waiting):
            self._settle(number, self._failure)
        if failure:
            self.ended.set_exception(failure)
        else:
            self.ended.set_result({})

    def _await_end(self, served: bool) -> Exception | None:
        code = self._process.wait()
        self._listener.join()
        if code == 0:
            return None
        said = "\n".join(self._said) if code > 0 else f"enqueue was killed by signal {-code}"
        # A crash has the status of bad usage too.
        return UsageError(said) if code == UsageError.exit_code and not served else LostError(said)
