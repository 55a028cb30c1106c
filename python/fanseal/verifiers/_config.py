"""The keys of a `runtime` table."""

from __future__ import annotations

from typing import Literal

from pydantic import Field
from verifiers.v1.configs.runtime import CustomRuntimeConfig, NetworkPolicyConfig


class SandboxConfig(CustomRuntimeConfig, NetworkPolicyConfig):
    import_path: str = "fanseal.verifiers.Sandbox"
    rooms: str | None = None
    """A rooms file. With none, the sandboxes are bubblewrap's."""
    room: str | None = None
    """The room to use, in place of the file's first."""
    min_isolation: Literal["process", "container", "kernel", "vm"] | None = None
    """A room below this is refused."""
    bundle: str | None = None
    """A folder or URL for the bundle, in place of `fanseal` beside the evaluation's log."""
    key: str | None = None
    """The file of the signing key."""
    budget: float | None = Field(default=None, ge=0)
    """Dollars, for a paid room."""
    workdir: str = "/app"
    cpu: float | None = Field(default=None, gt=0)
    memory: float | None = Field(default=None, gt=0)
    """GiB. The default is 2."""
    allow: list[str] = Field(default_factory=list)
    """`[]` is no network, and `["*"]` the room's."""


class ContainerConfig(SandboxConfig):
    import_path: str = "fanseal.verifiers.Container"
    image: str | None = None
    """The image for tasks that name none, in place of the room's."""
