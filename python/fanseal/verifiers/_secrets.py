"""Keeps the evaluator's secrets out of sandboxes, and so out of the bundle."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from verifiers.v1.errors import SandboxError

_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
# A shorter one, such as "postgres", turns up in ordinary commands. It is refused only as a variable of its own name.
_SHORTEST = 16
COLOCATED = "a tool server in the sandbox would need verifiers' secret and a way out; set its colocated = false"


class Secrets:
    def __init__(self) -> None:
        self._variables = {name: value for name, value in os.environ.items() if value and _NAME.search(name)}
        self._known: dict[bytes, str] = {}
        for name, value in self._variables.items():
            self.add(value, f"the evaluator's {name}")

    def add(self, value: str, what: str) -> None:
        if len(value) >= _SHORTEST:
            self._known.setdefault(_bytes(value), what)

    def check(self, place: str, *contents: str | bytes) -> None:
        for content in map(_bytes, contents):
            for value, what in self._known.items():
                if value in content:
                    raise _refusal(place, what)

    def check_variables(self, env: Mapping[str, str]) -> None:
        for name, value in env.items():
            if self._variables.get(name) == value:
                raise _refusal(f"the variable {name}", f"the evaluator's {name}")
            if name == "VF_STATE_SECRET":
                raise SandboxError(COLOCATED)
            self.check(f"the variable {name}", value)


def _bytes(content: str | bytes) -> bytes:
    return content if isinstance(content, (bytes, bytearray)) else str(content).encode(errors="surrogatepass")


def _refusal(place: str, what: str) -> SandboxError:
    return SandboxError(f"{place} holds {what}, and the bundle would keep it; do what needs that secret on the evaluator")
