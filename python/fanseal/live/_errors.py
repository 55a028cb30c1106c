"""What can go wrong with a call."""

from __future__ import annotations

import errno

from .._errors import IncompleteError, UsageError


class LostError(IncompleteError):
    """The sandbox, `enqueue` or the place for the record is gone. It is the machine's trouble, and says nothing of the agent."""


class UnsupportedError(UsageError):
    """The room cannot give this sandbox, or this user."""


class CallError(UsageError):
    """The call could not be carried out, and the session goes on. `code` is the protocol's, such as `no_user`."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


_ERRNOS = {
    "not_found": errno.ENOENT,
    "permission": errno.EACCES,
    "is_folder": errno.EISDIR,
    "not_folder": errno.ENOTDIR,
    "no_space": errno.ENOSPC,
    "too_large": errno.EFBIG,
    "no_process": errno.EPIPE,
}


def error_for(code: str, message: str) -> Exception:
    if code in _ERRNOS:
        return OSError(_ERRNOS[code], message)
    if code == "lost":
        return LostError(message)
    return UnsupportedError(message) if code == "unsupported" else CallError(message, code)
