"""Reads a bundle from its first line to its last, and applies each line's rules."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from . import lines, plan, ranking, shapes
from .digests import sha256
from .encoding import decode
from .errors import BadInput, Damaged, NewerFormat, require
from .keys import stored_key
from .lines import RawLine
from .receipts import open_receipt
from .reuse import Reused
from .rooms import Rooms
from .runs import Runs
from .trials import Trials
from .verdicts import Verdicts

_LINE_TYPE = "application/vnd.fanseal.line+json"
_MOST_UNSIGNED_BYTES = 32 << 20
_FORMAT = re.compile(rb'"format" *: *([0-9]{1,18})[ ,}]')
_FINAL_CAUSES = "timeout memory output_limit crash exit bad_output checker limit nondeterministic engine room unknown".split()


class Timestamp(NamedTuple):
    """An authority's response, which reading a bundle does not look inside, and the digest that it must be for."""

    response: bytes
    of: shapes.Digest


def read(location: str | os.PathLike[str]) -> "Bundle":
    """Checks every line of a folder or an exported file, and raises Damaged, NewerFormat, BadInput or OSError if it cannot.

    The caller must still decide whether it trusts the bundle's key, and whether it needs a seal.
    """
    path, bundle = Path(location), None
    for line in lines.read(path):
        try:
            if bundle:
                bundle.add(line)
            else:
                bundle = Bundle(line)
            require(not line.ends_file or line.type in ("checkpoint", "seal"), "the file is cut short after it: no checkpoint or seal ends it")
        except Damaged as error:
            raise Damaged(str(error), line.number) from None
    assert bundle, "a file with no line is damaged"
    if path.is_dir():
        with lines.open_file(path / "harness.pub") as file:
            # A tool such as git may have converted the line ends.
            require(file.read(4096).replace(b"\r", b"") == bundle.key.pem, "harness.pub is not the key that signed the bundle")
    return bundle


def _format_of(first: RawLine) -> int:
    if first.type == "receipts":
        raise BadInput("this is one trial's receipts, and not a bundle; check it with report -verify")
    version = int(found[1]) if (found := _FORMAT.search(first.text)) else 0
    if version > max(shapes.LINES):
        raise NewerFormat(f"this is format {version}, and this version reads up to format {max(shapes.LINES)}: upgrade fanseal")
    require(version and first.type == "plan", "the bundle does not start with its plan")
    return version


class Bundle:
    """A batch, as far as its lines have been checked."""

    def __init__(self, first: RawLine) -> None:
        self.format = _format_of(first)
        line = decode(first.text, shapes.PlanLine, self.format)
        require(not line.prev and line.format == self.format, "the plan does not start the chain")
        self.batch, self.plan, self.key = line.batch, line.plan, stored_key(line.key)
        self._check_signature(first, line.sig)
        plan.check(self.plan, self.format)
        # No string can hold these keys, whose quotes it would escape.
        self.plan_text = first.text[first.text.index(b',"plan":') + len(b',"plan":') : first.text.rindex(b',"sources":')]
        self._plan_digest, self._first_line = sha256(self.plan_text), sha256(first.text)
        self._created_ms = line.created_unix_ms
        self.sources = plan.Sources(self.plan)
        self.sources.add(line.sources)
        self.trials = Trials(self.plan)
        self.rooms = Rooms(self.plan)
        self.verdicts = Verdicts(self.plan, self.trials, self.rooms)
        self.runs = Runs(self.plan, self.sources, self.trials, self.rooms, self.verdicts)
        self.reused = Reused(self.key.id if self.plan.suite else None)
        self.redone: set[int] = set()
        self.seal: shapes.Seal | None = None
        self.plan_stamp: Timestamp | None = None
        self.seal_stamp: Timestamp | None = None
        self._has_round_line = False
        self.lines, self._head, self._unsigned_bytes = 1, self._first_line, 0
        self.runs.countersignatures.add_basis(0, self._head)

    def ranking(self) -> list[ranking.Standing]:
        """Returns the candidates, best first. There are none in a suite, or while a trial is incomplete."""
        if self.plan.suite or not self.verdicts.settled():
            return []
        return ranking.rank(self.plan, self.trials, self.verdicts, range(self.trials.candidates))

    def add(self, raw: RawLine) -> None:
        require(not self.seal, "a line follows the seal")
        require(raw.type in shapes.LINES[self.format] and raw.type != "plan", f"no line of format {self.format} can start {raw.text[:30]!r} here")
        line: shapes.Line = decode(raw.text, shapes.LINES[self.format][raw.type], self.format)
        if isinstance(line, (shapes.Round, shapes.Close, shapes.Checkpoint, shapes.Seal)):
            self._check_signature(raw, line.sig)
        require(line.prev == self._head, f"it does not follow line {self.lines}: that line was changed, or lines were dropped, added or moved here")
        require(bool(self.sources.missing) == (raw.type == "sources"), "the plan's sources must follow it, all of them and no more")
        first_trial = self.trials.count if raw.type == "round" else 0
        self._apply(line)
        self._unsigned_bytes = 0 if raw.type == "checkpoint" else self._unsigned_bytes + raw.is_small * len(raw.text)
        require(self._unsigned_bytes <= _MOST_UNSIGNED_BYTES, "no checkpoint follows within the limit of 32 MiB")
        self.lines, self._head = raw.number, sha256(raw.text)
        if raw.type in ("timestamp", "round"):
            self.runs.countersignatures.add_basis(first_trial, self._head)
        if isinstance(line, shapes.Seal) and line.timestamp:
            self.seal_stamp = Timestamp(line.timestamp, sha256(raw.text[: raw.text.rindex(b',"timestamp":')] + b"}"))

    def _check_signature(self, raw: RawLine, signature: bytes) -> None:
        unsigned = raw.text[: raw.text.rindex(b',"sig":')] + b"}"
        require(self.key.signed(_LINE_TYPE, unsigned, signature), f"the {raw.type} line's signature is wrong")

    def _apply(self, line: shapes.Line) -> None:
        if isinstance(line, shapes.Run):
            receipt = open_receipt(line.envelope, self.key, self.format)
            require((receipt.batch, receipt.plan_sha256) == (self.batch, self._plan_digest), "the receipt belongs to another batch")
            self.runs.add(line, receipt, self.reused.add(line, receipt))
        elif isinstance(line, shapes.Close):
            self.runs.close(line)
        elif isinstance(line, shapes.Sources):
            self.sources.add(line.sources)
        elif isinstance(line, shapes.Room):
            self.rooms.add(line)
        elif isinstance(line, shapes.Roster):
            self.rooms.fix_roster(line)
        elif isinstance(line, shapes.Reserve):
            self.rooms.reserve(line)
        elif isinstance(line, shapes.Release):
            self.rooms.release(line.settles, line.billed_ms)
        elif isinstance(line, shapes.Pause):
            require(line.cause in ("room_fault", "budget", "cancelled"), f"{line.cause[:40]!r} is no cause for a pause")
        elif isinstance(line, shapes.Checkpoint):
            require(line.lines == self.lines, f"the checkpoint covers {line.lines} lines, and {self.lines} come before it")
        elif isinstance(line, shapes.Redo):
            require(0 <= line.trial < self.trials.count and line.trial not in self.runs.trials_run, f"trial {line.trial} cannot be redone here")
            require(line.cause in _FINAL_CAUSES, f"{line.cause[:40]!r} is no cause to redo a trial")
            self.redone.add(line.trial)
        elif isinstance(line, shapes.Timestamp):
            in_time = not (self.plan_stamp or self._has_round_line or self.runs.count)
            require(in_time and line.response, "the plan can have one timestamp, before any round or run")
            self.plan_stamp = Timestamp(line.response, self._first_line)
        elif isinstance(line, shapes.Round):
            self._has_round_line = True
            self._add_round(line)
        elif isinstance(line, shapes.Seal):
            self._add_seal(line)

    def _add_round(self, line: shapes.Round) -> None:
        require(line.round == self.trials.rounds, f"round {line.round} comes where round {self.trials.rounds} should")
        require(self.verdicts.settled() and not self.runs.open_sessions, "a round begins before the earlier trials are complete")
        require(not self.verdicts.surprised(), "a round begins after a control gave the wrong result")
        require(bool(line.asked) != bool(line.promoted), "a round either asks or promotes")
        if line.asked:
            self.trials.ask(line.asked)
            return
        best = ranking.to_promote(self.plan, self.trials, self.verdicts)
        require(line.promoted == best, f"round {line.round} does not promote the candidates that ranked highest")
        self.trials.promote(best)

    def _add_seal(self, seal: shapes.Seal) -> None:
        require(not self.runs.open_sessions, "the batch is sealed with sessions that have no close")
        require(seal.stopped == self.verdicts.surprised(), "the seal and the controls differ on whether the batch had to stop")
        if not seal.stopped:
            require(self.verdicts.settled(), "the batch is sealed, but trials lack the copies that the plan asks for")
            due = ranking.to_promote(self.plan, self.trials, self.verdicts)
            require(not due, f"the study is sealed before round {self.trials.rounds}, which its plan asks for")
        for name, found in {**self.verdicts.counts(), "runs": self.runs.count, "started_unix_ms": self._created_ms}.items():
            require(getattr(seal, name) == found, f"the seal has {getattr(seal, name)} for {name}, and the lines before it give {found}")
        self.seal = seal
