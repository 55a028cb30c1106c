"""Runs a study whose candidates the caller chooses, a round at a time."""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import TYPE_CHECKING, Any

from ._batch import Batch, load
from ._command import Command
from ._errors import FindingError, IncompleteError, UsageError
from ._options import Options, StrPath, bundle_location, enqueue_flags
from ._progress import progress_for
from ._sweep import Sweep, SweepFile
from ._values import plain

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Study:
    """Opens the rooms and the bundle, or resumes the bundle, and keeps them open between rounds.

    Only `seal`, or the clean end of a `with` block, seals it. After an exception, Ctrl-C or a crash, the same call resumes.
    """

    def __init__(self, sweep: Sweep, bundle: StrPath | None = None, *, quiet: bool = False, **options: Unpack[Options]) -> None:
        self.bundle = bundle_location(bundle)
        self._sealed: Batch | None = None
        self._turn = threading.Lock()
        flags = [*enqueue_flags(options), f"-bundle={self.bundle}", "-drive", "-progress=json"]
        with ExitStack() as stack:
            self._file = file = SweepFile(sweep, self.bundle)
            stack.callback(file.close)
            # The end of stdin would otherwise seal, and it also comes when this process is killed.
            self._command = Command("enqueue", [file.path, *flags], progress_for(quiet), file.reword, first_input=b'{"seal": false}\n')
            stack.callback(self._command.stop)
            self._stop = weakref.finalize(self, stack.pop_all().close)
        with self._exchange():
            self._answer()

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        with self._turn:
            if not self._stop.alive:
                raise UsageError(f"{self.bundle}: the study is " + ("sealed" if self._sealed else "paused; open a new Study to resume it"))
            try:
                yield
            except BaseException:
                # An answer may still be on its way, and would be taken for the next one.
                self.pause()
                raise

    def _answer(self) -> dict[str, Any]:
        for line in self._command.output():
            # A line is cut short if the command is killed as it writes.
            if line.endswith(b"\n"):
                answer: dict[str, Any] = json.loads(line)
                return answer
        self._finish()
        raise IncompleteError(f"{self.bundle}: enqueue ended without an answer")

    def _finish(self) -> None:
        for _ in self._command.output():
            pass
        try:
            self._command.check()
        except FindingError as finding:
            finding.batch = self._sealed = load(self.bundle)
            raise

    def evaluate(self, candidates: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Runs one round, and returns the export's candidates in the order asked. A point is never run twice.

        A bad candidate raises UsageError, and the study goes on.
        """
        points = plain(list(candidates) if isinstance(candidates, Iterator) else candidates, "candidates")
        if not isinstance(points, list):
            raise UsageError("evaluate takes a list of dicts, such as [{'kp': 3}]")
        with self._exchange():
            self._command.send(json.dumps({"candidates": points}).encode() + b"\n")
            answer = self._answer()
        if not answer["ok"]:
            raise UsageError(self._file.reword(answer["error"]))
        return list(answer["candidates"])

    @property
    def batch(self) -> Batch:
        """The results so far, those from before a resumption included."""
        return self._sealed or load(self.bundle)

    def seal(self) -> Batch:
        """Runs the sweep's `search.confirm`, if it has one, and finishes the bundle for good."""
        if self._sealed is None:
            with self._exchange():
                self._command.send(b'{"seal": true}\n')
                self._command.end_input()
                self._finish()
                self._stop()
            self._sealed = load(self.bundle)
        return self._sealed

    def pause(self) -> None:
        """Closes the rooms, and leaves a bundle that resumes."""
        self._stop()

    def __enter__(self) -> Study:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if kind is None and self._stop.alive:
            self.seal()
        self.pause()
