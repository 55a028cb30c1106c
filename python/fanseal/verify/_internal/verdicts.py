"""Gives each trial its verdict as its copies come in, and counts the verdicts."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from . import digests, metrics
from .metrics import Metrics, Score
from .results import last_output
from .rooms import Rooms
from .shapes import NO_DIGEST, Digest, Plan, Receipt, Result
from .trials import Trials

_CRASHES_FOR_A_COPY = 3


class Outcome(NamedTuple):
    verdict: str
    score: Score | None = None
    cross_engine: bool = False
    approximate: bool = False


_INCOMPLETE = Outcome("incomplete")


@dataclass(slots=True)
class _Copies:
    """What the rooms have said about one stage of one trial."""

    answered: tuple[str, ...] = ()
    crashed: tuple[str, ...] = ()
    failed: bool = False
    first_success: Digest = NO_DIGEST
    # None if the first success is unusable.
    score: Score | None = None
    inexact: bool = False
    differ: bool = False
    # The metrics of each success, under compare: metrics and until the stage has its copies.
    compared: tuple[Metrics | None, ...] = ()

    def disagree(self) -> bool:
        return bool(self.first_success) and (self.differ or self.failed)

    def rooms(self) -> set[str]:
        crashed = () if self.first_success else (room for room, count in Counter(self.crashed).items() if count >= _CRASHES_FOR_A_COPY)
        return {*self.answered, *crashed}


class Verdicts:
    def __init__(self, plan: Plan, trials: Trials, rooms: Rooms) -> None:
        self._plan, self._trials, self._rooms = plan, trials, rooms
        self._stages: dict[str, dict[int, _Copies]] = {stage: {} for stage in rooms.stages}
        # The checker's requests that still lack an answer, under compare: metrics.
        self._unchecked: dict[int, set[Digest]] = {}
        self._counts: Counter[str] = Counter()
        self._declined: dict[int, set[str]] = {}

    def counts(self) -> dict[str, int]:
        """Returns what a seal must say. It leaves out the controls."""
        trials = self._trials.count - len(self._trials.of_controls)
        finished = {verdict: self._counts[verdict] for verdict in ("agreed", "unchecked", "failed", "disagreed")}
        kinds = {kind: self._counts[kind] for kind in ("cross_engine", "approximate")}
        return {"trials": trials, **finished, "incomplete": trials - sum(finished.values()), **kinds}

    def settled(self) -> bool:
        return self._counts["complete"] + self.unsupported() == self._trials.count

    def is_set_aside(self, trial: int) -> bool:
        return bool(self._plan.suite and self._plan.suite.problems[self._plan.entries[trial].problem].unsupported)

    def unsupported(self) -> int:
        """Counts the trials of a suite that too few of the rooms can run."""
        return sum(map(self._is_unsupported, range(self._trials.count))) if self._plan.suite else 0

    def _is_unsupported(self, trial: int) -> bool:
        if self.is_set_aside(trial):
            return True
        copies, rooms = self._stages["program"].get(trial, _Copies()), self._rooms
        declined, have = self._declined.get(trial, set()) - {*copies.answered}, copies.rooms()
        if not declined or copies.disagree() or (count := rooms.copies("program", have)) >= (self._plan.agree.copies or 2):
            return False
        able = rooms.qualified - declined
        if self._plan.agree.copies == 0:
            return not (able & rooms.rosters["program"]) - have
        return all(rooms.copies("program", {*have, room}) == count for room in able)

    def copies(self, stage: str, trial: int) -> set[str]:
        """Returns the rooms that have given a copy."""
        return self._stages[stage].get(trial, _Copies()).rooms()

    def checker_decided(self, trial: int) -> bool:
        first = self._stages["program"].get(trial)
        return bool(first and first.score and not first.disagree()) and self.outcome(trial) is not _INCOMPLETE

    def surprised(self) -> bool:
        return self._counts["surprises"] > 0

    def add(self, run: Receipt, ending: str, result: Result | None, checks: Digest) -> None:
        """Counts a run or a session. checks is the digest of the checker's request that it makes or answers."""
        if run.purpose == "triage" or not (ending or run.unanswered == "declined"):
            return
        self._count(run.trial, -1)
        if ending:
            self._add_copy(run, ending, result, checks)
        else:
            self._declined.setdefault(run.trial, set()).add(run.room)
        self._count(run.trial, +1)

    def _add_copy(self, run: Receipt, ending: str, result: Result | None, checks: Digest) -> None:
        copies = self._stages[run.stage].setdefault(run.trial, _Copies())
        wanted = self._lacks_copies(run.stage, run.trial)
        if ending == "crash" and copies.crashed.count(run.room) < _CRASHES_FOR_A_COPY:
            copies.crashed += (run.room,)
        if ending != "crash" or self._crashed_out(copies):
            if run.room not in copies.answered:
                copies.answered += (run.room,)
            if result and ending == "ok":
                self._add_success(copies, result, submits=run.stage == "program" and bool(self._plan.checker), usable=bool(checks))
            else:
                copies.failed = True
        if self._plan.agree.compare and checks:
            waiting = self._unchecked.pop(run.trial, set())
            if run.stage == "program" and wanted and ending == "ok":
                waiting.add(checks)
            elif run.stage == "checker" and (ending != "crash" or run.room in copies.rooms()):
                waiting.discard(checks)
            if waiting:
                self._unchecked[run.trial] = waiting
        if copies.disagree() or not self._lacks_copies(run.stage, run.trial):
            copies.compared = ()

    def _crashed_out(self, copies: _Copies) -> bool:
        """In format 1, a stage's third crash in any rooms is a failed copy, and the last that it needs."""
        return self._plan.scoring.version == 1 and len(copies.crashed) >= _CRASHES_FOR_A_COPY

    def _add_success(self, copies: _Copies, result: Result, submits: bool, usable: bool) -> None:
        plan, stdout = self._plan, last_output(result).stdout
        own = digests.of_compared(stdout, result.artifacts)
        found = metrics.find(stdout, plan.scoring.version) if metrics.needed(plan) and not submits else None
        score = (Score(True, 0) if usable else None) if submits else metrics.score(plan, found)
        if not copies.first_success:
            copies.first_success, copies.score = own, score
            copies.compared = (found,) if plan.agree.compare and not submits else ()
        elif own != copies.first_success:
            copies.inexact = True
            copies.differ |= not (plan.agree.compare and self._agrees(copies, found, score))
            copies.compared += (found,) if copies.compared else ()
            if score and copies.score:
                worse = max if plan.scoring.metric and plan.scoring.metric.goal == "minimize" else min
                copies.score = copies.score._replace(value=worse(copies.score.value, score.value))

    def _agrees(self, copies: _Copies, found: Metrics | None, score: Score | None) -> bool:
        rule, known = self._plan.agree, copies.score
        if copies.compared:
            return all(metrics.agree(rule, found, other) for other in copies.compared)
        if score and known:
            return score.passed == known.passed and metrics.within(rule, abs(score.value - known.value), score.value, known.value)
        return score == known

    def _lacks_copies(self, stage: str, trial: int) -> bool:
        copies = self._stages[stage].get(trial)
        if not copies or (stage == "checker" and trial in self._unchecked):
            return True
        if self._crashed_out(copies):
            return False
        if self._plan.agree.copies == 0:
            declined = self._declined.get(trial, set()) - {*copies.answered} if stage == "program" else set()
            too_few = bool(declined) and self._rooms.copies(stage, copies.rooms()) < 2
            return too_few or not self._rooms.rosters[stage] - declined <= copies.rooms()
        return self._rooms.copies(stage, copies.rooms()) < self._plan.agree.copies

    def outcome(self, trial: int) -> Outcome:
        approximate, score = False, None
        for stage, by_trial in self._stages.items():
            copies = by_trial.get(trial)
            if copies and copies.disagree():
                return Outcome("disagreed")
            if not copies or self._lacks_copies(stage, trial):
                return _INCOMPLETE
            if not copies.score:
                return Outcome("failed")
            approximate, score = approximate or copies.inexact, copies.score
        if self._plan.agree.copies == 1:
            return Outcome("unchecked", score)
        return Outcome("agreed", score, self._rooms.engines("program", self._stages["program"][trial].answered) > 1, approximate)

    def _count(self, trial: int, step: int) -> None:
        outcome = self.outcome(trial)
        if outcome is _INCOMPLETE:
            return
        self._counts["complete"] += step
        if control := self._trials.control_of(trial):
            self._counts["surprises"] += step * (control.must_pass != bool(outcome.score and outcome.score.passed))
            return
        self._counts[outcome.verdict] += step
        self._counts["cross_engine"] += step * outcome.cross_engine
        self._counts["approximate"] += step * outcome.approximate
