"""Runs verifiers' rollouts in fanseal's sandboxes, and signs every call into one bundle. docs/verifiers.md is the manual.

    [env.agent]
    runtime = { type = "custom", import_path = "fanseal.verifiers.Sandbox" }
    harness = { id = "fanseal-bash" }
"""

from importlib.util import find_spec

if find_spec("verifiers") is None:
    raise ModuleNotFoundError("fanseal.verifiers needs verifiers; install fanseal with the extra [verifiers]", name="verifiers")

from ._bash import BashConfig, BashHarness
from ._config import ContainerConfig, SandboxConfig
from ._outside import OutsideHarness
from ._recorders import seal
from ._sandbox import Container, Sandbox

__all__ = ["BashConfig", "BashHarness", "Container", "ContainerConfig", "OutsideHarness", "Sandbox", "SandboxConfig", "seal"]
