"""The stock `bash` and `edit` tools, done in the sandbox. Their answers are the stock ones, to the letter."""

from __future__ import annotations

import asyncio
import errno
import io
import os
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath
from typing import Any

from mcp.types import CallToolResult, TextContent
from verifiers.v1.errors import SandboxError
from verifiers.v1.runtimes import Runtime

from ..live import CallError

_BASH_SECONDS = 3600


class Tools:
    """To the stock loop, this is a connection to one more tool server."""

    def __init__(self, runtime: Runtime, env: dict[str, str]) -> None:
        self._runtime, self._env = runtime, env

    async def run(self, operation: Callable[[Tools], Awaitable[CallToolResult]]) -> CallToolResult:
        return await operation(self)

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        if name == "bash":
            text = await self._bash(arguments.get("command", ""))
        else:
            text = await self._edit(arguments.get("path"), arguments.get("old_str"), arguments.get("new_str"))
        return CallToolResult(content=[TextContent(type="text", text=text)])

    async def _bash(self, command: object) -> str:
        if not isinstance(command, str):
            return f"error: expected str, bytes or os.PathLike object, not {type(command).__name__}"
        if "\0" in command:
            return "error: embedded null byte"
        argv = ["bash", "-c", command]
        try:
            async with asyncio.timeout(_BASH_SECONDS):
                result = await self._runtime.run(argv, self._env)
        except TimeoutError:
            return f"error: {subprocess.TimeoutExpired(argv, _BASH_SECONDS)}"
        except SandboxError as error:
            return f"error: {_mistake(error)}"
        return _newlines(result.stdout) + _newlines(result.stderr)

    async def _edit(self, path: object, old: object, new: object) -> str:
        if not path or not isinstance(path, str):
            return "error: 'path' is required"
        if not (isinstance(old, str) and isinstance(new, str)):
            return "error: 'old_str' and 'new_str' must be strings"
        if old == "":
            return "error: 'old_str' must be a non-empty string"
        place = str(PurePosixPath(self._runtime.config.workdir, path))
        try:
            text = _newlines((await self._runtime.read(place)).decode())
        except (SandboxError, UnicodeError) as error:
            mistake = _mistake(error, place)
            if "\0" in path or isinstance(mistake, OSError) and mistake.errno in (errno.ENOENT, errno.ENOTDIR):
                return f"error: {path} not found"
            return f"error: could not read {path}: {mistake}"
        if (found := text.count(old)) != 1:
            return f"error: old_str must appear exactly once in {path} (found {found})"
        try:
            await self._runtime.write(place, text.replace(old, new).encode())
        except (SandboxError, UnicodeError) as error:
            return f"error: could not write {path}: {_mistake(error, place)}"
        return f"Edited {path}"


def _newlines(text: str) -> str:
    return io.StringIO(text, newline=None).read()


def _mistake(error: Exception, path: str | None = None) -> Exception:
    """Returns what the model did wrong. Anything else, such as a lost sandbox, is raised and ends the rollout."""
    cause = error.__cause__ if isinstance(error, SandboxError) else error
    if isinstance(cause, OSError) and cause.errno:
        return OSError(cause.errno, os.strerror(cause.errno), path)
    if isinstance(cause, (CallError, UnicodeError)):
        return cause
    raise error
