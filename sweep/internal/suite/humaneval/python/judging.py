"""The checker: runs a problem's tests on a stand-in for the sample, which gives back the sample's answers."""

from __future__ import annotations

import builtins
import json
import random
import re
from types import CodeType
from typing import Any, Callable

from plain_data import MUTABLE, NotData, pack, text_of, value_of

SEED = random.Random.seed


class Inputs:
    """Writes each call as an input, in the form that answering.py describes."""

    def __init__(self) -> None:
        # By an argument's id: the argument, which keeps that id taken; its text after a call; that call; its place there.
        self.seen: dict[int, tuple[object, str, int, int]] = {}

    def text(self, values: list[Any], names: list[str], reuse: bool = True) -> str:
        packed, reused = pack(values, strict=True), []
        for place, value in enumerate(values):
            seen = self.seen.get(id(value))
            if reuse and seen and seen[1] == text_of(packed[place]):
                packed[place] = None
                reused.append([place, *seen[2:]])
        return text_of([packed, names, reused])

    def note(self, call: int, values: list[Any]) -> None:
        for place, value in enumerate(values):
            if isinstance(value, MUTABLE):
                self.seen[id(value)] = value, text_of(pack(value)), call, place


def fix_randomness(tests: str) -> None:
    """Makes the tests draw the same inputs whenever they run, even from a generator that they leave unseeded."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        SEED(self, random.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    random.seed(0)
    if "numpy" in tests:
        __import__("numpy").random.seed(0)


def load(problem: dict[str, str], scope: dict[str, Any]) -> None:
    """Defines the suite's own helpers, and its solution."""
    fix_randomness(problem["test"])
    exec(compile(problem["solution"], "solution.py", "exec", dont_inherit=True), scope)


def run_tests(problem: dict[str, str], tests: CodeType, candidate: Callable[..., object], scope: dict[str, Any]) -> None:
    """The tests find the candidate under the entry point's name too."""
    scope[problem["entry_point"]] = candidate
    exec(tests, scope)
    scope["check"](candidate)


def become(old: Any, new: Any) -> Any:
    """Gives old the content of new, in place where it can, and returns whichever has it."""
    if type(old) is not type(new) or not isinstance(old, (*MUTABLE, tuple)):
        return new
    if isinstance(old, (list, tuple)):
        # Rows that were only moved keep their own content.
        moved = len(old) != len(new) or any(item != other and item in new for item, other in zip(old, new) if isinstance(item, MUTABLE))
        items = list(new) if moved else list(map(become, old, new))
        if isinstance(old, tuple):
            return tuple(items)
        old[:] = items
        return old
    if isinstance(old, dict):
        new = {key: become(old.get(key), item) for key, item in new.items()}
    old.clear()
    (old.update if isinstance(old, (dict, set)) else old.extend)(new)
    return old


def short(text: str, most: int = 160) -> str:
    text = re.sub(r" at 0x[0-9a-f]+", "", text[: 2 * most]).encode(errors="backslashreplace").decode()
    return text if len(text) <= most else text[: most - 3] + "..."


def shown(value: object) -> str:
    try:
        return short(repr(value))
    except (ValueError, RecursionError):
        return f"<a very large {type(value).__name__}>"


def error_text(name: str, message: str) -> str:
    return short(f"{name}: {message}" if message else name)


class Replay:
    """Stands in for the sample."""

    def __init__(self, entry_point: str, inputs: list[str], answers: list[str]) -> None:
        self.entry_point, self.answers, self.inputs = entry_point, answers, Inputs()
        self.scope: dict[str, Any] = {}
        self.unused: dict[str, list[int]] = {}
        for call, text in enumerate(inputs):
            self.unused.setdefault(text, []).append(call)
        # The last call's arguments and answer as text, since the tests may go on to change both.
        self.last: tuple[str, str] | None = None
        self.raised: BaseException | None = None
        # A failure that stands even if the tests catch its exception.
        self.fault = ""

    def candidate(self, /, *unnamed: object, **named: object) -> object:
        values, names = [*unnamed, *named.values()], list(named)
        try:
            whole = self.inputs.text(values, names, reuse=False)
            calls = self.unused.get(self.inputs.text(values, names)) or self.unused.get(whole)
        except NotData:
            calls = None
        if not calls:
            self.fault = f"the tests went on to {self.call_text(values, names)}, which they never ask of the problem's own solution"
            raise AssertionError
        call = calls.pop(0)
        try:
            outcome, result, changed = value_of(self.answers[call])
            for place, value in changed:
                become(values[place], value)
            if outcome == "raised":
                self.raised = self.exception(*result)
            elif outcome != "returned":
                result = values[result]
        except Exception as error:
            self.fault = f"the answer to {self.call_text(values, names)} cannot be read as plain data"
            raise AssertionError from error
        self.last = whole, self.answers[call]
        self.inputs.note(call, values)
        if outcome == "raised" and self.raised is not None:
            raise self.raised
        return result

    def exception(self, names: list[str], message: str) -> BaseException:
        """Returns one of the nearest class that the tests can name."""
        kinds = (self.scope.get(name, getattr(builtins, name, None)) for name in names if "Group" not in name)
        kind = next(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseException))
        error = kind.__new__(kind)
        error.args = (str(message),)
        return error

    def call_text(self, values: list[Any], names: list[str]) -> str:
        labels = [""] * (len(values) - len(names)) + [name + "=" for name in names]
        return f"{self.entry_point}({short(', '.join(label + shown(value) for label, value in zip(labels, values)))})"

    def explain(self, error: BaseException, tests: str) -> str:
        if self.last is None:
            return failed_statement(error, tests)
        (values, names, _), (outcome, result, changed) = map(value_of, self.last)
        call = self.call_text(values, names)
        if outcome == "raised":
            call += " raised " + error_text(result[0][0], result[1])
        else:
            call += " returned " + shown(result if outcome == "returned" else dict(changed).get(result, values[result]))
        if changed:
            call += " and changed its argument to " + shown(changed[0][1])
        return call if error is self.raised else f"{call}; {failed_statement(error, tests)}"


def failed_statement(error: BaseException, tests: str) -> str:
    frames, number = error.__traceback__, 0
    while frames:
        if frames.tb_frame.f_code.co_filename == "tests.py":
            number = frames.tb_lineno
        frames = frames.tb_next
    if not number:
        return error_text(type(error).__name__, str(error))
    statement = ""
    for line in tests.split("\n")[number - 1 :]:
        statement += line.strip() + " "
        if sum(map(statement.count, "([{")) <= sum(map(statement.count, ")]}")) or len(statement) > 200:
            break
    statement = short(statement.strip(), 200)
    return f"failed: {statement}" if isinstance(error, AssertionError) else f"{error_text(type(error).__name__, str(error))} in: {statement}"


def judge(problem: dict[str, str], inputs: list[str], submission: str) -> str:
    """Returns why the sample fails, or nothing if it passes."""
    answers = submission.split("\n")[:-1]
    if submission.startswith('["broken",'):
        try:
            _, (names, message), _ = json.loads(submission)
            return error_text(names[0], message) or "the sample's answers cannot be read"
        except Exception:
            return "the sample's answers cannot be read"
    if len(answers) != len(inputs):
        return "the sample ended its process, or wrote among its answers"
    replay = Replay(problem["entry_point"], inputs, answers)
    try:
        load(problem, replay.scope)
        run_tests(problem, compile(problem["test"], "tests.py", "exec", dont_inherit=True), replay.candidate, replay.scope)
    except BaseException as error:
        return replay.fault or replay.explain(error, problem["test"])
    return replay.fault


def judge_job(job: str) -> str:
    problem, recorded, submission = map(json.loads, job.split("\n"))
    reason = judge(problem, recorded["inputs"], json.loads(submission))
    return json.dumps({"passed": False, "reason": reason} if reason else {"passed": True}) + "\n"
