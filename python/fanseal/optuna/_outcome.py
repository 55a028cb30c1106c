"""Says what Optuna is told about a candidate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from .._errors import UsageError

Candidate = Mapping[str, Any]


def goal_of(scoring: Mapping[str, Any]) -> Literal["minimize", "maximize"]:
    if not scoring.get("metric"):
        raise UsageError("Optuna needs a number to optimise; give the sweep a metric, such as metric: {name: loss, goal: minimize}")
    return "minimize" if scoring["metric"]["goal"] == "minimize" else "maximize"


def value_of(candidate: Candidate) -> float | None:
    """A metric over only some of the trials would reward crashing on the hard ones, so it is no value."""
    metric: float | None = candidate["metric"]
    return metric if candidate["scored"] == candidate["trials"] else None


def constraints_of(candidate: Candidate, scoring: Mapping[str, Any]) -> dict[str, float]:
    """Passing ranks above the metric, as a constraint does in Optuna."""
    return {"not_passed": candidate["trials"] - candidate["passed"]} if scoring.get("pass") else {}


def attributes_of(candidate: Candidate) -> dict[str, Any]:
    return {field: candidate[field] for field in ("params", "trials", "passed", "scored", "first_trial")}


def tell(study: optuna.Study, trial: optuna.Trial, candidate: Candidate, scoring: Mapping[str, Any]) -> None:
    for name, attribute in attributes_of(candidate).items():
        trial.set_user_attr(name, attribute)
    for name, excess in constraints_of(candidate, scoring).items():
        trial.set_constraint(name, excess)
    value = value_of(candidate)
    study.tell(trial, value, TrialState.FAIL if value is None else TrialState.COMPLETE)


def past_trial(candidate: Candidate, point: Mapping[str, tuple[Any, BaseDistribution]], constraints: dict[str, float]) -> FrozenTrial:
    value = value_of(candidate)
    return optuna.trial.create_trial(
        state=TrialState.FAIL if value is None else TrialState.COMPLETE,
        value=value,
        params={name: x for name, (x, _) in point.items()},
        distributions={name: distribution for name, (_, distribution) in point.items()},
        user_attrs=attributes_of(candidate),
        constraints=constraints,
    )


def in_order_asked(summary: Mapping[str, Any]) -> list[Candidate]:
    return sorted(summary["candidates"], key=lambda candidate: candidate["first_trial"])


def has_finalists(summary: Mapping[str, Any]) -> bool:
    """A finalist counts only its fresh seeds, so the candidates then account for fewer trials than there are."""
    return bool(sum(candidate["trials"] for candidate in summary["candidates"]) < summary["totals"]["trials"])
