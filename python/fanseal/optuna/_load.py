"""Reads a bundle as an Optuna study."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from .. import _batch
from .._options import Paths, StrPath
from ._outcome import constraints_of, goal_of, has_finalists, in_order_asked, past_trial
from ._space import by_name, choices_for, text_of

# Numbers that span this factor get a logarithmic axis.
WIDE = 100


def axis_for(values: Sequence[Any]) -> tuple[BaseDistribution, dict[str, Any]]:
    """Returns a distribution that holds the values, and Optuna's form of each by its text."""
    if not all(type(value) in (int, float) for value in values):
        choices = choices_for(values)
        return CategoricalDistribution(list(choices.values())), choices
    low, high = min(values), max(values)
    kind = IntDistribution if all(type(value) is int for value in values) else FloatDistribution
    return kind(low, high, log=0 < low * WIDE <= high), {text_of(value): value for value in values}


def load(bundle: StrPath, *, pub: Paths | None = None) -> optuna.Study:
    """Returns a study in memory, with a trial for each candidate, for Optuna's plots.

    A candidate that halving or confirmation left behind breaks the constraint `dropped`, so it is never the best trial.
    """
    summary = _batch.load(bundle, pub=pub).summary
    scoring, search, candidates = summary["scoring"], summary["search"] or {}, in_order_asked(summary)
    points = [by_name(candidate["params"]) for candidate in candidates]
    names = dict.fromkeys(name for point in points for name in point)
    axes = {name: axis_for([point[name] for point in points if name in point]) for name in names}
    has_final = search.get("halving") or has_finalists(summary)

    study = optuna.create_study(study_name=summary["name"], direction=goal_of(scoring))
    for candidate, point in zip(candidates, points):
        constraints = constraints_of(candidate, scoring)
        if has_final:
            constraints["dropped"] = int(candidate["round"] < summary["candidates"][0]["round"])
        study.add_trial(past_trial(candidate, {name: (axes[name][1][text_of(value)], axes[name][0]) for name, value in point.items()}, constraints))
    return study
