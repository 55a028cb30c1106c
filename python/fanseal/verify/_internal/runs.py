"""The rules for run and close lines."""

from typing import NamedTuple

from . import digests, results
from .countersignatures import Countersignatures
from .errors import Damaged, require
from .plan import MOST_TRIALS, Sources
from .requests import Requests
from .rooms import Rooms, check_duration
from .shapes import NO_DIGEST, Close, Digest, Plan, Receipt, Request, Result, Run, Template
from .trials import Trials
from .verdicts import Verdicts


class _Call(NamedTuple):
    receipt: Receipt
    result: Result | None
    is_last: bool
    # The digest of the checker's request that this run makes or answers.
    checks: Digest

    def ends_early(self) -> bool:
        return not self.result or (self.receipt.sequence == 1 and self.receipt.ending != "ok")


def _is_well_formed(request: Request) -> bool:
    """Reports whether a live request has only the fields of its kind, so that its digest covers all of it."""
    if request.kind == "javascript":
        lists = (request.files, request.steps, request.artifacts, request.argv, request.env, request.folders, request.outputs)
        return not any((*lists, request.user, request.sandbox, request.folder, request.process, request.read_bytes, request.label))
    return request.kind == "project" and not request.code and all(map(results.is_consistent, request.files))


class Runs:
    def __init__(self, plan: Plan, sources: Sources, trials: Trials, rooms: Rooms, verdicts: Verdicts) -> None:
        self._plan, self._trials, self._rooms, self._verdicts = plan, trials, rooms, verdicts
        self._live = plan.mode == "live"
        self._requests = Requests(plan, sources)
        self._outputs = results.StoredOutputs()
        self._submitted: set[tuple[int, Digest]] = set()
        self._trials_submitted: set[int] = set()
        self.countersignatures = Countersignatures(plan, trials, rooms, verdicts)
        self.count = 0
        self.first_started_ms: int | None = None
        self.trials_run: set[int] = set()
        self.open_sessions: dict[Digest, _Call] = {}

    def add(self, run: Run, receipt: Receipt, original: Receipt | None) -> None:
        self._check_place(run, receipt)
        self._rooms.check_run(receipt)
        self._check_session(receipt)
        self._check_answer(run.result, receipt, self._request(run, receipt))
        self.countersignatures.add(run, receipt, original)
        self._rooms.settle(run.settles, run.room, receipt.billed_ms)
        self.count += 1
        made_here = not original or original.batch == receipt.batch
        if made_here and (self.first_started_ms is None or receipt.started_unix_ms < self.first_started_ms):
            self.first_started_ms = receipt.started_unix_ms
        self.trials_run.add(run.trial)
        call = self._call(run.result, receipt)
        if receipt.session:
            self.open_sessions[receipt.session] = call
        else:
            self._finish(call, receipt.ending)

    def _check_place(self, run: Run, receipt: Receipt) -> None:
        require((run.trial, run.room) == (receipt.trial, receipt.room), "the line and its receipt name different trials or rooms")
        require(0 <= run.trial < (MOST_TRIALS if self._live else self._trials.count), f"the plan has no trial {run.trial}")
        require(receipt.stage in self._rooms.stages, f"the plan has no stage {receipt.stage[:40]!r}")
        require(receipt.purpose in ("triage", "control" if run.trial in self._trials.of_controls else "grading"), "the run's purpose is wrong")
        require(self._live == bool(run.request), "the calls of a live bundle, and no others, carry their requests")
        may_decline = self._plan.suite and receipt.stage == "program"
        require(may_decline or receipt.unanswered != "declined", "a room can decline only the first stage of a suite's trial")
        require(not self._verdicts.is_set_aside(run.trial), f"the plan says that no room can run trial {run.trial}")
        require(receipt.cpu_us >= 0, "the processor time is negative")
        check_duration(receipt.ended_unix_ms - receipt.started_unix_ms)

    def _check_session(self, receipt: Receipt) -> None:
        is_call = bool(self._plan.task) and receipt.stage == "program"
        require(bool(receipt.session) == is_call, "a task's calls, and no other runs, belong to a session")
        if not (before := self.open_sessions.get(receipt.session)):
            require(receipt.sequence == is_call and not receipt.previous_sha256, f"call {receipt.sequence} comes without the calls before it")
            require(not self._live or receipt.trial <= len(self.trials_run), "a live bundle's sessions are numbered in order")
            return
        last = before.receipt
        follows = (receipt.sequence, receipt.previous_sha256) == (last.sequence + 1, last.record_sha256)
        require(follows, f"call {receipt.sequence} of a session does not follow call {last.sequence}")
        require((receipt.trial, receipt.room, receipt.purpose) == (last.trial, last.room, last.purpose), "a session moves to another trial or room")
        # In a live session, other calls may have been under way.
        overlapped = self._live and self._plan.scoring.version > 1 and last.sequence > 1
        require(overlapped or not before.ends_early(), "a session goes on after a call that ended it")

    def _request(self, run: Run, receipt: Receipt) -> Request | Template:
        """Checks the digest of the run's request, and returns what its result must fit."""
        if self._plan.checker and receipt.stage == "checker":
            require((run.trial, receipt.request_sha256) in self._submitted, f"the checker was not given what trial {run.trial} submitted")
            template = self._plan.checker.template
            return Template(kind=template.kind, steps=template.steps, artifacts=template.artifacts)
        require(not run.request or _is_well_formed(run.request), "the request has fields that its digest does not cover")
        request = run.request or self._requests.first_stage(self._trials[run.trial], receipt.sequence)
        require(digests.of_request(request) == receipt.request_sha256, f"the request that was signed is not the one for trial {run.trial}")
        return request

    def _check_answer(self, result: Result | None, receipt: Receipt, request: Request | Template) -> None:
        require(bool(result) != bool(receipt.unanswered), "a run has either an answer or a reason for none")
        if not result:
            ending = "crash" if receipt.unanswered == "crashed" else ""
            require(not receipt.result_sha256 and receipt.ending == ending, "the receipt is for an answer that is not there")
            return
        require(digests.of_result(result) == receipt.result_sha256, f"the answer to trial {receipt.trial} is not the one that was signed")
        results.check(result, request, receipt.ending, self._plan.limits.output_bytes)
        if not receipt.session:
            self._outputs.add(result)

    def _call(self, result: Result | None, receipt: Receipt) -> _Call:
        if receipt.stage == "checker":
            return _Call(receipt, result, True, receipt.request_sha256)
        if self._live:
            return _Call(receipt, result, False, NO_DIGEST)
        trial = self._trials[receipt.trial]
        is_last = (receipt.sequence or 1) == self._requests.calls(trial)
        request = self._requests.checker(trial, result) if result and is_last and receipt.ending == "ok" and receipt.purpose != "triage" else None
        return _Call(receipt, result, is_last, digests.of_request(request) if request else NO_DIGEST)

    def close(self, line: Close) -> None:
        if not (call := self.open_sessions.pop(line.session, None)):
            raise Damaged("the close is for a session that is not open")
        last = call.receipt
        require((line.calls, line.last_sha256) == (last.sequence, last.record_sha256), "the close does not match the calls before it")
        self.countersignatures.close(line, last)
        self._rooms.settle(line.settles, last.room, line.billed_ms)
        if not self._live:
            # A session that was cut short through no fault of the attempt has no ending.
            self._finish(call, "timeout" if line.expired else last.ending if call.is_last or call.ends_early() else "")

    def _finish(self, call: _Call, ending: str) -> None:
        trial = call.receipt.trial
        submits = call.receipt.stage == "program" and ending == "ok" and call.checks
        if submits and (self._plan.agree.compare or trial not in self._trials_submitted):
            self._trials_submitted.add(trial)
            self._submitted.add((trial, call.checks))
        self._verdicts.add(call.receipt, ending, call.result, call.checks)
        if call.receipt.purpose != "triage" and (ending or call.receipt.unanswered == "declined"):
            self.countersignatures.note_counted(call.receipt, call.checks)
