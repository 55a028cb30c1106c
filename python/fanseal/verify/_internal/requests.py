"""Rebuilds the requests that a plan calls for."""

import itertools
from dataclasses import replace

from . import params, placeholders
from .encoding import is_utf8
from .errors import require
from .plan import MOST_REQUEST_BYTES, Sources, first_call
from .results import last_output
from .shapes import File, Part, Plan, Request, Result, Template, TemplateFile
from .suite import problem_of
from .trials import Trial

_PROTOCOL = 4


class Requests:
    def __init__(self, plan: Plan, sources: Sources) -> None:
        self._plan, self._sources = plan, sources

    def calls(self, trial: Trial) -> int:
        """The number of requests that one copy of the first stage makes."""
        return sum(map(len, self._session(trial))) or 1

    def _session(self, trial: Trial) -> tuple[list[Template], ...]:
        """The calls before an attempt, its own, and those after it."""
        task, entry = self._plan.task, trial.entry
        if not (task and entry):
            return ()
        if (problem := problem_of(self._plan, entry)) and problem.before:
            return [entry.first or problem.before[0], *problem.before[1:]], entry.calls, problem.after
        return [entry.first or first_call(task)], entry.calls, [Template(kind="project", artifacts=task.outputs)]

    def first_stage(self, trial: Trial, sequence: int) -> Request:
        if self._plan.program:
            return self._join(self._fill(self._plan.program.template, trial, b""))
        require(sequence <= self.calls(trial), f"the attempt has no call {sequence}")
        return self._join(next(itertools.islice(itertools.chain(*self._session(trial)), sequence - 1, None)))

    def checker(self, trial: Trial, result: Result) -> Request | None:
        """Returns the request that checks a first stage's success, if there is a checker and the submission is UTF-8."""
        if not self._plan.checker:
            return None
        if self._plan.task:
            submission = b"{" + b",".join(params.quote(f.path.encode()) + b":" + params.quote(f.content) for f in result.artifacts) + b"}"
        else:
            submission = params.quote(last_output(result).stdout)
        if not is_utf8(submission):
            return None
        request = self._join(self._fill(self._plan.checker.template, trial, submission))
        if not self._plan.task:
            request.files += [replace(file, path=f"outputs/{file.path}") for file in result.artifacts]
        return request

    def _fill(self, template: Template, trial: Trial, submission: bytes) -> Template:
        entry, text = trial.entry, params.text(trial.members)
        problem = problem_of(self._plan, entry)
        slots = {
            "problem": problem.parts if problem else [],
            "params": [Part(text=params.quote(text))],
            "params_json": [Part(text=text + b"\n")],
            "noise": [Part(text=params.quote(trial.noise))],
            "submission": [Part(text=params.quote(submission))],
            "candidate": entry.parts if entry else [],
        }

        def parts(unfilled: list[Part]) -> list[Part]:
            filled: list[Part] = []
            for part in unfilled:
                filled += slots.get(part.slot, [part])
                require(len(filled) <= MOST_REQUEST_BYTES >> 6, "the request has too many parts")
            return filled

        def file(f: TemplateFile) -> TemplateFile:
            if f.path or not entry:
                return f if f.sha256 else replace(f, parts=parts(f.parts))
            return TemplateFile(path=entry.name, parts=[], sha256=entry.sha256, size=len(self._sources[entry.sha256]), executable=entry.executable)

        argv, env = (placeholders.fill(words, trial) for words in (template.argv, template.env))
        return replace(template, code=parts(template.code), files=[file(f) for f in template.files], argv=argv, env=env)

    def _join(self, template: Template) -> Request:
        left = MOST_REQUEST_BYTES

        def join(parts: list[Part]) -> bytes:
            nonlocal left
            pieces = [self._sources[part.source] if part.source else part.text for part in parts]
            left -= sum(map(len, pieces))
            require(left >= 0, "the request is larger than the limit of 2 GiB")
            return b"".join(pieces)

        return Request(
            protocol=_PROTOCOL,
            minimum_isolation=self._plan.min_isolation,
            timeout_ms=template.time_ms or self._plan.limits.time_ms,
            kind=template.kind,
            code=join(template.code),
            files=[
                File(path=f.path, content=b"" if f.sha256 else join(f.parts), sha256=f.sha256, size=f.size, executable=f.executable)
                for f in template.files
            ],
            steps=template.steps,
            artifacts=template.artifacts,
            argv=template.argv,
            env=template.env,
            folders=template.folders,
            outputs=template.outputs,
            user=template.user,
            sandbox=template.sandbox,
            folder=template.folder,
            process=template.process,
        )
