"""Shows a command's progress and messages, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Mapping
from html import escape
from typing import Any


class Progress:
    """Shows nothing."""

    def update(self, counts: Mapping[str, float]) -> None:
        pass

    def say(self, lines: list[str]) -> None:
        pass

    def close(self) -> None:
        pass


def describe(counts: Mapping[str, float]) -> str:
    parts = [f"{counts['done']:,} of {counts['trials']:,} trials"]
    parts += [f"{counts[key]:,} {key}" for key in ("failed", "disagreed") if counts[key]]
    if counts["cost_usd"]:
        parts.append(f"${counts['cost_usd']:.4f}")
    return (f"round {counts['round']:d}: " if counts["round"] else "") + ", ".join(parts)


class Terminal(Progress):
    LOG_SECONDS = 5

    def __init__(self) -> None:
        self._width = 0
        self._logged = time.monotonic()

    def update(self, counts: Mapping[str, float]) -> None:
        text = describe(counts)
        if sys.stderr.isatty():
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(text)
        elif time.monotonic() - self._logged >= self.LOG_SECONDS:
            self._logged = time.monotonic()
            print(text, file=sys.stderr)

    def say(self, lines: list[str]) -> None:
        self.close()
        print(*lines, sep="\n", file=sys.stderr)

    def close(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0


class Notebook(Progress):
    """One output that is redrawn in place, which needs no widget extension."""

    def __init__(self, display: Any) -> None:
        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        self._bar = self._counts = ""
        self._notices: deque[str] = deque(maxlen=100)
        self._summary: deque[str] = deque(maxlen=200)

    def update(self, counts: Mapping[str, float]) -> None:
        if (text := describe(counts)) != self._counts:
            self._counts = text
            self._bar = f'<progress value="{counts["done"]:d}" max="{counts["trials"]:d}"></progress> {text}'
            self._draw()

    def say(self, lines: list[str]) -> None:
        for line in lines:
            (self._notices if line.startswith("enqueue: ") else self._summary).append(line)
        self._draw()

    def _draw(self) -> None:
        def block(lines: deque[str]) -> str:
            return '<pre style="white-space: pre-wrap; font-size: 90%">' + escape("\n".join(lines)) + "</pre>"

        html = f'<div class="tex2jax_ignore mathjax_ignore">{block(self._notices)}{self._bar}'
        if self._summary:
            html += f"<details><summary>What enqueue said</summary>{block(self._summary)}</details>"
        self._output.update({"text/html": html + "</div>", "text/plain": "\n".join([*self._notices, self._counts])}, raw=True)


def progress_for(quiet: bool) -> Progress:
    if quiet:
        return Progress()
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return Notebook(ipython.display.display)
    return Terminal()
