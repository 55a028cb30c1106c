"""The base of harnesses whose model loop stays on the evaluator."""

from __future__ import annotations

from typing import Any

from verifiers.v1.clients import ModelContext
from verifiers.v1.configs.client import resolve_api_key
from verifiers.v1.errors import HarnessError
from verifiers.v1.harness import ConfigT, Harness, HarnessSession
from verifiers.v1.runtimes import Runtime
from verifiers.v1.trace import Trace

from ._sandbox import Sandbox


class OutsideHarness(Harness[ConfigT]):
    """A subclass's `launch` calls the endpoint itself, and gives the runtime only its tools' calls."""

    NEEDS_CONTAINER = False

    def __init__(self, config: ConfigT) -> None:
        if config.forward_env:
            raise ValueError(f"forward_env would put {', '.join(config.forward_env)} in the sandbox and the bundle; put what is no secret in env")
        super().__init__(config)

    async def setup(self, runtime: Runtime) -> None:
        sandbox = self._sandbox(runtime)
        sandbox.secrets.check_variables(self.config.env)
        sandbox.harnesses_outside += 1

    async def session(
        self, ctx: ModelContext, trace: Trace[Any, Any, Any], runtime: Runtime, endpoint: str, secret: str, *args: Any, **kw: Any
    ) -> HarnessSession:
        sandbox = self._sandbox(runtime)
        sandbox.secrets.add(secret, "the rollout's key to verifiers' endpoint")
        sandbox.secrets.add(resolve_api_key(ctx.client), "the model's key")
        await sandbox.label(f"rollout {trace.id}")
        return await super().session(ctx, trace, runtime, endpoint, secret, *args, **kw)

    async def cleanup(self, trace: Trace[Any, Any, Any], runtime: Runtime) -> None:
        if isinstance(runtime.backend, Sandbox):
            runtime.backend.finished.append(trace)

    def _sandbox(self, runtime: Runtime) -> Sandbox:
        if not isinstance(runtime.backend, Sandbox):
            raise HarnessError(f'{self.config.id} needs runtime = {{ type = "custom", import_path = "fanseal.verifiers.Sandbox" }}')
        return runtime.backend
