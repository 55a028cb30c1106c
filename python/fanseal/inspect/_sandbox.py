"""The sandbox provider: one session for each of a sample's services."""

from __future__ import annotations

import asyncio
import errno
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Literal, overload

from inspect_ai.log._samples import sample_active
from inspect_ai.solver._task_state import sample_state
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
    store,
)
from inspect_ai.util import concurrency as limited
from inspect_ai.util._sandbox.compose import COMPOSE_FILES, DOCKERFILE
from inspect_ai.util._subprocess import max_subprocesses_context_var

from ..live import CallError, LostError, Session, UnsupportedError
from ..live._link import MOST_BYTES
from . import _evaluation
from ._compose import Service, read_services

Config = SandboxEnvironmentConfigType | None

_LONGEST_TIMEOUT = 24 * 60 * 60


@sandboxenv(name="fanseal")
class FansealSandbox(SandboxEnvironment):
    """`sandbox().as_type(FansealSandbox).session` is the sample's `fanseal.live.Session`."""

    def __init__(self, session: Session, user: str | None = None) -> None:
        super().__init__()
        self.session = session
        self._user = user
        self._lost: LostError | None = None

    @classmethod
    def config_files(cls) -> list[str]:
        return [*COMPOSE_FILES, DOCKERFILE]

    def default_polling_interval(self) -> float:
        return 0.5

    @classmethod
    async def task_init_environment(cls, config: Config, metadata: dict[str, str]) -> dict[str, str]:
        # Inspect asks this of every sample before any runs, and task_init is not told their metadata.
        await _checked_services(config, metadata)
        return {}

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        if not _evaluation.under_way():
            _evaluation.seal()

    @classmethod
    async def sample_init(cls, task_name: str, config: Config, metadata: dict[str, str]) -> dict[str, SandboxEnvironment]:
        services = await _checked_services(config, metadata)
        recorder = _evaluation.recorder()
        sandboxes: dict[str, FansealSandbox] = {}
        try:
            for name, service in services.items():
                session = await recorder.open(
                    label=_label(task_name, name if len(services) > 1 else None),
                    image=service.image, dockerfile=service.dockerfile, context=service.context, workdir=service.workdir,
                    # An image must hold neither other samples' calls nor the keys that Inspect reads from .env.
                    exclude=[*_evaluation.record_folders(), *([service.context / ".env"] if service.context else [])],
                    env=service.env, memory=service.memory, cpus=service.cpus, network=service.network,
                )
                sandboxes[name] = cls(session, service.user)
        except BaseException:
            await asyncio.shield(_close(list(sandboxes.values())))
            raise
        sessions = {name: {"session": box.session.number, "attempt": str(box.session.attempt)} for name, box in sandboxes.items()}
        store().set("fanseal", {"bundle": recorder.bundle, **next(iter(sessions.values())), **({"services": sessions} if len(sessions) > 1 else {})})
        return dict(sandboxes)

    @classmethod
    async def sample_cleanup(cls, task_name: str, config: Config, environments: dict[str, SandboxEnvironment], interrupted: bool) -> None:
        lost = await _close([environment.as_type(cls) for environment in environments.values()])
        if not lost:
            return
        # A tool or a scorer may have caught the error and gone on, and Inspect counts the scores even of a sample that errors.
        state = sample_state()
        for score in (state and state.scores or {}).values():
            score.value = math.nan
            score.explanation = f"Not scored: {lost}"
        if not interrupted:
            raise lost

    @contextmanager
    def _translated(self, file: str | None = None) -> Iterator[None]:
        """Raises Inspect's errors for ours. LostError stays: for SandboxUnavailableError, a sample would go on and be scored."""
        try:
            yield
        except LostError as error:
            self._lost = self._lost or error
            raise
        except UnsupportedError as error:
            raise SandboxUserUnsupportedError(str(error)) from None
        except OSError as error:
            usual = OSError(error.errno, os.strerror(error.errno or errno.EIO), file)
            if isinstance(usual, PermissionError):
                usual.add_note("Outside a docker room, fanseal lets a sample write only in its work folder and the temporary ones.")
            raise usual from None
        except CallError as error:
            if error.code == "no_user":
                raise SandboxUserUnsupportedError(str(error)) from None
            if error.code == "refused":  # such as once the agent has used up the sandbox's disk
                raise SandboxUnavailableError(str(error)) from None
            raise

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        _refuse_zero_bytes(*cmd, cwd or "", *(env or {}).values())
        async with limited("subprocesses", max_subprocesses_context_var.get(), resizable=True) if concurrency else nullcontext():
            try:
                with self._translated(cwd):
                    limit = timeout and min(timeout, _LONGEST_TIMEOUT)
                    result = await self.session.run(cmd, stdin=input, cwd=cwd or None, env=env, user=user or self._user, timeout=limit)
            except NotADirectoryError:
                # Inspect tells the model of this one, where the other would end the sample.
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), cwd) from None
        stdout, stderr = _tail(result.stdout), _tail(result.stderr)
        if result.ending == "timeout":
            raise SandboxTimeoutError(f"Command timed out after {timeout} seconds", stdout + stderr or None, reason="command")
        if result.ending == "output_limit":
            raise OutputLimitExceededError("16 MiB", stdout + stderr)
        if result.exit_code == 126 and result.stderr.endswith(f"{cmd[0]}: Permission denied\n".encode()):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(success=result.ending == "ok", returncode=result.exit_code, stdout=stdout, stderr=stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _refuse_zero_bytes(file)
        with self._translated(file):
            await self.session.write(file, contents, user=user or self._user)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        _refuse_zero_bytes(file)
        limit, shown = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE, SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR
        if limit >= MOST_BYTES:
            limit, shown = MOST_BYTES - 1, f"{MOST_BYTES >> 20} MiB"
        with self._translated(file):
            content = await self.session.read(file, max_bytes=limit + 1, user=user or self._user)
        if len(content) > limit:
            raise OutputLimitExceededError(shown, None)
        return content.decode() if text else content


async def _checked_services(config: Config, metadata: dict[str, str]) -> dict[str, Service]:
    services = read_services(config, metadata)
    room = await _evaluation.recorder().room()
    for service in services.values():
        service.check(room)
    return services


async def _close(sandboxes: list[FansealSandbox]) -> BaseException | None:
    """Returns what lost any of them, or its record."""
    outcomes = await asyncio.gather(*(box.session.close() for box in sandboxes), return_exceptions=True)
    return next((error for error in [*(box._lost for box in sandboxes), *outcomes] if isinstance(error, BaseException)), None)


def _label(task: str, service: str | None) -> str:
    """A label is one line of at most 200 bytes."""

    def short(value: object, most: int) -> str:
        text = "".join(letter if letter.isprintable() else " " for letter in str(value)).encode()
        return text.decode() if len(text) <= most else text[: most - 3].decode(errors="ignore") + "..."

    parts = [short(task, 40)]
    if active := sample_active():
        parts += [f"sample {short(active.sample.id, 45)}", f"epoch {active.epoch}", short(active.model, 30), active.sample_uuid]
    return short(", ".join([*parts, *([f"service {service}"] if service else [])]), 200)


def _refuse_zero_bytes(*words: str) -> None:
    # Inspect tells the model of this very error, and goes on.
    if any("\0" in word for word in words):
        raise ValueError("embedded null byte")


def _tail(output: bytes) -> str:
    """Of a long output, Inspect's own sandboxes keep the end."""
    return output[-SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE :].decode(errors="replace")
