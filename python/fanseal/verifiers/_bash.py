"""verifiers' own bash agent, with its loop on the evaluator and its tools in the sandbox."""

from __future__ import annotations

import functools
import ssl
from argparse import Namespace
from contextlib import AsyncExitStack
from types import ModuleType
from typing import Any, Literal

import httpx
from openai import AsyncOpenAI, DefaultAsyncHttpxClient
from verifiers.v1.clients import ModelContext
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.errors import MODEL_TRANSPORT_ERROR_EXIT_CODE
from verifiers.v1.harnesses.bash.harness import BASH_SYSTEM_PROMPT, EDIT_SYSTEM_PROMPT, BashHarnessConfig
from verifiers.v1.harnesses.utils.launch import CHAT_PROGRAM_SOURCE
from verifiers.v1.runtimes import ProgramResult, Runtime
from verifiers.v1.task import TaskData
from verifiers.v1.trace import Trace

from ._outside import OutsideHarness
from ._tools import Tools

# No tool server can have this name.
_SANDBOX = object()


class BashConfig(BashHarnessConfig):
    id: str = "fanseal-bash"
    search: Literal[False] = False
    """From the evaluator, a search would pass by the task's network policy."""


@functools.cache
def _stock() -> Any:
    """The program that verifiers would run in the sandbox. Its modules work only when joined like this."""
    program = ModuleType("fanseal.verifiers.stock")
    exec(compile(CHAT_PROGRAM_SOURCE, "<verifiers' chat program>", "exec", dont_inherit=True), vars(program))
    return program


@functools.cache
def _tls() -> ssl.SSLContext:
    """A client would load the certificates again for each rollout, and hold up all the others."""
    return httpx.create_ssl_context()


class BashHarness(OutsideHarness[BashConfig]):
    APPENDS_SYSTEM_PROMPT = True
    SUPPORTS_MCP = True
    SUPPORTS_RESUME = True
    SUPPORTS_TOOL_INTERCEPTION = True

    async def launch(
        self,
        ctx: ModelContext,
        trace: Trace[Any, Any, Any],
        runtime: Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: TaskData,
        tool_interception_url: str | None = None,
    ) -> ProgramResult:
        stock, compaction, messages = _stock(), self.config.compaction, self._opening(data)
        own = {"bash": stock.BASH_TOOL, "edit": stock.EDIT_TOOL} if self.config.edit else {"bash": stock.BASH_TOOL}
        wanted = {name: {"url": url, "timeout": self.config.tool_timeout} for name, url in mcp_urls.items()}
        async with AsyncExitStack() as stack:
            http = await stack.enter_async_context(DefaultAsyncHttpxClient(verify=_tls(), timeout=None))
            client = AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=httpx.Timeout(600, connect=5), http_client=http)
            served, dispatch, servers = await stock.connect_mcp({"mcpServers": wanted}, stack, set(own))
            servers[_SANDBOX] = Tools(runtime, self.config.env)
            dispatch.update({name: (_SANDBOX, name) for name in own})

            threshold = compaction and (compaction.summarize_at_tokens or await stock.discover_threshold(client, ctx.model))
            compactor = stock.Compactor(client, ctx.model, [*own.values(), *served], compaction is not None, threshold)
            compactor.note_good(messages)
            # The loop's own tools are off: they would run on the evaluator.
            options = Namespace(bash=False, edit=False, search=False, api_key=secret, tool_interception_url=tool_interception_url)
            try:
                await stock.run_chat_loop(options, compactor, messages, dispatch, servers, http)
            except SystemExit as error:
                return ProgramResult(MODEL_TRANSPORT_ERROR_EXIT_CODE, "", str(error.__cause__))
        return ProgramResult(0, "", "")

    def _opening(self, data: TaskData) -> list[dict[str, Any]]:
        """The conversation so far, under the system prompt, which a resumed one may have already."""
        ours = f"{BASH_SYSTEM_PROMPT} {EDIT_SYSTEM_PROMPT}" if self.config.edit else BASH_SYSTEM_PROMPT
        tasks, prompt = self.resolve_prompt(data)
        system = {"role": "system", "content": f"{ours}\n\n{tasks}" if tasks else ours}
        if isinstance(prompt, str):
            return [system, {"role": "user", "content": prompt}] if prompt else [system]
        messages = [message_to_wire(message) for message in prompt or []]
        return messages if tasks is None and system in messages else [system, *messages]
