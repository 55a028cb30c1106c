"""Numbers a plan's trials, round by round, and gives each its params."""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import jsontext, params, suite
from .errors import require
from .params import Member
from .plan import MOST_TRIALS, check_table, points, rows
from .shapes import Control, Entry, Plan, Search, Table


class Candidate(NamedTuple):
    entry: Entry | None
    members: list[Member]


class Trial(NamedTuple):
    entry: Entry | None
    members: list[Member]
    noise: bytes


class _Block(NamedTuple):
    """Trials with consecutive numbers: a round's, or the controls'."""

    first: int
    candidates: Sequence[int]
    seeds: list[str]
    each: int

    def trials_of(self, candidate: int) -> range:
        start = self.first + bisect.bisect_left(self.candidates, candidate) * self.each
        return range(start, start + self.each)


def _point(axes: list[Table], index: int) -> list[Member]:
    members: list[Member] = []
    for table in reversed(axes):
        index, row = divmod(index, rows(table))
        members[:0] = [(column.name, column.values[row]) for column in table.columns if column.values[row]]
    return members


class Trials:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._search = plan, plan.search or Search()
        self.driven = self._search.method == "driven"
        self.count = 0
        """The trials so far, with the controls'."""
        self.rounds = 0 if self.driven else 1
        self.confirmed = False
        self.candidates = 0 if self.driven or plan.mode == "live" else (len(plan.entries) or 1) * points(plan.candidate_axes)
        self._blocks: list[_Block] = []
        self._promotions: list[_Block] = []
        self._asked: list[tuple[Candidate, _Block]] = []
        self._asked_points: set[bytes] = set()
        self._entries = {entry.name: entry for entry in reversed(plan.entries)}
        seeds = plan.seeds[: self._search.halving[0].seeds] if self._search.halving else plan.seeds
        self._own = self._add(range(self.candidates), seeds)
        self._controls = self._add(range(len(plan.controls)), seeds)
        self.of_controls = range(self._controls.first, self.count)

    def _add(self, candidates: Sequence[int], seeds: list[str]) -> _Block:
        block = _Block(self.count, candidates, seeds, points(self._plan.scenario_axes) * (len(seeds) or 1))
        self.count += len(candidates) * block.each
        require(self.count <= MOST_TRIALS, "the study has too many trials")
        self._blocks.append(block)
        return block

    def __getitem__(self, number: int) -> Trial:
        block = self._blocks[bisect.bisect_right(self._blocks, number, key=lambda block: block.first) - 1]
        place, index = divmod(number - block.first, block.each)
        control = self.control_of(number)
        entry, members = self._on_axes(control, 0) if control else self.candidate(block.candidates[place])
        index, seed = divmod(index, len(block.seeds) or 1)
        scenario = _point(self._plan.scenario_axes, index) + [("seed", text) for text in block.seeds[seed : seed + 1]]
        noise = params.text(scenario)
        return Trial(entry, members + scenario, noise if self._plan.scoring.version == 1 else params.whole_numbers(noise))

    def control_of(self, trial: int) -> Control | None:
        return self._plan.controls[(trial - self._controls.first) // self._controls.each] if trial in self.of_controls else None

    def candidate(self, number: int) -> Candidate:
        if self.driven:
            return self._asked[number][0]
        entries = self._plan.entries
        return self._on_axes(entries[number // points(self._plan.candidate_axes)] if entries else None, number)

    def _on_axes(self, entry: Entry | None, index: int) -> Candidate:
        name = [("name", params.quote(entry.name.encode()).decode())] if entry else []
        if self._plan.suite and entry:
            return Candidate(entry, name + suite.members(self._plan.suite, entry))
        return Candidate(entry, name + _point(self._plan.candidate_axes, index))

    def furthest(self) -> Sequence[int]:
        """The candidates that no round has dropped."""
        return self._promotions[-1].candidates if self._promotions else range(self.candidates)

    def promotions(self, candidate: int) -> int:
        def lacks(block: _Block) -> bool:
            at = bisect.bisect_left(block.candidates, candidate)
            return at == len(block.candidates) or block.candidates[at] != candidate

        # Each round's candidates are among those of the round before.
        return bisect.bisect_left(self._promotions, True, key=lacks)

    def ranked_on(self, candidate: int) -> Iterator[int]:
        blocks = [self._asked[candidate][1] if self.driven else self._own, *self._promotions[: self.promotions(candidate)]]
        finalist = self.confirmed and blocks[-1] is self._blocks[-1]
        for block in blocks[-1:] if finalist else blocks:
            yield from block.trials_of(candidate)

    def places(self) -> int:
        """How many candidates the plan's rule takes into the next round. It is 0 if the rule has no more rounds."""
        if self.rounds < len(self._search.halving):
            return self._search.halving[self.rounds].candidates
        return self._search.confirm.top if self._search.confirm and not self.confirmed else 0

    def promote(self, candidates: list[int]) -> None:
        rungs, confirm = self._search.halving, self._search.confirm
        if confirm and self.rounds >= len(rungs):
            seeds, self.confirmed = confirm.seeds, True
        else:
            seeds = self._plan.seeds[rungs[self.rounds - 1].seeds : rungs[self.rounds].seeds]
        self._promotions.append(self._add(candidates, seeds))
        self.rounds += 1

    def ask(self, table: Table) -> None:
        require(self.driven and not self.confirmed, "the study takes no new candidates")
        check_table(table)
        names = Counter(column.name for axis in [table, *self._plan.scenario_axes] for column in axis.columns)
        names["seed"] += bool(self._plan.seeds or self._search.confirm)
        require(max(names.values()) == 1, f"the name {names.most_common(1)[0][0][:40]!r} is used twice")
        block = self._add(range(self.candidates, self.candidates + rows(table)), self._plan.seeds)
        for row in range(rows(table)):
            members = _point([table], row)
            point = params.whole_numbers(params.text(sorted(members)))
            require(point not in self._asked_points, f"the candidate {point.decode()[:200]} has been asked before")
            self._asked_points.add(point)
            self._asked.append((Candidate(self._entry_named(table, row), members), block))
        self.candidates += rows(table)
        self.rounds += 1

    def _entry_named(self, table: Table, row: int) -> Entry | None:
        if not self._entries:
            return None
        column = table.columns[0]
        name = jsontext.parse(column.values[row] or "null")
        require(column.name == "name" and type(name) is str and name in self._entries, "an asked candidate names no file of the plan")
        return self._entries[name]
