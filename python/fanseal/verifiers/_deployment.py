"""Takes back a score that rests on a lost sandbox or a lost record.

A task may catch SandboxError and score 0, and verifiers only logs an error in teardown, where the record is stored.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from verifiers.v1.errors import SandboxError
from verifiers.v1.runtimes import Runtime, RuntimeConfig
from verifiers.v1.runtimes.deployment import Deployment
from verifiers.v1.trace import Trace

from ._sandbox import Sandbox


class Checked(Deployment):
    def __init__(self, sandbox: Sandbox, **kwargs: Any) -> None:
        super().__init__(sandbox, **kwargs)
        self._sandbox = sandbox
        # With retries, the last one's score counts.
        self._grader: Sandbox | None = None

    @asynccontextmanager
    async def verifier(self, config: RuntimeConfig, env: dict[str, str]) -> AsyncIterator[Runtime]:
        async with super().verifier(config, env) as runtime:
            if isinstance(runtime.backend, Sandbox):
                self._grader = runtime.backend
                self._grader.secrets = self._sandbox.secrets
                await self._grader.label(f"grader of {self._sandbox.title}")
            yield runtime

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            while self._sandbox.finished:
                trace = self._sandbox.finished.pop()
                if self._grader:
                    trace.info["fanseal_grader"] = self._grader.info.model_dump(include={"bundle", "session"})
                if loss := self._sandbox.loss or (self._grader and self._grader.loss):
                    _void(trace, loss)


def _void(trace: Trace[Any, Any, Any], loss: SandboxError) -> None:
    trace.rewards.clear()
    if not (trace.last_error and trace.last_error.type == SandboxError.__name__) or trace.ok:
        trace.record_error(loss)
    trace.stop("sandbox_error", override=True)
