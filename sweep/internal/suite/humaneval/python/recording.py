"""Records the inputs that a problem's tests pass to its own solution, or says why that cannot be done."""

from __future__ import annotations

import ast
import json
import random
from types import CodeType
from typing import Any, Callable

from answering import answer_all
from judging import Inputs, failed_statement, judge, load, run_tests
from plain_data import NotData


class SetAside(Exception):
    """Says why a problem cannot be graded."""


def record(problem: dict[str, str], tests: CodeType, failure: str, stand_in: Callable[..., object] | None = None) -> list[str]:
    scope: dict[str, Any] = {}
    load(problem, scope)
    name = problem["entry_point"]
    function = stand_in or scope[name]
    inputs, refused = Inputs(), []
    texts: list[str] = []

    def candidate(*unnamed: object, **named: object) -> object:
        values = [*unnamed, *named.values()]
        try:
            texts.append(inputs.text(values, list(named)))
        except NotData as error:
            refused.append(str(error))
            raise
        # The checker has no solution to draw numbers between the tests' own.
        call, state = len(texts) - 1, random.getstate()
        try:
            # Its calls of itself are not inputs.
            scope[name] = function
            result = function(*unnamed, **named)
        finally:
            scope[name] = candidate
            random.setstate(state)
            inputs.note(call, values)
        # When it is passed again, nothing tells the argument from the result, and a sample may return a copy.
        inputs.seen.pop(id(result), None)
        return result

    try:
        run_tests(problem, tests, candidate, scope)
    except BaseException as error:
        if not refused:
            raise SetAside(f"{failure} ({failed_statement(error, problem['test'])})") from error
    if refused:
        raise SetAside(NEEDS_ANSWERS if refused[0] == "Anything" else f"its tests pass an object of the type {refused[0]}, which is not plain data")
    if not texts:
        raise SetAside("its tests never call the candidate")
    return texts


def with_solution(problem: dict[str, str]) -> list[str]:
    tests = compile(problem["test"], "tests.py", "exec", dont_inherit=True)
    inputs = record(problem, tests, "its own solution fails its tests")
    reason = judge(problem, inputs, answer_all(problem["solution"], problem["entry_point"], inputs))
    if reason:
        raise SetAside(f"its tests' inputs vary from run to run, or its answers are not plain data ({reason})")
    return inputs


NEEDS_ANSWERS = "it has no canonical_solution, and its tests' inputs depend on the answers"


class Anything:
    """Stands for an unknown answer, and goes along with what the tests do to it."""

    def __init__(self, truth: bool) -> None:
        self.truth = truth

    def same(self, *unnamed: object, **named: object) -> Anything:
        return self

    def __getattr__(self, name: str) -> Anything:
        return self

    def __bool__(self) -> bool:
        return self.truth

    def __index__(self) -> int:
        return int(self.truth)

    def __iter__(self) -> Any:
        return iter([self] * self.truth)

    def __repr__(self) -> str:
        return "?" * self.truth

    __len__ = __hash__ = __index__


for operator in "eq ne lt le gt ge abs neg round call getitem contains".split():
    setattr(Anything, f"__{operator}__", Anything.same)
for operator in "add sub mul truediv floordiv mod pow and or xor".split():
    setattr(Anything, f"__{operator}__", Anything.same)
    setattr(Anything, f"__r{operator}__", Anything.same)


class Lenient(ast.NodeTransformer):
    """Has the tests make all their calls, and object to no answer."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        test = node.test
        return ast.copy_location(ast.Expr(ast.Tuple(test.values, ast.Load()) if isinstance(test, ast.BoolOp) else test), node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)


def without_solution(problem: dict[str, str]) -> list[str]:
    """Runs the tests on two opposite answers. If they make the same calls both times, those do not depend on the answers."""
    tests = compile(ast.fix_missing_locations(Lenient().visit(ast.parse(problem["test"], "tests.py"))), "tests.py", "exec", dont_inherit=True)
    failure = "it has no canonical_solution, and its tests cannot run without one"
    first, second = (record(problem, tests, failure, Anything(truth).same) for truth in (True, False))
    if first != second:
        raise SetAside(NEEDS_ANSWERS + ", or vary from run to run")
    return first


def record_job(job: str) -> str:
    problem = json.loads(job)
    try:
        inputs = with_solution(problem) if problem["solved"] else without_solution(problem)
    except SetAside as error:
        return json.dumps({"set_aside": str(error)})
    except BaseException as error:
        return json.dumps({"set_aside": f"its code cannot be loaded ({failed_statement(error, problem['test'])})"})
    return json.dumps({"inputs": inputs})
