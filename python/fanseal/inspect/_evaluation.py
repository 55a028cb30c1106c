"""The one recorder of the evaluation under way. Inspect runs one evaluation at a time in a process."""

from __future__ import annotations

import functools
import os
from typing import cast, get_args

from inspect_ai._control.eval_state import get_eval_states
from inspect_ai.hooks import EvalSetEnd, EvalSetStart, Hooks, RunEnd, RunStart, hooks

from .._errors import UsageError
from .._options import new_bundle_name
from ..live import Recorder
from ..live._session import Tier

_recorder: Recorder | None = None


def recorder() -> Recorder:
    """Returns the evaluation's recorder, which the first call starts."""
    global _recorder
    if _recorder is None:
        _watch_for_the_end()
        _recorder = Recorder(
            _bundle(), rooms=_setting("ROOMS"), room=_setting("ROOM"), key=_setting("KEY_FILE"), min_isolation=_floor(), budget=_budget(),
        )
    return _recorder


def under_way() -> bool:
    return bool(get_eval_states())


def seal() -> None:
    """Ends every session, and seals the bundle. It blocks, so that no cancellation cuts it short."""
    global _recorder
    ending, _recorder = _recorder, None
    try:
        if ending:
            ending.close_now()
    except UsageError:
        pass  # the room never opened, and the task has failed with this error


def _setting(name: str) -> str | None:
    # An unset shell variable must not switch a floor or a budget off.
    if (value := os.environ.get(f"FANSEAL_{name}")) == "":
        raise UsageError(f"FANSEAL_{name} is empty; give it a value, or unset it")
    return value


def _floor() -> Tier | None:
    floor = _setting("MIN_ISOLATION")
    if floor and floor not in get_args(Tier):
        raise UsageError(f"FANSEAL_MIN_ISOLATION is {floor!r}; write one of {', '.join(get_args(Tier))}")
    return cast("Tier | None", floor)


def _budget() -> float | None:
    budget = _setting("BUDGET")
    try:
        return float(budget) if budget else None
    except ValueError:
        raise UsageError(f"FANSEAL_BUDGET is {budget!r}; write a number of dollars, such as 2.50") from None


def record_folders() -> list[str]:
    """Returns where the logs go, and last where the bundles do."""
    logs = [os.path.dirname(state.log_location) for state in get_eval_states() if state.log_location]
    return [folder.removeprefix("file://") for folder in [*logs, _setting("BUNDLE_DIR")] if folder]


def _bundle() -> str:
    folder = (record_folders() or ["."])[-1]
    if "://" in folder and not folder.startswith("s3://"):
        raise UsageError(f"a bundle cannot be kept in {folder}; set FANSEAL_BUNDLE_DIR to a local folder, or to s3://BUCKET/PREFIX")
    return f"{folder.rstrip('/')}/{new_bundle_name()}"


class _Sealer(Hooks):
    """An eval set may be several runs, which share the bundle. One that was interrupted between two never reports its end."""

    async def on_run_start(self, data: RunStart) -> None:
        if data.eval_set_id is None:
            seal()

    async def on_run_end(self, data: RunEnd) -> None:
        if data.eval_set_id is None or data.exception:
            seal()

    async def on_eval_set_start(self, data: EvalSetStart) -> None:
        seal()

    async def on_eval_set_end(self, data: EvalSetEnd) -> None:
        seal()


@functools.cache
def _watch_for_the_end() -> None:
    # Registered on import, the hook would be announced by every evaluation, with or without fanseal.
    hooks(name="seal", description="Seals fanseal's bundle when the evaluation ends")(_Sealer)
