"""The fields of every object in a bundle, in the order in which they are written.

A field with a default is left out when it has that value. One without is always written. A trailing underscore is no part of a key.
"""

from dataclasses import dataclass, field
from typing import Annotated, NewType

Digest = NewType("Digest", str)
Tier = NewType("Tier", str)
Base64 = NewType("Base64", bytes)

NO_DIGEST = Digest("")
NO_BYTES = Base64(b"")
NO_TIER = Tier("")
TIERS = ("", "process", "container", "kernel", "vm")
V2 = "not in format 1"


@dataclass(kw_only=True)
class Part:
    source: Digest = NO_DIGEST
    text: bytes = b""
    slot: str = ""


@dataclass(kw_only=True)
class TemplateFile:
    path: str
    parts: list[Part]
    sha256: Annotated[Digest, V2] = NO_DIGEST
    size: Annotated[int, V2] = 0
    executable: Annotated[bool, V2] = False


@dataclass(kw_only=True)
class Sandbox:
    image: str = ""
    context: str = ""
    build_ms: int = 0
    workdir: str = ""
    env: list[str] = field(default_factory=list)
    milli_cpus: int = 0
    memory_bytes: int
    network: bool = False
    carry: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Template:
    kind: str
    code: list[Part] = field(default_factory=list)
    files: list[TemplateFile] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    argv: Annotated[list[str], V2] = field(default_factory=list)
    env: Annotated[list[str], V2] = field(default_factory=list)
    folders: Annotated[list[str], V2] = field(default_factory=list)
    outputs: Annotated[list[str], V2] = field(default_factory=list)
    time_ms: Annotated[int, V2] = 0
    user: Annotated[str, V2] = ""
    sandbox: Annotated[Sandbox | None, V2] = None
    folder: Annotated[str, V2] = ""
    process: Annotated[str, V2] = ""


@dataclass(kw_only=True)
class SourceName:
    name: str
    sha256: Digest
    executable: Annotated[bool, V2] = False
    large: Annotated[bool, V2] = False


@dataclass(kw_only=True)
class Label:
    name: str
    value: str


@dataclass(kw_only=True)
class Entry(SourceName):
    labels: list[Label] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    calls: list[Template] = field(default_factory=list)
    first: Template | None = None
    path: Annotated[str, V2] = ""
    wants_node: Annotated[bool, V2] = False
    problem: Annotated[int, V2] = 0
    entrant: Annotated[int, V2] = 0
    sample: Annotated[int, V2] = 0
    mode: Annotated[str, V2] = ""


@dataclass(kw_only=True)
class Control(Entry):
    must_pass: bool


@dataclass(kw_only=True)
class Column:
    name: str
    values: list[str]


@dataclass(kw_only=True)
class Table:
    columns: list[Column]


@dataclass(kw_only=True)
class Stage:
    language: str
    main: SourceName | None = None
    files: list[SourceName] = field(default_factory=list)
    template: Template


@dataclass(kw_only=True)
class Task:
    image: str = ""
    workdir: str
    files: list[SourceName] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    session_ms: int
    system: Annotated[bool, V2] = False
    lasting: Annotated[bool, V2] = False


@dataclass(kw_only=True)
class Problem(SourceName):
    unsupported: str = ""
    parts: list[Part] = field(default_factory=list)
    before: list[Template] = field(default_factory=list)
    after: list[Template] = field(default_factory=list)
    session_ms: int = 0


@dataclass(kw_only=True)
class Entrant:
    name: str
    reference: bool = False


@dataclass(kw_only=True)
class Suite:
    format: str
    problems: list[Problem]
    entrants: list[Entrant] = field(default_factory=list)
    pass_at: list[int] = field(default_factory=list)
    decline_code: int = 0


@dataclass(kw_only=True)
class Metric:
    name: str
    goal: str
    reduce: str


@dataclass(kw_only=True)
class Scoring:
    version: int
    pass_: str = ""
    metric: Metric | None = None


@dataclass(kw_only=True)
class Agree:
    copies: int
    differ_by: str
    compare: Annotated[str, V2] = ""
    rtol: Annotated[float, V2] = 0
    atol: Annotated[float, V2] = 0


@dataclass(kw_only=True)
class Limits:
    time_ms: int
    memory_bytes: int
    output_bytes: int


@dataclass(kw_only=True)
class Dimension:
    path: list[str]
    distribution: str
    arguments: list[float] = field(default_factory=list)
    step: float = 0
    values: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Rung:
    candidates: int
    seeds: int


@dataclass(kw_only=True)
class Confirm:
    top: int
    seeds: list[str]


@dataclass(kw_only=True)
class Search:
    method: str = ""
    seed: int = 0
    candidates: int = 0
    space: list[Dimension] = field(default_factory=list)
    halving: list[Rung] = field(default_factory=list)
    confirm: Confirm | None = None


@dataclass(kw_only=True)
class Plan:
    name: str
    mode: str
    candidate_axes: list[Table] = field(default_factory=list)
    scenario_axes: list[Table] = field(default_factory=list)
    seeds: list[str] = field(default_factory=list)
    math: str = ""
    runtime: int = 0
    scoring: Scoring
    min_isolation: Tier
    limits: Limits
    fresh: Annotated[str, V2] = ""
    search: Annotated[Search | None, V2] = None
    other_metrics: Annotated[list[Metric], V2] = field(default_factory=list)
    suite: Annotated[Suite | None, V2] = None
    entries: list[Entry] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    program: Stage | None = None
    task: Task | None = None
    checker: Stage | None = None
    agree: Agree


@dataclass(kw_only=True)
class Source:
    sha256: Digest
    content: bytes


@dataclass(kw_only=True)
class File:
    path: str
    content: bytes
    sha256: Annotated[Digest, V2] = NO_DIGEST
    size: Annotated[int, V2] = 0
    executable: Annotated[bool, V2] = False


@dataclass(kw_only=True)
class Request:
    protocol: int
    minimum_isolation: Tier = NO_TIER
    timeout_ms: int
    software_mode: str = ""
    software_identities: list[str] = field(default_factory=list)
    kind: str
    code: bytes = b""
    steps: list[str] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    argv: Annotated[list[str], V2] = field(default_factory=list)
    env: Annotated[list[str], V2] = field(default_factory=list)
    folders: Annotated[list[str], V2] = field(default_factory=list)
    outputs: Annotated[list[str], V2] = field(default_factory=list)
    user: Annotated[str, V2] = ""
    sandbox: Annotated[Sandbox | None, V2] = None
    folder: Annotated[str, V2] = ""
    process: Annotated[str, V2] = ""
    read_bytes: Annotated[int, V2] = 0
    label: Annotated[str, V2] = ""


@dataclass(kw_only=True)
class Output:
    exit_code: int = 0
    timed_out: bool = False
    stdout: bytes = b""
    stderr: bytes = b""
    stdout_truncated: bool = False
    stderr_truncated: bool = False


@dataclass(kw_only=True)
class _Command:
    command: str


@dataclass(kw_only=True)
class Step(Output, _Command):
    pass


@dataclass(kw_only=True)
class _Kind:
    kind: str


@dataclass(kw_only=True)
class Result(Output, _Kind):
    outcome: int = 0
    outcome_detail: str = ""
    artifacts_truncated: bool = False
    steps: list[Step] = field(default_factory=list)
    artifacts: list[File] = field(default_factory=list)


@dataclass(kw_only=True)
class Signature:
    keyid: Digest
    sig: Base64


@dataclass(kw_only=True)
class Envelope:
    payloadType: str
    payload: Base64
    signatures: list[Signature]


@dataclass(kw_only=True)
class Receipt:
    request_sha256: Digest
    result_sha256: Digest
    unanswered: str
    provider: str
    isolation: Tier
    environment: str
    policy: str
    software_identity: str
    software_rule_id: str
    instance: str
    started_unix_ms: int
    ended_unix_ms: int
    session: Digest
    sequence: int
    previous_sha256: Digest
    record_sha256: Digest
    batch: str
    plan_sha256: Digest
    trial: int
    stage: str
    copy: int
    attempt: int
    purpose: str
    room: str
    engine: str
    ending: str
    billed_ms: int = 0
    cpu_us: Annotated[int, V2] = 0
    original_sha256: Annotated[Digest, V2] = NO_DIGEST


@dataclass(kw_only=True)
class SubjectDigest:
    sha256: Digest


@dataclass(kw_only=True)
class Subject:
    name: str
    digest: SubjectDigest


@dataclass(kw_only=True)
class Statement:
    _type: str
    subject: list[Subject]
    predicateType: str
    predicate: Receipt


@dataclass(kw_only=True)
class Line:
    type: str
    prev: Digest


@dataclass(kw_only=True)
class PlanLine(Line):
    format: int
    batch: str
    key: str
    producer: str
    created_unix_ms: int
    plan: Plan
    sources: list[Source]
    sig: Base64


@dataclass(kw_only=True)
class Sources(Line):
    sources: list[Source]


@dataclass(kw_only=True)
class Start(Line):
    unix_ms: int
    budget_usd: float | None = None
    rooms: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Room(Line):
    name: str
    provider: str
    isolation: Tier = NO_TIER
    engines: dict[str, str] = field(default_factory=dict)
    projects: bool = False
    image: str = ""
    environment: str = ""
    policy: str = ""
    overhead_ms: int = 0
    where: str = ""
    usd_per_second: float = 0
    sat_out: str = ""
    network: Annotated[bool, V2] = False
    key: Annotated[str, V2] = ""


@dataclass(kw_only=True)
class Roster(Line):
    stage: str
    rooms: list[str]


@dataclass(kw_only=True)
class Round(Line):
    round: int
    unix_ms: int
    promoted: list[int] = field(default_factory=list)
    asked: Table | None = None
    sig: Base64


@dataclass(kw_only=True)
class Timestamp(Line):
    response: Base64


@dataclass(kw_only=True)
class Redo(Line):
    trial: int
    cause: str


@dataclass(kw_only=True)
class Reserve(Line):
    id: int
    trial: int
    room: str
    billed_ms: int


@dataclass(kw_only=True)
class Release(Line):
    settles: int
    billed_ms: int = 0


@dataclass(kw_only=True)
class Original:
    key: str
    envelope: Envelope


@dataclass(kw_only=True)
class Run(Line):
    trial: int
    room: str
    settles: int = 0
    note: str = ""
    request: Request | None = None
    original: Annotated[Original | None, V2] = None
    room_sig: Annotated[Base64, V2] = NO_BYTES
    result: Result | None = None
    envelope: Envelope


@dataclass(kw_only=True)
class Close(Line):
    session: Digest
    calls: int
    last_sha256: Digest
    expired: bool = False
    billed_ms: int = 0
    settles: int = 0
    sig: Base64


@dataclass(kw_only=True)
class Pause(Line):
    unix_ms: int
    cause: str


@dataclass(kw_only=True)
class Checkpoint(Line):
    unix_ms: int
    lines: int
    sig: Base64


@dataclass(kw_only=True)
class Seal(Line):
    stopped: bool = False
    trials: int
    agreed: int
    failed: int
    disagreed: int
    incomplete: int
    cross_engine: int
    runs: int
    started_unix_ms: int
    ended_unix_ms: int
    approximate: Annotated[int, V2] = 0
    unchecked: Annotated[int, V2] = 0
    timestamp: Annotated[Base64, V2] = NO_BYTES
    sig: Base64


_LINES_1: dict[str, type[Line]] = {
    "plan": PlanLine,
    "sources": Sources,
    "start": Start,
    "room": Room,
    "roster": Roster,
    "reserve": Reserve,
    "release": Release,
    "run": Run,
    "close": Close,
    "pause": Pause,
    "checkpoint": Checkpoint,
    "seal": Seal,
}
# The types of line, by format.
LINES = {1: _LINES_1, 2: {**_LINES_1, "round": Round, "redo": Redo, "timestamp": Timestamp}}

ORDER_IN_FORMAT_1: dict[type, str] = {
    Plan: "name mode entries candidate_axes scenario_axes seeds controls program task checker math runtime scoring agree min_isolation limits",
    Request: "protocol minimum_isolation timeout_ms software_mode software_identities kind code files steps artifacts",
}
