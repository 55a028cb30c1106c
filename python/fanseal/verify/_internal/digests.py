"""The digests of requests, results and records."""

import hashlib
from collections.abc import Iterable

from .shapes import Digest, File, Output, Receipt, Request, Result, Sandbox

_RECORD = (
    "request_sha256 result_sha256 unanswered provider isolation environment policy software_identity software_rule_id "
    "instance started_unix_ms ended_unix_ms session sequence previous_sha256"
).split()
_OUTPUT = "exit_code timed_out stdout stderr stdout_truncated stderr_truncated".split()


def sha256(data: bytes) -> Digest:
    return Digest(hashlib.sha256(data).hexdigest())


class _Hasher:
    def __init__(self, domain: str) -> None:
        self._hash = hashlib.sha256()
        self._write(domain.encode())

    def _write(self, data: bytes) -> None:
        self._hash.update(len(data).to_bytes(8, "big"))
        self._hash.update(data)

    def field(self, name: str, value: bytes | str | int) -> None:
        self._write(name.encode())
        if isinstance(value, bool):
            value = "true" if value else "false"
        self._write(value if isinstance(value, bytes) else str(value).encode())

    def words(self, name: str, item: str, values: list[str]) -> None:
        self.field(name, len(values))
        for value in values:
            self.field(item, value)

    def members(self, of: Output | Receipt | Request | Sandbox, names: Iterable[str], prefix: str = "") -> None:
        for name in names:
            self.field(prefix + name, getattr(of, name))

    def files(self, name: str, item: str, files: list[File]) -> None:
        self.field(name, len(files))
        for file in files:
            self.field(f"{item}_path", file.path)
            if file.sha256:
                self.field(f"{item}_sha256", file.sha256)
                self.field(f"{item}_size", file.size)
                self.field(f"{item}_executable", file.executable)
            else:
                self.field(f"{item}_content", file.content)

    def digest(self) -> Digest:
        return Digest(self._hash.hexdigest())


def of_request(request: Request) -> Digest:
    h = _Hasher("plimsoll.run-request.v2")
    h.field("protocol", request.protocol)
    h.field("minimum_isolation", request.minimum_isolation)
    h.field("timeout_ms", request.timeout_ms)
    h.field("software_mode", request.software_mode)
    h.words("software_identities", "software_identity", request.software_identities)
    h.field("kind", request.kind)
    if request.kind == "javascript":
        h.field("code", request.code)
        h.field("grant_profile", "")
        return h.digest()
    h.field("grant_profile", "")
    h.files("files", "file", request.files)
    h.words("steps", "step_command", request.steps)
    h.words("artifacts", "artifact_path", request.artifacts)
    if request.argv or request.env or request.folders or request.outputs:
        h.words("argv", "argument", request.argv)
        h.words("env", "variable", request.env)
        h.words("folders", "folder_path", request.folders)
        h.words("outputs", "output_pattern", request.outputs)
    if request.user:
        h.field("user", request.user)
    if sandbox := request.sandbox:
        h.members(sandbox, ["image", "context", "build_ms", "workdir"], "sandbox_")
        h.words("sandbox_env", "variable", sandbox.env)
        h.members(sandbox, ["milli_cpus", "memory_bytes", "network"], "sandbox_")
        h.words("sandbox_carry", "carry_path", sandbox.carry)
    if request.folder or request.process or request.read_bytes or request.label:
        h.members(request, ["folder", "process", "read_bytes", "label"])
    return h.digest()


def of_result(result: Result) -> Digest:
    h = _Hasher("plimsoll.run-result.v1")
    h.field("kind", result.kind)
    if result.kind == "javascript":
        h.members(result, _OUTPUT)
        return h.digest()
    h.members(result, ["outcome", "outcome_detail", "artifacts_truncated"])
    h.field("steps", len(result.steps))
    for step in result.steps:
        h.members(step, ["command", *_OUTPUT], "step_")
    h.files("artifacts", "artifact", result.artifacts)
    return h.digest()


def of_record(receipt: Receipt) -> Digest:
    h = _Hasher("plimsoll.run-record.v4")
    h.members(receipt, _RECORD)
    return h.digest()


def of_served(receipt: Receipt, basis: str, conditions: dict[str, str | int]) -> Digest:
    """Stands for all that a room countersigns."""
    h = _Hasher("fanseal.served.v1")
    h.members(receipt, "record_sha256 batch plan_sha256 trial stage copy attempt purpose room engine ending cpu_us".split())
    for name, value in {"basis_sha256": basis, **conditions}.items():
        h.field(name, value)
    return h.digest()


def of_compared(stdout: bytes, artifacts: list[File]) -> Digest:
    """Stands for the bytes that two copies must share. No bundle stores it."""
    h = _Hasher("compared")
    h.field("stdout", stdout)
    h.files("artifacts", "artifact", artifacts)
    return h.digest()
