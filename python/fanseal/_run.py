"""Runs a whole sweep."""

from __future__ import annotations

import json
import os
from contextlib import closing
from typing import TYPE_CHECKING, Any

from ._batch import Batch
from ._command import running
from ._errors import Error, FindingError, UsageError
from ._options import Options, StrPath, bundle_location, enqueue_flags, numbered
from ._progress import progress_for
from ._sweep import Sweep, SweepFile

if TYPE_CHECKING:
    from typing_extensions import Unpack


def run(sweep: Sweep, bundle: StrPath | None = None, *, again: bool = False, quiet: bool = False, **options: Unpack[Options]) -> Batch:
    """Runs a sweep, which is a path or a dict, into a bundle, or resumes the bundle.

    A sealed bundle is an error. With `again`, each further call instead writes BUNDLE-2, BUNDLE-3
    and so on, and reuses the runs of the one before, so a notebook's cell can be edited and run again.
    """
    where = bundle_location(bundle)
    if again:
        if bundle is None or "://" in where:
            raise UsageError("again=True numbers folders; name the first, as in bundle='out'")
        for name in numbered(where):
            if not os.path.exists(os.path.join(name, "segments")):
                where = name
                break
            options["reuse"] = name
        if not options.get("reuse"):
            options.update({"pub": None, "redo": None})
    flags = [*enqueue_flags(options), f"-bundle={where}", "-format=json", "-progress=json"]
    with closing(SweepFile(sweep, where)) as file, running("enqueue", [file.path, *flags], progress_for(quiet), file.reword) as command:
        export = b"".join(command.output())
        try:
            command.check()
        except Error as error:
            if export.endswith(b"}\n"):
                error.batch = Batch(where, json.loads(export))
                if isinstance(error, FindingError) and (causes := error.batch.summary["causes"]):
                    trial, cause = causes[0]["first_trial"], causes[0]["cause"]
                    error.args = (f"{error}\ntrial {trial} has the cause {cause}; error.batch.show({trial}) says more",)
            if ": the bundle is sealed" in str(error):
                error.args = (f"{error}\nfanseal.load reads it; with again=True, run writes a new bundle beside it, and runs only what has changed",)
            raise
    return Batch(where, json.loads(export))


def dry_run(sweep: Sweep, *, drive: bool = False, **options: Unpack[Options]) -> dict[str, Any]:
    """Checks a sweep, and returns its name, counts, scoring and search. With `drive`, it is read as a Study reads it."""
    flags = [*enqueue_flags(options), "-dry-run", "-format=json", *(["-drive"] if drive else [])]
    with closing(SweepFile(sweep)) as file, running("enqueue", [file.path, *flags], progress_for(quiet=True), file.reword) as command:
        text = b"".join(command.output())
        command.check()
    plan: dict[str, Any] = json.loads(text)
    return plan
