"""Checks that a result, with its stated ending, can be an answer to a request."""

import fnmatch
import unicodedata
from dataclasses import replace

from .digests import sha256
from .errors import require
from .shapes import Digest, File, Output, Request, Result, Template

_MOST_OUTPUTS = 1000


def last_output(result: Result) -> Output:
    return result.steps[-1] if result.steps else result


def _ending(result: Result) -> str:
    last = last_output(result)
    if last.stdout_truncated or last.stderr_truncated or result.artifacts_truncated:
        return "output_limit"
    if last.timed_out:
        return "timeout"
    return "exit" if last.exit_code or (result.kind == "project" and result.outcome != 1) else "ok"


def is_consistent(file: File) -> bool:
    """Reports whether a digest of the file covers all of it. A hashed file may leave its content out."""
    if not file.sha256:
        return not (file.size or file.executable)
    return (file.size > 0 and not file.content) or (file.size, file.sha256) == (len(file.content), sha256(file.content))


def check(result: Result, request: Request | Template, ending: str, limit: int) -> None:
    require(result.kind == request.kind, "the result is of another kind than its request")
    shown = _ending(result)
    require(ending == shown or (ending, shown) == ("memory", "exit"), f"the ending is stated as {ending[:40]!r}, and the result shows {shown}")
    sizes = [len(stream) for output in (result, *result.steps) for stream in (output.stdout, output.stderr)]
    read, read_limit = sum(max(len(f.content), f.size) for f in result.artifacts), max(request.read_bytes, 0) if isinstance(request, Request) else 0
    require(max(sizes) <= limit and read <= (read_limit or limit), f"the output is over the limit of {limit} bytes")
    without_project = replace(result, outcome=0, outcome_detail="", artifacts_truncated=False, steps=[], artifacts=[])
    if result.kind == "javascript":
        require(result == without_project, "a javascript result has a project's fields")
        return
    require(without_project == Result(kind="project"), "a project's result has a script's fields")
    require(len(result.outcome_detail.encode()) <= 4096, "the outcome's detail is too long")
    commands = [step.command for step in result.steps]
    require(commands == (request.steps if shown == "ok" else request.steps[: len(commands)]), "the steps are not those that were asked for")
    if request.outputs:
        require(len(result.artifacts) <= (_MOST_OUTPUTS if shown == "ok" else 0), "the run has more outputs than it may keep")
        _check_outputs(result.artifacts, request.outputs)
        return
    asked = iter(request.artifacts)
    for file in result.artifacts:
        by_digest = read_limit and file.sha256 and file.size > 0 and not (file.content or file.executable)
        plain = by_digest or file == File(path=file.path, content=file.content)
        require(plain and file.path in asked, f"the file {file.path[:80]!r} was not asked for, or is out of order")


def _check_outputs(files: list[File], patterns: list[str]) -> None:
    kept: set[tuple[str, ...]] = set()
    previous = ""
    for file in files:
        names, shown = tuple(file.path.split("/")), repr(file.path[:80])
        asked = _is_portable(file.path) and any(_matches(pattern, names) for pattern in patterns)
        require(asked and file.path > previous, f"the file {shown} was not asked for, or is out of order")
        require(file.sha256 and not file.executable and is_consistent(file), f"the file {shown} does not match its digest")
        require(not any(names[:depth] in kept for depth in range(len(names))), f"a folder of {shown} is also a file")
        kept.add(names)
        previous = file.path


def _is_portable(path: str) -> bool:
    names = path.split("/")
    if len(path.encode()) > 255 or names[0] == ".fanseal" or not {"", ".", ".."}.isdisjoint(names):
        return False
    return not any(char == "\\" or unicodedata.category(char) in ("Cc", "Cf", "Co") for char in path)


def _matches(pattern: str, names: tuple[str, ...]) -> bool:
    """Reports whether the pattern matches the file, or a folder that holds it."""
    depths = {0}
    for part in pattern.replace("[", "[[]").replace("?", "[?]").split("/"):
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(names) and fnmatch.fnmatchcase(names[depth], part)}
        if not depths:
            return False
    return True


class StoredOutputs:
    """The first output with given bytes holds them, and no later one does."""

    def __init__(self) -> None:
        self._seen: set[tuple[Digest, int]] = set()

    def add(self, result: Result) -> None:
        for file in result.artifacts:
            if file.sha256:
                first = file.size > 0 and (file.sha256, file.size) not in self._seen
                require(first == bool(file.content), f"the bytes of the output {file.path[:80]!r} are missing, or are stored twice")
                self._seen.add((file.sha256, file.size))
