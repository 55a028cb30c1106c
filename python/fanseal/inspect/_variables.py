"""Compose's ${VARIABLES}. Values end up in a sandbox and in the bundle, so this machine's are used only with the user's consent."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

_DEEPEST = 20
_TOKEN = re.compile(r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(\}|:?[-+?])|\$\{|\}", re.ASCII)


@dataclass(frozen=True)
class Variables:
    """Its methods raise ValueError, and never with a variable's value."""

    metadata: Mapping[str, object]
    machine: Mapping[str, str | None]
    passed: Collection[str]

    def get(self, name: str) -> str | None:
        for key, value in self.metadata.items():
            if name == f"SAMPLE_METADATA_{key.replace(' ', '_').upper()}":
                return str(value)
        if name in self.machine and name not in self.passed:
            raise ValueError(
                f"{name} would come from this machine, and be shown to the agent and kept in the bundle; "
                f"write its value in the file or, if it is no secret, set FANSEAL_PASS_ENV={name}"
            )
        return self.machine.get(name)

    def expand(self, text: str) -> str:
        return self._expand(text, 0, depth=0, wanted=True)[0]

    def _expand(self, text: str, at: int, *, depth: int, wanted: bool) -> tuple[str, int]:
        """Reads to the end of the text or, within ${...}, past its brace. Text that is not wanted looks up no variable."""
        if depth > _DEEPEST:
            raise ValueError(f"variables are nested more than {_DEEPEST} deep")
        parts = []
        while token := _TOKEN.search(text, at):
            parts.append(text[at : token.start()])
            name, operator, at = token[1] or token[2], token[3] or "}", token.end()
            if token[0] == "}" and depth:
                return "".join(parts), at
            if token[0] == "${":
                raise ValueError("a variable is written ${NAME} or ${NAME:-default}; write $$ for a dollar sign")
            if not name:
                parts.append(token[0][0])
                continue
            value = self.get(name) if wanted else ""
            present = bool(value) if operator[0] == ":" else value is not None
            kind, other = operator[-1], ""
            takes_other = kind == ("+" if present else "-")
            if kind != "}":
                other, at = self._expand(text, at, depth=depth + 1, wanted=wanted and takes_other)
            if wanted and not present and kind in "}?":
                raise ValueError(f"{name} has no value; give it a default, as in ${{{name}:-text}}, or write $$ for a dollar sign")
            parts.append(other if takes_other else value or "")
        if depth:
            raise ValueError("a ${ has no closing brace")
        return "".join(parts) + text[at:], len(text)
