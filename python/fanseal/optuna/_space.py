"""Maps Optuna's parameters to a candidate's and back. The way back is what lets a study resume from its bundle alone."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import BaseTrial, FixedTrial

from .._errors import UsageError
from .._frames import column_names, leaves
from .._values import plain

Suggest = Callable[[BaseTrial], "Mapping[str, Any] | None"]
Point = dict[str, tuple[Any, BaseDistribution]]
# Optuna searches between two ends, so a normal distribution is cut this many deviations from its mean.
DEVIATIONS = 3


def text_of(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def choices_for(values: Sequence[Any]) -> dict[str, Any]:
    """Maps each value's text to its choice in Optuna, which takes no list or dict, and cannot tell 1 from true."""
    by_text = {text_of(value): value for value in values}
    if any(isinstance(value, (list, dict)) for value in values) or len(set(values)) < len(by_text):
        return {text: text for text in by_text}
    return by_text


class Choice:
    def __init__(self, name: str, dimension: Mapping[str, Any]) -> None:
        values = [json.loads(text) for text in dimension["values"]]
        if chances := dimension.get("arguments"):
            values = [value for value, chance in zip(values, chances) if chance]
            warnings.warn(f"{name}: Optuna takes no probabilities, so it starts with each possible value as likely", stacklevel=1)
        self._choices = choices_for(values)
        self._values = {self._choices[text_of(value)]: value for value in values}
        self.distribution = CategoricalDistribution(list(self._values))

    def value(self, x: Any) -> Any:
        return self._values[x]

    def recall(self, value: Any) -> list[Any]:
        """Returns Optuna's form of the value, or nothing if it has none. None is a possible choice."""
        return [self._choices[text_of(value)]] if text_of(value) in self._choices else []


class Range:
    def __init__(self, name: str, dimension: Mapping[str, Any]) -> None:
        kind, (low, high) = dimension["distribution"], dimension["arguments"]
        self._step = 1 if kind == "int_uniform" else dimension.get("step", 0)
        if kind in ("normal", "log_normal"):
            low, high = low - DEVIATIONS * high, low + DEVIATIONS * high
        if kind in ("log_normal", "beta"):
            low, high = (0, 1) if kind == "beta" else (math.exp(low), math.exp(high))
        if not kind.endswith("uniform"):
            warnings.warn(f"{name}: Optuna has no {kind} distribution, so it searches from {low:g} to {high:g}", stacklevel=1)
        self._lowest, self._highest = self.value(low), self.value(high)
        self.distribution: FloatDistribution | IntDistribution
        if kind.startswith("log_") or not self._step:
            self.distribution = FloatDistribution(low, high, log=kind.startswith("log_"))
        elif self._step % 1:
            self.distribution = FloatDistribution(self._lowest, self._highest, step=self._step)
        else:
            self.distribution = IntDistribution(self._lowest, self._highest, step=int(self._step))

    def value(self, x: float) -> Any:
        if not self._step:
            return float(x)
        multiple = round(x / self._step) * self._step
        return float(f"{multiple:.15g}") if self._step % 1 else int(multiple)

    def recall(self, value: Any) -> list[Any]:
        if type(value) not in (int, float) or not self._lowest <= value <= self._highest:
            return []
        return [min(max(self.value(value), self.distribution.low), self.distribution.high)]


class Declared:
    """The sweep's own `parameters`. enqueue fills in the constants."""

    def __init__(self, space: Sequence[Mapping[str, Any]]) -> None:
        varied = {("params", *dimension["path"]): dimension for dimension in space if len(dimension.get("values", ())) != 1}
        if not varied:
            raise UsageError("the sweep has no parameter to search; declare one, as in kp: {uniform: [1, 50]}, or pass a suggest function")
        self._axes = {
            name: (path[1:], (Choice if varied[path]["distribution"] == "choice" else Range)(name, varied[path]))
            for path, name in column_names(varied).items()
        }

    def ask(self, study: optuna.Study) -> tuple[optuna.Trial, Mapping[str, Any]]:
        trial = study.ask({name: axis.distribution for name, (_, axis) in self._axes.items()})
        params: dict[str, Any] = {}
        for name, (path, axis) in self._axes.items():
            inner = params
            for key in path[:-1]:
                inner = inner.setdefault(key, {})
            inner[path[-1]] = axis.value(trial.params[name])
        return trial, params

    def recall(self, params: Mapping[str, Any]) -> Point:
        """A value outside the space, as a Study may have asked, is left out."""
        point: Point = {}
        for name, (path, axis) in self._axes.items():
            value: Any = params
            for key in path:
                value = value[key]
            for x in axis.recall(value):
                point[name] = x, axis.distribution
        return point


MOST_PRUNED = 1000


class Suggested:
    """A define-by-run function."""

    def __init__(self, suggest: Suggest) -> None:
        self._suggest = suggest

    def ask(self, study: optuna.Study) -> tuple[optuna.Trial, Mapping[str, Any]]:
        for _ in range(MOST_PRUNED):
            trial = study.ask()
            try:
                returned = self._suggest(trial)
                break
            except optuna.TrialPruned:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            raise UsageError(f"the function pruned {MOST_PRUNED} suggestions in a row; narrow its ranges to what it accepts")
        params = plain(trial.params if returned is None else returned, "the suggested parameters")
        if not isinstance(params, dict):
            raise UsageError(f"the function returned {params!r:.40}; it returns the parameters as a dict, and the sweep's program scores them")
        known = by_name(params)
        for name, x in plain(trial.params, "trial.params").items():
            if name not in known or known[name] != x:
                raise UsageError(
                    f"the function suggested {name!r} and did not return it under that name, so the study could not resume from its bundle; "
                    "return {**trial.params, ...}, and use dotted names for nested parameters"
                )
        return trial, params

    def recall(self, params: Mapping[str, Any]) -> Point:
        trial = FixedTrial(by_name(params))
        try:
            self._suggest(trial)
        except ValueError as error:
            raise UsageError(f"the function cannot have suggested {text_of(params):.200}, which the bundle holds: {error}") from error
        point: Point = {}
        for name, distribution in trial.distributions.items():
            x = trial.params[name]
            # If the range has been narrowed since, the value is left out.
            if not isinstance(distribution, (FloatDistribution, IntDistribution)) or distribution.low <= x <= distribution.high:
                point[name] = x, distribution
        return point


def by_name(params: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(leaves(params, ("params",)))
    return {name: values[path] for path, name in column_names(values).items()}
