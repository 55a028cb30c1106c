"""Reads a task's Dockerfile or Compose file as the sessions that a sample needs. What it cannot honour, it refuses."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import yaml
from dotenv import dotenv_values
from inspect_ai.util import ComposeConfig, SandboxEnvironmentConfigType, is_dockerfile

from .._errors import UsageError
from ..live import Room, UnsupportedError
from ..live._session import Tier
from ._variables import Variables

_LARGEST_FILE = 1 << 20
_TIERS = get_args(Tier)
_USE_DOCKER = 'set FANSEAL_ROOMS to a file such as "rooms: [{name: docker, provider: docker}]"'
_IDLE = re.compile(r"((/bin/)?(ba)?sh -c )?['\"]?((/usr)?/bin/)?(tail -f /dev/null|sleep inf(inity)?)['\"]?")
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", re.ASCII | re.IGNORECASE)
# A session has its own init, stays up by itself, and is destroyed at once.
_NEEDLESS = ("init", "tty", "stdin_open", "stop_grace_period")


@dataclass
class Service:
    """One sandbox of a sample. `place` names it in errors."""

    place: str
    image: str | None = None
    dockerfile: Path | None = None
    context: Path | None = None
    workdir: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    memory: int | None = None
    cpus: float | None = None
    network: bool = False
    floor: str = _TIERS[0]

    def check(self, room: Room) -> None:
        """Raises UnsupportedError unless the room can give all of it."""
        needs = {"a Dockerfile": self.dockerfile, "image": self.image, "user": self.user, "cpus": self.cpus}
        if _TIERS.index(room.isolation) < _TIERS.index(self.floor):
            lack = f"is tier {room.isolation}, below the task's min_isolation, {self.floor}; set FANSEAL_ROOMS to a file with a stronger room"
        elif not room.images and any(needs.values()):
            lack = f"cannot honour {' or '.join(name for name, value in needs.items() if value)}; {_USE_DOCKER}"
        elif not (room.system or self.image or self.dockerfile):
            lack = "has no image, and neither has the task; add image to the room, or give the task a Dockerfile"
        elif self.network and not room.network:
            lack = "has no network, and Compose gives one by default; add network_mode: none, or use a docker room with network: all"
        else:
            return
        raise UnsupportedError(f"{self.place}: the {room.provider} room {room.name} {lack}")


def read_services(config: SandboxEnvironmentConfigType | None, metadata: Mapping[str, object]) -> dict[str, Service]:
    """Returns the services by name, the default first."""
    if config is None:
        return {"default": Service("the task")}
    if isinstance(config, ComposeConfig):
        return _Reader("ComposeConfig", Path.cwd(), metadata).read(config.model_dump(by_alias=True, exclude_none=True))
    if not isinstance(config, str):
        raise UsageError(f"the fanseal sandbox takes a Dockerfile, a Compose file or a ComposeConfig, not a {type(config).__name__}")
    path = Path(config).absolute()
    if not path.is_file():
        raise UsageError(f"{config}: no such file; name a Dockerfile or a Compose file, from the task's folder")
    if is_dockerfile(config):
        return {"default": Service(config, dockerfile=path, context=path.parent)}
    if path.stat().st_size > _LARGEST_FILE:
        raise UsageError(f"{config} is larger than the limit of {_LARGEST_FILE >> 20} MiB")
    try:
        document = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{config} is not YAML that can be read: {error}") from None
    if isinstance(document, dict) and "rooms" in document:
        # A sample's own Dockerfile would replace it, and it would hide the task's.
        raise UsageError(f'{config} is a rooms file, which serves a whole evaluation; write sandbox="fanseal", and set FANSEAL_ROOMS={config}')
    return _Reader(config, path.parent, metadata).read(document)


class _Reader:
    def __init__(self, name: str, folder: Path, metadata: Mapping[str, object]) -> None:
        self._name, self._folder = name, folder
        passed = os.environ.get("FANSEAL_PASS_ENV", "").replace(",", " ").split()
        self._variables = Variables(metadata, {**dotenv_values(folder / ".env"), **os.environ}, passed)
        self._keys: list[str] = []
        self._problems: list[str] = []

    def read(self, document: object) -> dict[str, Service]:
        found: dict[str, Any] = {}
        with self._at("x-fanseal"):
            if isinstance(document, dict):
                own = _map(document.get("x-fanseal", {}))
                if set(own) - {"min_isolation"}:
                    raise ValueError("its only key is min_isolation")
                self._fields(own, {"min_isolation": lambda value: found.update(floor=self._one_of(value, *_TIERS))})
        services: dict[str, Service] = {}
        with self._at():
            self._fields(document, {"services": lambda value: services.update(self._services(value, found))}, needless=("version", "name"))
            if not services and not self._problems:
                raise ValueError("a Compose file needs services")
        if self._problems:
            raise UsageError("\n".join(self._problems[:20]))
        return services

    def _place(self) -> str:
        return ": ".join(filter(None, [self._name, ".".join(key if key.isprintable() else repr(key) for key in self._keys)]))

    @contextmanager
    def _at(self, *keys: str) -> Iterator[None]:
        """Notes a ValueError with its place, so that one error names every key."""
        self._keys += keys
        try:
            yield
        except ValueError as error:
            self._problems.append(f"{self._place()}: {error}")
        finally:
            del self._keys[len(self._keys) - len(keys) :]

    def _fields(self, node: object, readers: Mapping[str, Callable[[Any], object]], needless: tuple[str, ...] = ()) -> None:
        for key, value in _map(node).items():
            with self._at(key):
                if key in readers:
                    readers[key](value)
                elif key == "x-fanseal" and len(self._keys) > 1:
                    raise ValueError("move it to the top of the file, with no indent")
                elif key not in needless and not key.startswith("x-"):
                    raise ValueError("fanseal cannot honour this key; remove it, or run the task in Inspect's docker sandbox")

    def _services(self, node: object, shared: Mapping[str, Any]) -> dict[str, Service]:
        nodes, services = _map(node), {}
        for name, value in nodes.items():
            with self._at(name):
                services[name] = service = self._service(value, Service(self._place(), network=True, **shared))
                if service.network and len(nodes) > 1:
                    raise ValueError("services cannot reach each other; give each network_mode: none, or use one service")
        marked = [name for name in services if _map(nodes[name]).get("x-default") is True] or [name for name in services if name == "default"]
        if len(services) > 1 and len(marked) != 1:
            raise ValueError("name one service default, or mark one with x-default: true")
        return {name: services[name] for name in [*marked, *services]}

    def _service(self, node: object, service: Service) -> Service:
        def into(name: str, read: Callable[[Any], object]) -> Callable[[Any], None]:
            return lambda value: setattr(service, name, read(value))

        memory, cpus = into("memory", self._size), into("cpus", self._cpus)
        limits = {"limits": lambda value: self._fields(value, {"memory": memory, "cpus": cpus})}
        readers: dict[str, Callable[[Any], object]] = {
            "image": into("image", self._text),
            "build": lambda value: self._build(value, service),
            "command": self._idle,
            "working_dir": into("workdir", self._text),
            "environment": into("env", self._environment),
            "user": into("user", self._text),
            "mem_limit": memory,
            "cpus": cpus,
            "deploy": lambda value: self._fields(value, {"resources": lambda value: self._fields(value, limits)}),
            "network_mode": into("network", lambda value: self._one_of(value, "none", "bridge") == "bridge"),
        }
        self._fields(node, readers, _NEEDLESS)
        if service.dockerfile:
            service.image = None  # beside build, it is only a name for what is built
        return service

    def _build(self, node: object, service: Service) -> None:
        paths = {"context": ".", "dockerfile": "Dockerfile"}
        readers: dict[str, Callable[[Any], object]] = {
            "context": lambda value: paths.update(context=self._text(value)),
            "dockerfile": lambda value: paths.update(dockerfile=self._text(value)),
        }
        self._fields({"context": node} if isinstance(node, str) else node, readers)
        service.context = self._folder / paths["context"]
        service.dockerfile = service.context / paths["dockerfile"]
        if not os.path.isfile(service.dockerfile):
            raise ValueError(f"there is no file {str(service.dockerfile)!r}; the context must be a folder on this machine")

    def _idle(self, node: object) -> None:
        if not _IDLE.fullmatch(" ".join(map(self._text, node if isinstance(node, list) else [node]))):
            raise ValueError("fanseal honours only one that waits, such as tail -f /dev/null; start a server from the sample's setup script")

    def _environment(self, node: object) -> dict[str, str]:
        env = {}
        if isinstance(node, list):
            pairs = [self._text(item).partition("=") for item in node]
            env = {name: value for name, equals, value in pairs if equals}
            node = {name: None for name, equals, _ in pairs if not equals}
        for name, value in _map(node).items():
            with self._at(name):
                # With no value, Compose takes this machine's.
                if (text := self._variables.get(name) if value is None else self._text(value)) is not None:
                    env[name] = text
        return env

    def _text(self, node: object) -> str:
        if isinstance(node, str):
            return self._variables.expand(node)
        if isinstance(node, (int, float)):
            return str(node).lower()
        raise ValueError("write a word or a number")

    def _one_of(self, node: object, *choices: str) -> str:
        if (text := self._text(node)) not in choices:
            raise ValueError(f"fanseal honours only {', '.join(choices[:-1])} or {choices[-1]}")
        return text

    def _size(self, node: object) -> int:
        if not (size := _SIZE.fullmatch(self._text(node))):
            raise ValueError("write a size, such as 512m or 2g")
        return int(float(size[1]) * (1 << 10 * " kmgt".index(size[2].lower() or " ")))

    def _cpus(self, node: object) -> float:
        text = self._text(node)
        if not re.fullmatch(r"\d*\.?\d+", text, re.ASCII) or not math.isfinite(float(text)):
            raise ValueError("write a number, such as 0.5")
        return float(text)


def _map(node: object) -> dict[str, object]:
    if not isinstance(node, dict):
        raise ValueError("write a map of keys and values")
    return {str(key): value for key, value in node.items()}
