"""One recorder for an evaluation, however many rollouts and worker processes it has."""

from __future__ import annotations

import asyncio
import atexit
import functools
import hashlib
import logging
import multiprocessing
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import loguru

from .._errors import UsageError
from .._options import location, numbered
from ..live import LostError, Recorder
from ._config import SandboxConfig

# verifiers' commands show only what is logged under its own name.
_log = logging.getLogger("verifiers.v1.fanseal")
# One at a time, so that two recorders never choose the same folder.
_starter = ThreadPoolExecutor(1)
# One that has failed stays here too: the rest of its evaluation must not start a second bundle.
_recorders: dict[str, Future[Recorder]] = {}


async def recorder_for(config: SandboxConfig) -> Recorder:
    settings = config.model_dump_json(include={"rooms", "room", "min_isolation", "bundle", "key", "budget"})
    name = hashlib.sha256(f"{_evaluation()} {os.getcwd()} {settings}".encode()).hexdigest()[:32]
    if name not in _recorders:
        _recorders[name] = _starter.submit(_start, config, name)
    return await asyncio.shield(asyncio.wrap_future(_recorders[name]))


@functools.cache
def say_once(problem: str) -> None:
    """verifiers' commands show only the type of a rollout's error."""
    _log.error("fanseal: %s", problem)


def seal() -> list[str]:
    """Closes this process's sessions, and returns the places of their bundles. The next rollout starts a new one.

    Python's exit does the same. A bundle that worker processes share is sealed when the last of them closes.
    """
    recorders = [started.result() for started in _recorders.values() if not started.exception()]
    _recorders.clear()
    bundles, failure = [], None
    for recorder in recorders:
        try:
            recorder.close_now()
            bundles.append(recorder.bundle)
        except UsageError:
            pass  # it never began a bundle, and each rollout has said why
        except LostError as error:
            failure = error
    if failure:
        raise failure
    return bundles


@atexit.register
def _seal_at_exit() -> None:
    try:
        seal()
    except LostError as error:
        print(f"fanseal: the bundle is not sealed: {error}", file=sys.stderr)


def _evaluation() -> str:
    """verifiers' commands and trainers set the variable. A pool that was started by hand has only its parent in common."""
    return os.environ.get("VF_RUN_ID") or str((multiprocessing.parent_process() or multiprocessing.current_process()).pid)


def _start(config: SandboxConfig, name: str) -> Recorder:
    bundle = _unused(location(config.bundle or _log_folder() / "fanseal"))
    recorder = Recorder(
        bundle, rooms=config.rooms, room=config.room, min_isolation=config.min_isolation, key=config.key, budget=config.budget,
        share=_socket_folder() / name,
    )
    _log.info("fanseal bundle: %s", recorder.bundle)
    return recorder


def _log_folder() -> Path:
    """verifiers tells a runtime nothing of its run's folder, but its commands give loguru a file there."""
    for handler in vars(loguru.logger)["_core"].handlers.values():
        if path := getattr(handler._sink, "_file_path", None):
            return Path(path).parent
    return Path("outputs")


def _unused(bundle: str) -> str:
    """A live bundle cannot be added to, and a resumed evaluation has the same configuration."""
    return next(name for name in numbered(bundle) if not os.path.exists(name))


def _socket_folder() -> Path:
    # A socket's path may have about 100 bytes, which TMPDIR can exceed alone.
    folder = Path(f"/tmp/fanseal-share-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise UsageError(f"{folder} belongs to another user; have it removed")
    return folder
