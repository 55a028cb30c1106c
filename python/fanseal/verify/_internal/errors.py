"""The ways in which a verification ends early."""


class Damaged(Exception):
    """The bundle is damaged or forged."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.line = line
        """Counts from 1 over the whole bundle, and is 0 if no line is at fault."""


class NewerFormat(Exception):
    """The bundle calls for a newer verifier, which is no sign of forgery."""


class BadInput(Exception):
    """A path or a key file cannot be used, so nothing was checked."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Damaged(otherwise)
