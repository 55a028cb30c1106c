"""The first stage: calls a sample on each input, and prints a line for each call.

An input is [arguments, names of the last few, reused]. An argument that an earlier call was given too is left out,
and listed in reused as [its place, that call, its place there], so that it stays as this sample left it.
An answer is [outcome, value, changed], where changed lists [place, value] for each argument that the call changed.
"""

from __future__ import annotations

# What samples commonly import is named here, so that a room can have it loaded already.
import copy  # noqa: F401
import heapq  # noqa: F401
import json
import math  # noqa: F401
import random
import string  # noqa: F401
from typing import Any, Callable

from plain_data import MUTABLE, pack, text_of, value_of


def apply(function: Callable[..., object], values: list[Any], names: list[str]) -> object:
    unnamed = len(values) - len(names)
    return function(*values[:unnamed], **dict(zip(names, values[unnamed:])))


def describe(error: BaseException) -> list[object]:
    """Returns the names of its class and of that one's bases, and its message."""
    return [[kind.__name__ for kind in type(error).__mro__[:-1]], str(error)[:1000]]


def answer(function: Callable[..., object], values: list[Any], names: list[str]) -> str:
    before = {place: text_of(pack(value)) for place, value in enumerate(values) if isinstance(value, (*MUTABLE, tuple))}
    try:
        result = apply(function, values, names)
        same = [place for place in before if values[place] is result]
        outcome = ["argument", same[0]] if same else ["returned", pack(result)]
    except BaseException as error:
        outcome = ["raised", describe(error)]
    after = [(place, pack(values[place])) for place in before]
    return text_of([*outcome, [[place, value] for place, value in after if text_of(value) != before[place]]])


def answer_all(code: str, entry_point: str, inputs: list[str]) -> str:
    random.seed(1)
    # With no __name__ here, a sample's "if __name__ == '__main__'" is passed over.
    scope: dict[str, Any] = {}
    given: list[list[Any]] = []
    lines = []
    try:
        exec(compile(code, "sample.py", "exec", dont_inherit=True), scope)
        if entry_point not in scope:
            raise NameError(f"the sample does not define {entry_point}")
        for values, names, reused in map(value_of, inputs):
            for place, call, earlier in reused:
                values[place] = given[call][earlier]
            given.append(values)
            lines.append(answer(scope[entry_point], values, names))
    except BaseException as error:
        lines = [text_of(["broken", describe(error), []])]
    return "".join(line + "\n" for line in lines)


def answer_job(job: str) -> str:
    calls, _, code = job.partition("\n")
    recorded = json.loads(calls)
    return answer_all(code, recorded["entry_point"], recorded["inputs"])
