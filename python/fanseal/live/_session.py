"""The recorder, its sessions and their processes."""

from __future__ import annotations

import asyncio
import itertools
import math
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .._options import StrPath, bundle_location, enqueue_flags, location
from ._link import Link, Message, Reply, decode
from ._share import Guest, shared

Ending = Literal["ok", "exit", "timeout", "memory", "output_limit"]
Tier = Literal["process", "container", "kernel", "vm"]
Time = float | str
"""Seconds, or such as "30m"."""


@dataclass(frozen=True)
class Result:
    """What a command did. One that fails or hits a limit has a result too."""

    exit_code: int
    ending: Ending
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class Room:
    name: str
    provider: str
    isolation: Tier
    images: bool
    """Whether a session can have its own image, and other users."""
    network: bool
    """Whether a session can have a network."""
    system: bool = True
    """Whether a session with no image can run, in the room's own system."""


def _result(reply: Message) -> Result:
    return Result(reply["exit_code"], reply["ending"], decode(reply["stdout"]), decode(reply["stderr"]))


def _time(seconds: Time | None) -> str | None:
    return seconds if seconds is None or isinstance(seconds, str) else f"{max(math.ceil(seconds * 1000), 1)}ms"


def _bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else bytes(content)


def _command(command: str | Sequence[str], cwd: StrPath | None, env: Mapping[str, str] | None, user: str | None) -> tuple[list[str], Message]:
    argv = ["sh", "-c", command] if isinstance(command, str) else [os.fspath(word) for word in command]
    return argv, {"cwd": cwd and os.fspath(cwd), "env": dict(env) if env else None, "user": user}


async def _answer(link: Link, reply: Reply) -> Message:
    try:
        return await asyncio.wrap_future(reply)
    except asyncio.CancelledError:
        link.ask({"cancel": reply.id})
        raise


class Recorder:
    """One `enqueue -live`: any number of sessions in one room, and the bundle that records them.

    It starts at once. `sweep` names a sweep file whose task each session starts with. The other options are the command's flags.
    Recorders with the same `share`, in any processes, use the room and the bundle of the first. Making one waits for that room.
    """

    def __init__(
        self,
        bundle: StrPath | None = None,
        *,
        rooms: StrPath | None = None,
        room: str | None = None,
        min_isolation: Tier | None = None,
        key: StrPath | None = None,
        budget: float | None = None,
        attempts: StrPath | None = None,
        sweep: StrPath | None = None,
        share: StrPath | None = None,
    ) -> None:
        self.bundle = bundle_location(bundle)
        flags = enqueue_flags({"rooms": rooms, "room": room, "key": key, "budget": budget})
        flags += [f"-min-isolation={min_isolation}"] if min_isolation else []
        flags += [f"-attempts={location(attempts)}"] if attempts else []
        args = [f"-bundle={self.bundle}", *flags, *([location(sweep)] if sweep else [])]
        self._link = shared(location(share), args) if share else Link(args)
        if isinstance(self._link, Guest):
            self.bundle = self._link.bundle
        self.pid = self._link.pid
        self._about = self._link.ask({"about": True})

    async def room(self) -> Room:
        """Waits until the room is open, and describes it. It raises UsageError if the room is unusable, or below the floor."""
        room = (await asyncio.wrap_future(self._about))["room"]
        engines = room["engines"]
        return Room(room["name"], room["provider"], room["isolation"], "system" in engines, room.get("network", False), "processes" in engines)

    async def open(
        self,
        *,
        label: str | None = None,
        image: str | None = None,
        dockerfile: StrPath | None = None,
        context: StrPath | None = None,
        exclude: Sequence[StrPath] = (),
        workdir: str | None = None,
        env: Mapping[str, str] | None = None,
        memory: int | str | None = None,
        cpus: float | None = None,
        network: bool = False,
        time: Time | None = None,
    ) -> Session:
        """Starts a fresh sandbox. `memory` is in bytes or such as "2GiB", and `time` is its lifetime.

        An image's context leaves out this recorder's bundle, and the paths in `exclude`.
        """
        paths: Message = {name: location(path) for name, path in (("dockerfile", dockerfile), ("context", context)) if path}
        if dockerfile:
            paths["exclude"] = [self.bundle, *map(location, exclude)]
        wanted = {"label": label, "image": image, "workdir": workdir, "env": env and dict(env), "memory": memory, "cpus": cpus, "time": _time(time)}
        reply = self._link.ask({"open": {key: value for key, value in {**wanted, **paths, "network": network}.items() if value}})
        try:
            return Session(self._link, await _answer(self._link, reply))
        except asyncio.CancelledError:
            reply.add_done_callback(self._close_unwanted)
            raise

    def _close_unwanted(self, reply: Future[Message]) -> None:
        if not reply.exception():
            self._link.ask({"session": reply.result()["session"], "close": True})

    async def close(self) -> None:
        """Ends every session, and seals the bundle. Of recorders that share one, the last to close seals it."""
        await asyncio.wrap_future(self._link.finish())

    def close_now(self) -> None:
        """`close` for a caller with no event loop. It blocks."""
        self._link.finish().result()

    async def __aenter__(self) -> Recorder:
        try:
            await self.room()
        except BaseException:
            self._link.finish()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Session:
    """One sandbox, whose files and processes last until it is closed. Its calls may overlap.

    A path is absolute, or starts in the work folder. Trouble with one raises the OSError that `open` would.
    """

    def __init__(self, link: Link, opened: Message) -> None:
        self._link, self._names = link, itertools.count(1)
        self._closed: Reply | None = None
        self.number: int = opened["session"]
        """Its number in the bundle, as `report -show` takes it."""
        self.attempt = Path(opened["attempt"])
        """The file that holds its calls, to be graded again."""

    async def _ask(self, **request: Any) -> Message:
        return await _answer(self._link, self._link.ask({"session": self.number, **request}))

    async def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes | None = None,
        user: str | None = None,
        timeout: Time | None = None,
    ) -> Result:
        """Runs a list of words, or a string with sh, to its end. Cancelling the call kills the command."""
        argv, how = _command(command, cwd, env, user)
        return _result(await self._ask(exec=argv, **how, stdin=_bytes(stdin) if stdin else None, timeout=_time(timeout)))

    async def start(
        self,
        command: str | Sequence[str],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        timeout: Time | None = None,
    ) -> Process:
        """Starts a command, and returns while it runs."""
        argv, how = _command(command, cwd, env, user)
        process = Process(self, str(next(self._names)), {"start": argv, **how, "timeout": _time(timeout)})
        await process._until_started()
        return process

    async def write(self, path: StrPath, content: str | bytes, *, user: str | None = None) -> None:
        """Writes a file, and makes the folders above it."""
        await self._ask(write=os.fspath(path), content=_bytes(content), user=user)

    async def read(self, path: StrPath, *, max_bytes: int | None = None, user: str | None = None) -> bytes:
        """Returns a file, or its first `max_bytes`."""
        content = decode((await self._ask(read=os.fspath(path), max_bytes=None if max_bytes is None else max(max_bytes, 1), user=user))["content"])
        return content[:max_bytes]

    async def label(self, name: str) -> None:
        """Names the session in the bundle."""
        await self._ask(label=name)

    def _close(self) -> Reply:
        self._closed = self._closed or self._link.ask({"session": self.number, "close": True})
        return self._closed

    async def close(self) -> dict[str, bytes]:
        """Destroys the sandbox, and waits until its record is stored. It returns the output files of the sweep's task, if there is one."""
        return {path: decode(content) for path, content in (await asyncio.wrap_future(self._close()))["outputs"].items()}

    def close_now(self) -> None:
        """`close` for a caller with no event loop. It blocks."""
        self._close().result()

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Stream(AsyncIterator[bytes]):
    """A process's output as it comes. If the sandbox is lost, it ends with that error."""

    def __init__(self) -> None:
        self.chunks: asyncio.Queue[bytes | BaseException] = asyncio.Queue()

    async def __anext__(self) -> bytes:
        chunk = await self.chunks.get()
        if isinstance(chunk, BaseException):
            self.chunks.put_nowait(chunk)
            raise chunk
        return chunk


class Process:
    """A command that is running. It belongs to the event loop that started it."""

    def __init__(self, session: Session, name: str, request: Message) -> None:
        self._session, self._name, self._loop = session, name, asyncio.get_running_loop()
        self._streams = {"stdout": _Stream(), "stderr": _Stream()}
        self._started, self._writing = asyncio.Event(), asyncio.Lock()
        self._was_started = False
        self.stdout: AsyncIterator[bytes] = self._streams["stdout"]
        self.stderr: AsyncIterator[bytes] = self._streams["stderr"]
        self._reply = session._link.ask({"session": session.number, "process": name, **request}, self._from_thread)
        self._reply.add_done_callback(lambda _: self._from_thread(None))

    def _from_thread(self, event: Message | None) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody is listening
            self._loop.call_soon_threadsafe(self._hear, event)

    def _hear(self, event: Message | None) -> None:
        if event is None or "started" in event:
            self._was_started |= event is not None
            self._started.set()
        for name, stream in self._streams.items():
            if event is None:
                stream.chunks.put_nowait(self._reply.exception() or StopAsyncIteration())
            elif name in event:
                stream.chunks.put_nowait(decode(event[name]))

    async def _until_started(self) -> None:
        try:
            await self._started.wait()
        except asyncio.CancelledError:
            self._session._link.ask({"cancel": self._reply.id})
            raise
        if not self._was_started:
            self._reply.result()

    async def write(self, data: str | bytes) -> None:
        """Sends input. It raises BrokenPipeError if the process takes no more."""
        async with self._writing:
            await self._session._ask(process=self._name, stdin=_bytes(data))

    async def end_input(self) -> None:
        async with self._writing:
            await self._do("end_input")

    async def terminate(self) -> None:
        await self._do("terminate")

    async def kill(self) -> None:
        await self._do("kill")

    async def _do(self, action: str) -> None:
        if not self._reply.done():
            with suppress(BrokenPipeError):  # it has just ended
                await self._session._ask(process=self._name, do=action)

    def poll(self) -> Result | None:
        """Returns how it ended, or None while it runs."""
        return _result(self._reply.result()) if self._reply.done() else None

    async def wait(self) -> Result:
        """Returns how it ended. Its output is not in the result, but in `stdout` and `stderr`."""
        return _result(await asyncio.wrap_future(self._reply))
