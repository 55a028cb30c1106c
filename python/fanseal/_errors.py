"""One exception for each exit code of the commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._batch import Batch


class Error(Exception):
    """A command failed. The text is its own message."""

    exit_code: int
    batch: Batch | None = None
    """The results so far, if the batch got as far as a bundle."""


class FindingError(Error):
    """The batch is sealed, and trials disagreed, a control failed, or every trial failed."""

    exit_code = 1
    batch: Batch


class UsageError(Error, ValueError):
    """The input is bad, and nothing ran."""

    exit_code = 2


class IncompleteError(Error):
    """The batch stopped short. The same call resumes it."""

    exit_code = 3


class VerificationError(Error):
    """The bundle or its page failed a check."""

    exit_code = 4


def error_for(exit_code: int, message: str) -> Error:
    for kind in (FindingError, UsageError, IncompleteError, VerificationError):
        if kind.exit_code == exit_code:
            return kind(message)
    return IncompleteError(f"the command was killed (status {exit_code}); the same call resumes\n{message}".rstrip())
