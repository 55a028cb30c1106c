"""Ranks the candidates of a batch in which no trial is incomplete."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from .shapes import Plan
from .trials import Trials
from .verdicts import Verdicts


class Standing(NamedTuple):
    candidate: int
    promotions: int
    trials: int
    passed: int
    scored: int
    metric: float | None


def _sum(values: list[float], divisor: int = 1) -> float:
    # The built-in sum rounds differently from Python 3.12 on.
    total = 0.0
    for value in values:
        total += value / divisor
    return total


def _finite(value: float) -> float:
    return max(-sys.float_info.max, min(value, sys.float_info.max))


def _reduce(how: str, values: list[float]) -> float:
    if how in ("min", "max"):
        return min(values) if how == "min" else max(values)
    if how == "sum":
        return _finite(_sum(values))
    if how.startswith("p"):
        values = sorted(values)
        at, part = divmod(int(how[1:]) * (len(values) - 1), 100)
        if part == 0 or values[at] == values[at + 1]:
            return values[at]
        return _finite(values[at] * ((100 - part) / 100) + values[at + 1] * (part / 100))
    if how == "iqm":
        values = sorted(values)[len(values) // 4 : len(values) - len(values) // 4]
    if how == "median":
        values = sorted(values)[(len(values) - 1) // 2 : len(values) // 2 + 1]
    total = _sum(values)
    return total / len(values) if math.isfinite(total) else _finite(_sum(values, len(values)))


def rank(plan: Plan, trials: Trials, verdicts: Verdicts, candidates: Iterable[int]) -> list[Standing]:
    """Returns the standings of these candidates, best first."""
    metric, standings = plan.scoring.metric, []
    for candidate in candidates:
        outcomes = [verdicts.outcome(trial) for trial in trials.ranked_on(candidate)]
        scores = [outcome.score for outcome in outcomes if outcome.score]
        value = _reduce(metric.reduce, [score.value for score in scores]) if metric and metric.name and scores else None
        standings.append(Standing(candidate, trials.promotions(candidate), len(outcomes), sum(score.passed for score in scores), len(scores), value))
    sign = 1 if metric and metric.goal == "minimize" else -1
    return sorted(standings, key=lambda s: (-s.promotions, -s.passed, -s.scored, sign * (s.metric or 0), s.candidate))


def to_promote(plan: Plan, trials: Trials, verdicts: Verdicts) -> list[int]:
    """Returns, in rising order, the candidates that the plan's rule takes into the next round."""
    if not trials.places():
        return []
    best = [standing.candidate for standing in rank(plan, trials, verdicts, trials.furthest()) if standing.scored]
    return sorted(best[: trials.places()])
