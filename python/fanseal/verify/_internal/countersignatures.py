"""Checks each room's own signatures against the key in its line, and those keys against the reader's."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from . import digests
from .errors import require
from .keys import stored_key
from .rooms import Rooms
from .shapes import Close, Digest, Plan, Receipt, Run
from .suite import problem_of
from .trials import Trials
from .verdicts import Verdicts

_TYPE = "application/vnd.fanseal.countersignature"


class _Handling(NamedTuple):
    """A key's room made a submission, or checked one."""

    key: str
    stage: str
    request: Digest


class Countersignatures:
    def __init__(self, plan: Plan, trials: Trials, rooms: Rooms, verdicts: Verdicts) -> None:
        self._plan, self._trials, self._rooms, self._verdicts = plan, trials, rooms, verdicts
        # The first trial and the digest of each line that fixes trials.
        self._bases: list[tuple[int, Digest]] = []
        self._crashes: set[tuple[int, bytes]] = set()
        # The sessions whose latest call says, under its room's key, that time ran out.
        self._out_of_time: set[Digest] = set()
        self._first_counted: dict[str, Receipt] = {}
        self._handled: dict[int, list[_Handling]] = {}
        self.count = 0
        # The IDs of the keys that signed something.
        self.signers: set[Digest] = set()

    def add_basis(self, first_trial: int, line: Digest) -> None:
        self._bases.append((first_trial, line))

    def add(self, run: Run, receipt: Receipt, original: Receipt | None) -> None:
        key = self._rooms.joined[run.room].key
        says_something = receipt.ending or receipt.unanswered == "declined"
        self._out_of_time.discard(receipt.session)
        if not run.room_sig:
            require(not (key and says_something), f"the run of trial {run.trial} lacks the countersignature of the room {run.room[:80]!r}")
            return
        out_of_time = receipt.unanswered == "cancelled" and receipt.session
        require(key and not run.request and (says_something or out_of_time), "the run can have no countersignature")
        signature, reused = run.room_sig[:64], original and original.batch != receipt.batch
        require(len(run.room_sig) == (96 if reused else 64) and any(signature), "the countersignature is malformed")
        basis = run.room_sig[64:].hex() if reused else next(line for first, line in reversed(self._bases) if first <= run.trial)
        served = (digests.of_served(original or receipt, basis if basis.strip("0") else "", under) for under in self._conditions(receipt))
        signed = any(stored_key(key).signed(_TYPE, digest.encode(), signature) for digest in served)
        require(signed, f"the countersignature on trial {run.trial} is not the one that the room {run.room[:80]!r} gave this run")
        if receipt.ending == "crash":
            require((run.trial, signature) not in self._crashes, f"a crash of trial {run.trial} is there twice")
            self._crashes.add((run.trial, signature))
        if out_of_time:
            self._out_of_time.add(receipt.session)
        self.count += 1
        self.signers.add(stored_key(key).id)

    def _conditions(self, receipt: Receipt) -> Iterator[dict[str, str | int]]:
        """Yields each set of conditions under which the plan lets this run be made."""
        plan, first = self._plan, receipt.stage == "program"
        language, _ = self._rooms.stages[receipt.stage]
        session = plan.task if first else None
        entry = self._trials[receipt.trial].entry
        problem = problem_of(plan, entry)
        may_share = not plan.task and receipt.purpose != "triage"
        for shared in (True, False) if may_share and plan.fresh else (False,):
            yield {
                "language": language,
                "image": session.image if session and language == "shell" else "",
                "workdir": session.workdir if session else "",
                "time_ms": ((problem and problem.session_ms) or session.session_ms) if session else plan.limits.time_ms,
                "memory_bytes": plan.limits.memory_bytes,
                "output_bytes": plan.limits.output_bytes,
                "shared": shared,
                "wants_node": bool(may_share and first and entry and entry.wants_node),
                "network": self._rooms.joined[receipt.room].network,
                "decline_code": plan.suite.decline_code if plan.suite and first and not plan.task else 0,
            }

    def close(self, line: Close, last: Receipt) -> None:
        signed = not self._rooms.joined[last.room].key or last.session in self._out_of_time
        require(signed or not line.expired, "the close says that the session expired, and its room has not countersigned that")

    def note_counted(self, run: Receipt, checks: Digest) -> None:
        """Remembers a run or a session that a verdict rests on."""
        self._first_counted.setdefault(run.room, run)
        key = self._rooms.joined[run.room].key
        if key and checks and self._plan.agree.compare and run.room in self._verdicts.copies(run.stage, run.trial):
            self._handled.setdefault(run.trial, []).append(_Handling(key, run.stage, checks))

    def doubt(self, trusted: Collection[Digest]) -> str | None:
        """Says why some verdict does not rest on these keys, with a different one for each copy."""
        if self._plan.scoring.version == 1:
            return "a format 1 bundle cannot hold countersignatures"
        if self._plan.mode == "live":
            return "live sessions are not countersigned"
        if not self._first_counted:
            return "no run counts, so no room has countersigned anything"
        for name, run in self._first_counted.items():
            which = f"the {run.stage} of trial {run.trial}, in the room {name[:80]!r},"
            if not (key := self._rooms.joined[name].key):
                return f"{which} is not countersigned"
            if stored_key(key).id not in trusted:
                return f"{which} is countersigned by the key {stored_key(key).id}, which is none of those given"
        for trial in range(self._trials.count):
            for stage in self._rooms.stages:
                copies = self._verdicts.copies(stage, trial)
                if len({self._rooms.joined[name].key for name in copies}) < self._keys_wanted(copies):
                    return f"the copies of the {stage} of trial {trial} are not countersigned by different keys"
            if not self._own_submissions_checked(trial):
                return f"the copies of trial {trial} submitted different things, and not each was checked under the key that submitted it"
        return None

    def _keys_wanted(self, copies: Collection[str]) -> int:
        return min(len(copies), self._plan.agree.copies or len(copies))

    def _own_submissions_checked(self, trial: int) -> bool:
        handled = self._handled.get(trial, [])
        if len({each.request for each in handled}) < 2 or not self._verdicts.checker_decided(trial):
            return True
        own = {each.key for each in handled if each.stage == "program" and each._replace(stage="checker") in handled}
        return len(own) >= self._keys_wanted(self._verdicts.copies("program", trial))
