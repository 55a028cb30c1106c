"""Checks the runs that were carried over from earlier batches."""

from collections import Counter
from operator import attrgetter

from .digests import sha256
from .errors import require
from .keys import stored_key
from .receipts import open_receipt
from .shapes import Digest, Receipt, Run

_SHARED = attrgetter("record_sha256", "stage", "room", "engine", "ending", "cpu_us")


class Reused:
    def __init__(self, repeater: Digest | None) -> None:
        """repeater is the ID of the bundle's key, if its plan may repeat a checker's run."""
        self._repeater, self.repeated = repeater, 0
        self.by_key: Counter[Digest] = Counter()
        """The number of reused runs, by the ID of the key that signed their originals."""
        self._trial_here: dict[tuple[str, int], int] = {}

    def add(self, run: Run, receipt: Receipt) -> Receipt | None:
        """Returns the run's first receipt, if it has one."""
        if not run.original:
            require(not receipt.original_sha256, "the receipt is for a reused run, and its original is not there")
            return None
        require(receipt.original_sha256 == sha256(run.original.envelope.payload), "the original is not the one that the receipt names")
        key = stored_key(run.original.key)
        first = open_receipt(run.original.envelope, key, version=2)
        require(not run.request, "a live call cannot be reused")
        require(not first.original_sha256, "the original is not the receipt of the batch that made the run")
        same = _SHARED(first) == _SHARED(receipt) and (first.purpose == "triage") == (receipt.purpose == "triage")
        require(same, "the reused run differs from its original")
        require(not (receipt.billed_ms or run.settles), "a reused run is billed again")
        if first.batch == receipt.batch:
            repeats = receipt.stage == "checker" and key.id == self._repeater and first.plan_sha256 == receipt.plan_sha256
            require(repeats, "the original is neither another batch's, nor a check in this suite")
            self.repeated += 1
            return first
        here = run.trial if receipt.stage == "checker" else self._trial_here.setdefault((first.batch, first.trial), run.trial)
        require(here == run.trial, f"trial {run.trial} reuses the runs that trial {here} has")
        self.by_key[key.id] += 1
        return first
