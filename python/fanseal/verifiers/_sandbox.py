"""The runtime: one live session for each of verifiers' backends."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from verifiers.v1.configs.runtime import NetworkPolicyConfig
from verifiers.v1.errors import HarnessError, SandboxError
from verifiers.v1.harnesses.utils.launch import CHAT_PROGRAM_SOURCE
from verifiers.v1.runtimes import CustomRuntimeInfo, ProgramResult, Runtime, RuntimeBackend, RuntimeProcess
from verifiers.v1.runtimes.deployment import Deployment
from verifiers.v1.trace import Trace

from .._errors import Error
from ..live import LostError, Process, Room, Session
from ._config import ContainerConfig, SandboxConfig
from ._recorders import recorder_for, say_once
from ._secrets import COLOCATED, Secrets

_STOCK_PROGRAM = CHAT_PROGRAM_SOURCE.encode()
_INSIDE = (
    "this harness runs its model loop in the sandbox, which would need a network, and its key would be in the bundle; "
    'set harness = { id = "fanseal-bash" }, or derive yours from fanseal.verifiers.OutsideHarness'
)


class Sandbox(RuntimeBackend):
    """A sandbox with its room's own system and one user."""

    config_class: ClassVar[type[SandboxConfig]] = SandboxConfig
    # The harness is on the evaluator, so verifiers must open no tunnel for it.
    is_local = True

    def __init__(self, config: SandboxConfig, name: str | None = None) -> None:
        super().__init__(name)
        self.config = config
        self.info = CustomRuntimeInfo(**config.model_dump(include={"import_path", "workdir", "image", "cpu", "memory", "allow"}))
        self.secrets = Secrets()
        self.loss: SandboxError | None = None
        """Set once the sandbox or its record is lost."""
        self.harnesses_outside = 0
        """Counts those that are set up and have yet to start, since rollouts may share a sandbox."""
        self.finished: list[Trace[Any, Any, Any]] = []
        """Rollouts that are done with the sandbox, and whose scores have yet to be checked against `loss`."""
        self.title = f"rollout {name}" if name else self.name
        self._session: Session | None = None

    @contextmanager
    def errors(self, doing: str) -> Iterator[None]:
        """Gives our errors verifiers' type, with the original as the cause."""
        try:
            yield
        except (Error, OSError) as error:
            failure = SandboxError(f"{doing}: {error}")
            if isinstance(error, LostError):
                self.loss = self.loss or failure
            raise failure from error

    @property
    def session(self) -> Session:
        if self.loss:
            raise SandboxError(str(self.loss))
        if self._session is None or self.stopped:
            raise SandboxError(f"the sandbox {self.name} is not running")
        return self._session

    async def start(self) -> None:
        try:
            await self._open()
        except SandboxError as error:
            say_once(str(error))
            raise

    async def _open(self) -> None:
        config = self.config
        if config.network_restricted and config.allow:
            raise SandboxError(f"a sandbox has its room's network or none, not allow = {config.allow} with block = {config.block}; set allow = []")
        self.secrets.check_variables(self.env)
        with self.errors("starting a sandbox"):
            recorder = await recorder_for(config)
            room = await recorder.room()
            self._check(room)
            self._session = session = await recorder.open(
                label=self.title, image=config.image if isinstance(config, ContainerConfig) else None, workdir=config.workdir,
                memory=int(config.memory * 2**30) if config.memory else None, cpus=config.cpu, network=not config.network_restricted,
            )
        # A trace is written by verifiers' own class, which keeps extra keys but not a subclass's fields.
        names = {"id": f"session {session.number}", "bundle": recorder.bundle, "session": session.number, "attempt": str(session.attempt)}
        self.info = self.info.model_copy(update={**names, "room": room.name, "isolation": room.isolation})

    def _check(self, room: Room) -> None:
        if self.SUPPORTS_TASK_IMAGES and not room.images:
            raise SandboxError(f"the room {room.name} has no images or users; name a docker room in rooms, or use fanseal.verifiers.Sandbox")
        if not self.config.network_restricted and not room.network:
            raise SandboxError(f"the room {room.name} has no network; set allow = [], or name a room that allows one")

    async def label(self, name: str) -> None:
        if name != self.title:
            with self.errors("naming the session"):
                await self.session.label(name)
            self.title = name

    def deploy(self, **kwargs: Any) -> Deployment:
        from ._deployment import Checked  # it needs this class

        return Checked(self, **kwargs)

    async def prepare_execution(self, routes: list[str] | None, network: NetworkPolicyConfig | None = None) -> None:
        """The network never changes. A rollout names its endpoint here, before any harness is given the key."""
        if routes:
            if not self.harnesses_outside:
                raise HarnessError(_INSIDE)
            self.harnesses_outside -= 1
        if network and network.allow:
            raise SandboxError("a sandbox that started with no network cannot be given one")

    def _variables(self, runtime: Runtime, argv: list[str], env: dict[str, str]) -> dict[str, str]:
        variables = runtime.process_env(env)
        self.secrets.check("a command", *argv)
        self.secrets.check_variables(variables)
        return variables

    async def run(self, runtime: Runtime, argv: list[str], env: dict[str, str]) -> ProgramResult:
        with self.errors("running a command"):
            result = await self.session.run(argv, env=self._variables(runtime, argv, env), user=runtime.user)
        return ProgramResult(result.exit_code, result.stdout.decode(errors="replace"), result.stderr.decode(errors="replace"))

    async def exec(self, runtime: Runtime, argv: list[str], env: dict[str, str]) -> RuntimeProcess:
        with self.errors("starting a command"):
            return _Process(self, await self.session.start(argv, env=self._variables(runtime, argv, env), user=runtime.user))

    async def read(self, runtime: Runtime, path: str, max_bytes: int | None = None) -> bytes:
        self.secrets.check("a path", path)
        with self.errors(f"read {path!r}"):
            return await self.session.read(path, max_bytes=max_bytes, user=runtime.user)

    async def write(self, runtime: Runtime, path: str, data: bytes) -> None:
        # These are refused later in any case, but would first fail to install themselves, and not say why.
        if data == _STOCK_PROGRAM:
            raise HarnessError(_INSIDE)
        if "/.vf-src/" in str(path):
            raise SandboxError(COLOCATED)
        self.secrets.check("a file", path, data)
        with self.errors(f"write {path!r}"):
            await self.session.write(path, data, user=runtime.user)

    async def teardown(self) -> None:
        if self._session:
            with self.errors("closing the sandbox"):
                await self._session.close()

    def cleanup(self) -> None:
        if self._session:
            with suppress(SandboxError), self.errors("closing the sandbox"):
                self._session.close_now()


class Container(Sandbox):
    """A sandbox with its task's image and users. verifiers asks a class what it supports, before any room is known."""

    config_class = ContainerConfig
    SUPPORTS_TASK_IMAGES = True
    SUPPORTS_USER_SWITCHING = True


class _Process(RuntimeProcess):
    def __init__(self, sandbox: Sandbox, process: Process) -> None:
        self._sandbox, self._process = sandbox, process
        self.stdout, self.stderr = self._follow(process.stdout), self._follow(process.stderr)

    async def _follow(self, stream: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        with self._sandbox.errors("reading a process's output"):
            async for chunk in stream:
                yield chunk

    async def write(self, data: bytes) -> None:
        self._sandbox.secrets.check("a process's input", data)
        with self._sandbox.errors("writing to a process"):
            await self._process.write(data)

    async def wait(self) -> int:
        with self._sandbox.errors("waiting for a process"):
            return (await self._process.wait()).exit_code

    async def poll(self) -> int | None:
        with self._sandbox.errors("waiting for a process"):
            result = self._process.poll()
        return result.exit_code if result else None

    async def terminate(self) -> None:
        with self._sandbox.errors("stopping a process"):
            await self._process.terminate()

    async def kill(self) -> None:
        with self._sandbox.errors("stopping a process"):
            await self._process.kill()
