"""Checks that a plan is well formed, and that it comes with the sources that it names."""

import hashlib
import itertools
import math
from collections import deque
from collections.abc import Iterator

from . import jsontext, suite
from .digests import sha256
from .errors import require
from .shapes import Digest, Entry, Part, Plan, Problem, Sandbox, Search, Source, SourceName, Stage, Table, Task, Template, TemplateFile

MOST_TRIALS = 10_000_000
MOST_ROOMS = 64
MOST_REQUEST_BYTES = 2 << 30
DAY_MS = 24 * 60 * 60 * 1000


def rows(table: Table) -> int:
    return len(table.columns[0].values)


def points(axes: list[Table]) -> int:
    return math.prod(map(rows, axes))


def first_call(task: Task) -> Template:
    files = [TemplateFile(path=f.name, parts=[Part(source=f.sha256)]) for f in task.files]
    sandbox = Sandbox(image=task.image, workdir=task.workdir, memory_bytes=0) if task.lasting else None
    return Template(kind="project", files=files, steps=task.setup, sandbox=sandbox)


def _stages(plan: Plan) -> list[Stage]:
    return [stage for stage in (plan.program, plan.checker) if stage]


def _entries(plan: Plan) -> list[Entry]:
    return [*plan.entries, *plan.controls]


def _problems(plan: Plan) -> list[Problem]:
    return plan.suite.problems if plan.suite else []


def _templates(plan: Plan) -> Iterator[Template]:
    yield from (stage.template for stage in _stages(plan))
    if plan.task:
        yield first_call(plan.task)
    for entry in _entries(plan):
        yield Template(kind="javascript", code=entry.parts)
        yield from entry.calls
        if entry.first:
            yield entry.first
    for problem in _problems(plan):
        yield from (Template(kind="javascript", code=problem.parts), *problem.before, *problem.after)


def _parts(plan: Plan) -> Iterator[Part]:
    for template in _templates(plan):
        yield from template.code
        for file in template.files:
            yield from file.parts


def check(plan: Plan, version: int) -> None:
    require(plan.scoring.version == version, f"format {version} cannot hold a plan of scoring version {plan.scoring.version}")
    _check_rules(plan)
    _check_stages(plan)
    _check_axes(plan)
    suite.check(plan)
    if plan.search:
        _check_search(plan, plan.search)


def _check_rules(plan: Plan) -> None:
    metric, agree, limits = plan.scoring.metric, plan.agree, plan.limits
    require(plan.mode in ("sweep", "live"), "the plan's mode is unknown")
    reductions = {"mean", "sum", "min", "max", "median"}
    if plan.scoring.version > 1:
        reductions |= {"iqm", *(f"p{percent}" for percent in range(1, 100))}
    listed = [metric, *plan.other_metrics] if metric else plan.other_metrics
    for each in listed:
        require(each.goal in ("maximize", "minimize"), "the metric's goal is unknown")
        require(each.reduce in reductions, "the metric's reduction is unknown")
    if plan.other_metrics:
        names = {each.name for each in listed} - {""}
        require(len(names) == 1 + len(plan.other_metrics) <= 16, "the metrics must have different names, and be at most 16")
    require(agree.differ_by in ("room", "engine", "provider"), "differ_by is unknown")
    require(0 <= agree.copies <= MOST_ROOMS and (agree.copies, plan.scoring.version) != (1, 1), "copies is out of range")
    require(agree.compare == "metrics" or not (agree.compare or agree.rtol or agree.atol), "the comparison is unknown")
    require(0 <= agree.rtol < 1 and agree.atol >= 0, "a tolerance is out of range")
    require(not plan.fresh or (plan.fresh == "program" and not plan.task), "fresh cannot have this value here")
    require(0 < limits.time_ms <= DAY_MS and 0 < limits.memory_bytes <= 1 << 40 and 0 < limits.output_bytes <= 16 << 20, "a limit is out of range")


def _check_stages(plan: Plan) -> None:
    require(bool(plan.program) != bool(plan.task), "a plan has either a program or a task")
    if plan.mode == "live":
        require(plan.task and not (plan.checker or _entries(plan)), "a live plan has a task and nothing to grade")
    elif plan.task:
        require(plan.entries, "a task needs attempts")
    require(not plan.task or 0 < plan.task.session_ms <= DAY_MS, "the session's time limit is out of range")
    for stage in _stages(plan):
        require(stage.language in (("command", "wasi") if stage.template.argv else ("javascript", "python", "shell")), "a language is unknown")
        require(stage.main != SourceName(name="", sha256=Digest("")), "an empty main is left out")
    for template in _templates(plan):
        require(template.kind in ("javascript", "project"), "a request's kind is unknown")
        require(0 <= template.time_ms <= DAY_MS, "a call's time limit is out of range")
        has_system = plan.task and (plan.task.system or plan.task.lasting) and template.kind == "project"
        needs_system = template.user or template.folder or template.process or template.sandbox
        require(has_system or not needs_system, "a call names a user, a folder, a process or a sandbox, and the task has no system")
    slots = {"", "params", "noise", "submission", "candidate"} | ({"params_json"} if plan.scoring.version > 1 else set())
    slots |= {"problem"} if plan.suite else set()
    require(all(part.slot in slots for part in _parts(plan)), "a slot is unknown")


def check_table(table: Table) -> None:
    require(table.columns and rows(table), "a table is empty")
    for column in table.columns:
        usable = len(column.values) == rows(table) and jsontext.all_valid([value for value in column.values if value])
        require(usable, f"the values of {column.name[:40]!r} are malformed")


def _check_axes(plan: Plan) -> None:
    count = 1
    for table in plan.candidate_axes + plan.scenario_axes:
        check_table(table)
        count *= rows(table)
        require(count <= MOST_TRIALS, "the plan has too many trials")
    candidates = (len(plan.entries) or 1) * points(plan.candidate_axes) + len(plan.controls)
    require(candidates * points(plan.scenario_axes) * (len(plan.seeds) or 1) <= MOST_TRIALS, "the plan has too many trials")
    require(jsontext.all_valid(plan.seeds), "the seeds are malformed")
    require(jsontext.all_valid([label.value for entry in _entries(plan) for label in entry.labels]), "a label is malformed")


def _check_search(plan: Plan, search: Search) -> None:
    driven = search.method == "driven"
    require(plan.mode == "sweep" and search.method in ("", "halton", "random", "driven"), "the search's method is unknown, or the plan is live")
    require(not (driven and (search.halving or plan.candidate_axes)), "a driven study has no candidate axes, and no halving")
    require(all(d.path and jsontext.all_valid(d.values) for d in search.space), "the search's space is malformed")
    candidates = 0 if driven else (len(plan.entries) or 1) * points(plan.candidate_axes)
    first_seeds, later = len(plan.seeds) or 1, 0
    if rungs := search.halving:
        first_seeds = rungs[0].seeds
        require(rungs[0].candidates == candidates and first_seeds > 0, "halving must start with every candidate, and a seed")
        require(rungs[-1].seeds == len(plan.seeds), "halving must end with every seed")
        for before, rung in itertools.pairwise(rungs):
            require(0 < rung.candidates <= before.candidates and rung.seeds > before.seeds, "halving must give fewer candidates more seeds")
            later += rung.candidates * (rung.seeds - before.seeds)
    if confirm := search.confirm:
        require(confirm.top > 0 and confirm.seeds and jsontext.all_valid(confirm.seeds), "the confirmation is malformed")
        require(len({*plan.seeds, *confirm.seeds}) == len(plan.seeds) + len(confirm.seeds), "the confirmation's seeds are not fresh")
        later += confirm.top * len(confirm.seeds)
    require(((candidates + len(plan.controls)) * first_seeds + later) * points(plan.scenario_axes) <= MOST_TRIALS, "the study has too many trials")


class Sources:
    """The plan's texts, which must come in the order in which it first names them."""

    def __init__(self, plan: Plan) -> None:
        named = [file.sha256 for stage in _stages(plan) for file in (stage.main, *stage.files) if file and not file.large]
        named += [source.sha256 for source in (*_entries(plan), *_problems(plan))]
        named += [part.source for part in _parts(plan)]
        self.missing = deque(dict.fromkeys(filter(None, named)))
        self._plan, self._content = plan, {Digest(""): b""}

    def __getitem__(self, digest: Digest) -> bytes:
        return self._content[digest]

    def get(self, digest: Digest) -> bytes:
        return self._content.get(digest, b"")

    def add(self, sources: list[Source]) -> None:
        for source in sources:
            expected = self.missing.popleft() if self.missing else None
            require(source.sha256 == expected == sha256(source.content), f"the source {source.sha256[:12]} is not the one that the plan names")
            self._content[source.sha256] = source.content
        if not self.missing:
            self._check_hashed_files()

    def _check_hashed_files(self) -> None:
        total = 0
        for file in (f for template in _templates(self._plan) for f in template.files if f.sha256 or f.size or f.executable):
            size = sum(len(self[part.source]) for part in file.parts)
            total += size
            require(total <= MOST_REQUEST_BYTES, "the plan's files are larger than the limit of 2 GiB")
            digest = hashlib.sha256()
            for part in file.parts:
                digest.update(self[part.source])
            whole = all(part.source and not part.slot for part in file.parts)
            require(whole and (file.size, file.sha256) == (size, digest.hexdigest()), f"the file {file.path[:80]!r} does not match its digest")
