"""Reads a bundle, by way of report."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._command import running
from ._frames import frame
from ._options import Paths, StrPath, file_flags, location
from ._progress import Progress
from ._ranking import entrant_rows, ranking_html, state

if TYPE_CHECKING:
    import pandas as pd


def report(*args: str) -> str:
    with running("report", args, Progress()) as command:
        text = b"".join(command.output())
        command.check()
    return text.decode(errors="replace")


class Batch:
    """A bundle's results. `summary` is its JSON export, and `bundle` is where it lies.

    A batch stands for its bundle wherever a path is wanted, as in `reuse=batch`.
    """

    def __init__(self, bundle: str, summary: dict[str, Any], pub: Paths | None = None) -> None:
        self.bundle = bundle
        self.summary = summary
        self._pub = pub

    def _report(self, *flags: str) -> str:
        return report(self.bundle, *file_flags(self._pub), *flags)

    def _frame(self, rows_of: Callable[[dict[str, Any]], Iterable[dict[str, Any]]]) -> pd.DataFrame:
        with running("report", [self.bundle, *file_flags(self._pub), "-format=jsonl"], Progress()) as command:
            table = frame(row for line in command.output() if line.endswith(b"\n") for row in rows_of(json.loads(line)))
            command.check()
        return table

    def candidates(self) -> pd.DataFrame:
        """Returns the ranking, best first, with a column for each parameter and label."""
        table = frame(self.summary["candidates"])
        return table if table.empty else table.astype({"rank": "Int64", "metric": "float64"})

    def leaderboard(self) -> pd.DataFrame:
        """Returns a suite's entrants, best first, with a column for each pass@k."""
        return frame(entrant_rows(self.summary))

    def trials(self) -> pd.DataFrame:
        """Returns the trials in plan order, with a column for each parameter, metric and label."""
        return self._frame(lambda trial: [{field: value for field, value in trial.items() if field != "runs"}])

    def runs(self) -> pd.DataFrame:
        """Returns every run, with its trial, room, time and metrics."""
        return self._frame(lambda trial: ({"trial": trial["trial"], **run} for run in trial["runs"] or ()))

    def show(self, trial: int) -> None:
        """Prints a trial's runs and output, and where its copies differ."""
        print(self._report(f"-show={trial}"), end="")

    def page(self, folder: StrPath | None = None, *, publish: bool = False) -> Path:
        """Writes the scoreboard, by default into the bundle's folder, and returns its path."""
        if folder is None:
            folder = self.bundle if Path(self.bundle).is_dir() else "fanseal-scoreboard"
        self._report(f"-o={location(folder)}", *(["-publish"] if publish else []))
        return Path(location(folder), "index.html")

    def verify(
        self,
        pub: Paths | None = None,
        *,
        page: StrPath | None = None,
        room_pub: Paths | None = None,
        timestamp_ca: Paths | None = None,
        expect: StrPath | None = None,
    ) -> str:
        """Makes the strict check, and returns what was checked, or raises VerificationError.

        It trusts `pub`, or else the keys that `load` was given, or else your own.
        """
        files = {"pub": self._pub if pub is None else pub, "page": page, "room-pub": room_pub, "timestamp-ca": timestamp_ca, "expect": expect}
        flags = [flag for name, paths in files.items() for flag in file_flags(paths, name)]
        return report(self.bundle, "-verify", *flags)

    def __fspath__(self) -> str:
        return self.bundle

    def __repr__(self) -> str:
        return f"<Batch {self.summary['name']!r} in {self.bundle!r}: {state(self.summary)}>"

    def _repr_html_(self) -> str:
        return ranking_html(self.summary)


def load(bundle: StrPath, *, pub: Paths | None = None) -> Batch:
    """Reads a folder, an s3:// URL or an exported file, and checks its integrity. With `pub`, one of those keys must have signed it."""
    where = location(bundle)
    return Batch(where, json.loads(report(where, "-format=json", *file_flags(pub))), pub)
