"""Stands in for the wandb package inside a sandbox. Copy it, and add what your script needs.

config has the trial's values over the script's defaults. The last value that was logged
under each name is printed as JSON when the script ends, and those are the trial's metrics.
"""

from __future__ import annotations

import atexit
import json
import os
from typing import Any, Dict, Mapping

with open(os.environ["SWEEP_PARAMS"], encoding="utf-8") as file:
    _swept = json.load(file)


class Config(Dict[str, Any]):
    """As in W&B, a script cannot change a value that the sweep has set."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, _swept.get(name, value))

    __setattr__ = __setitem__

    def update(self, values: Any = (), /, **_options: Any) -> None:
        """Takes a dict, or an object such as argparse's."""
        for name, value in (dict(values) if isinstance(values, (Mapping, tuple)) else vars(values)).items():
            self[name] = value


config = Config(_swept)
summary: dict[str, Any] = {}


def log(data: Mapping[str, Any], *_args: Any, **_options: Any) -> None:
    summary.update(data)


def _ignore(*_args: Any, **_options: Any) -> None:
    """Stands for the calls that only talk to W&B's servers."""


finish = login = watch = save = define_metric = Image = Histogram = _ignore


class Run:
    id = name = "trial"
    dir = "."
    config, summary = config, summary
    log = staticmethod(log)
    finish = watch = save = define_metric = staticmethod(_ignore)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_error: object) -> None:
        pass


run = Run()


def init(*_args: Any, **options: Any) -> Run:
    config.update(options.get("config") or {})
    return run


def _numbers(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keeps booleans and whatever is one number, such as a tensor. A nested name becomes outer.inner."""
    kept = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            kept.update(_numbers(value, f"{prefix}{name}."))
        elif isinstance(value, (bool, int, float)):
            kept[f"{prefix}{name}"] = value
        elif hasattr(value, "item") and all(length == 1 for length in getattr(value, "shape", ())):
            kept[f"{prefix}{name}"] = value.item()
    return kept


atexit.register(lambda: print("\n" + json.dumps(_numbers(summary))))
