"""Finds the metrics in a run's stdout, scores them, and compares those of two copies."""

import math
import re
from typing import Any, NamedTuple

from . import jsontext
from .jsontext import Number
from .shapes import Agree, Plan

Metrics = dict[str, Any]

_BLANK = jsontext.BLANK.encode()
# Read backwards, a quote comes before its backslashes.
_BRACE_OR_QUOTE = re.compile(rb'[{}]|"\\*')


class Score(NamedTuple):
    passed: bool
    value: float


def _object(text: bytes, version: int) -> Metrics | None:
    try:
        return jsontext.parse(text.decode(), non_finite=version > 1) if text.startswith(b"{") else None
    except ValueError:
        return None


def _last_braces(stdout: bytes) -> bytes:
    end = stdout.rfind(b"}") + 1
    rest_of_line, _, later = stdout[end:].partition(b"\n")
    if rest_of_line.strip(_BLANK) or b"{" in later or later.lstrip(_BLANK).startswith(b"]"):
        return b""
    depth, in_string = 0, False
    for token in _BRACE_OR_QUOTE.finditer(stdout[:end][::-1]):
        if token[0].startswith(b'"'):
            in_string ^= len(token[0]) % 2 == 1
        elif not in_string:
            depth += 1 if token[0] == b"}" else -1
            if depth == 0:
                start = end - token.end()
                return b"" if stdout[:start].rstrip(_BLANK).endswith(b'":') else stdout[start:end]
    return b""


def find(stdout: bytes, version: int) -> Metrics | None:
    found = _object(stdout.rstrip(_BLANK).rpartition(b"\n")[2].lstrip(_BLANK), version=1)
    return found if found is not None or version == 1 else _object(_last_braces(stdout), version)


def needed(plan: Plan) -> bool:
    return bool(plan.scoring.pass_ or metric_name(plan) or plan.agree.compare)


def metric_name(plan: Plan) -> str:
    return plan.scoring.metric.name if plan.scoring.metric else ""


def _member(metrics: Metrics, name: str, version: int) -> list[Any]:
    """Returns the value that a name or a path leads to, in a list that is empty if there is none."""
    if name in metrics:
        return [metrics[name]]
    for dot in re.finditer(r"\.", name) if version > 1 else ():
        inner = metrics.get(name[: dot.start()])
        if isinstance(inner, dict) and (found := _member(inner, name[dot.end() :], version)):
            return found
    return []


def score(plan: Plan, metrics: Metrics | None) -> Score | None:
    """Returns None if the metrics are unusable."""
    if metrics is None:
        return None if needed(plan) else Score(True, 0)
    passed, value = (
        next(iter(_member(metrics, name, plan.scoring.version)), None) if name else default
        for name, default in ((plan.scoring.pass_, True), (metric_name(plan), Number("0")))
    )
    if isinstance(passed, bool) and isinstance(value, Number) and math.isfinite(float(value)):
        return Score(passed, float(value))
    return None


def within(rule: Agree, apart: float, a: float, b: float) -> bool:
    return apart <= rule.atol + rule.rtol * max(abs(a), abs(b))


def _numbers_agree(rule: Agree, a: Number, b: Number) -> bool:
    x, y = float(a), float(b)
    if math.isinf(x) or math.isinf(y):
        return a == b
    # Doubles would round two long integers, such as checksums, to one value.
    apart = float(str(abs(int(a) - int(b)))) if a.lstrip("-").isdigit() and b.lstrip("-").isdigit() else abs(x - y)
    return within(rule, apart, x, y)


def agree(rule: Agree, first: Metrics | None, second: Metrics | None) -> bool:
    pairs: list[tuple[Any, Any]] = [(first, second)]
    while pairs:
        a, b = pairs.pop()
        if type(a) is not type(b):
            return False
        if isinstance(a, dict):
            if a.keys() != b.keys():
                return False
            pairs += ((a[key], b[key]) for key in a)
        elif isinstance(a, list):
            if len(a) != len(b):
                return False
            pairs += zip(a, b, strict=True)
        elif not (_numbers_agree(rule, a, b) if isinstance(a, Number) else a == b):
            return False
    return True
