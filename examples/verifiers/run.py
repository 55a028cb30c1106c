"""Runs vf-eval on eval.toml with a scripted model, which knows how to mend one of the two scripts. Arguments go to vf-eval."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from scripted import call, serving
from verifiers.v1.cli.eval.main import main

STEPS = [
    ("bash", {"command": "cat sum.sh; seq 3 | sh sum.sh"}),
    ("edit", {"path": "sum.sh", "old_str": "total - n", "new_str": "total + n"}),
    ("bash", {"command": "seq 3 | sh sum.sh"}),
]


def reply(request: dict[str, Any]) -> dict[str, Any]:
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    if len(results) < len(STEPS):
        return call(len(results), *STEPS[len(results)])
    return {"content": f"It now says that 1 + 2 + 3 is {results[-1].strip()}."}


if __name__ == "__main__":
    with serving(reply) as url:
        main(["@", str(Path(__file__).with_name("eval.toml")), "--client.base-url", url, *sys.argv[1:]])
