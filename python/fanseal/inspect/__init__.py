"""Inspect's `sandbox="fanseal"`. Inspect finds it by its entry point. Install fanseal[inspect]; docs/inspect.md is the manual."""

import importlib.util

if importlib.util.find_spec("inspect_ai") is None:
    raise ModuleNotFoundError("fanseal.inspect needs Inspect; install it with: pip install 'inspect-ai>=0.3.299'", name="inspect_ai")

from ._sandbox import FansealSandbox

__all__ = ["FansealSandbox"]
