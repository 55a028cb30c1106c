"""Edits bundles as the holder of their key could, for the tests of the verifier."""

import base64
import contextlib
import copy
import json
import re

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from fanseal.verify._internal import digests, encoding, shapes
from fanseal.verify._internal.bundle import read
from fanseal.verify._internal.errors import Damaged, NewerFormat
from fanseal.verify._internal.keys import Key
from fanseal.verify._internal.lines import read as read_lines

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_ESCAPED = re.compile("[<>&\u2028\u2029]")
_PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(32))
KEY = Key(_PRIVATE.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))


class Raw(str):
    """JSON text that is written as it is."""


def dump(value):
    if isinstance(value, dict):
        return b"{" + b",".join(dump(key) + b":" + dump(item) for key, item in value.items()) + b"}"
    if isinstance(value, list):
        return b"[" + b",".join(map(dump, value)) + b"]"
    text = value if isinstance(value, Raw) else _ENCODER.encode(value)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def load(path):
    """Returns a bundle's lines, with each envelope's payload decoded."""
    lines = [json.loads(line.text, parse_float=Raw) for line in read_lines(path)]
    for run in of_type(lines, "run"):
        for holder in filter(None, (run, run.get("original"))):
            holder["envelope"]["payload"] = json.loads(base64.b64decode(holder["envelope"]["payload"]))
    return lines


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def receipt(holder):
    return holder["envelope"]["payload"]["predicate"]


def put(line, key, value, before):
    """Adds a field in its right place."""
    items = [item for item in line.items() if item[0] != key]
    items.insert([name for name, _ in items].index(before), (key, value))
    line.clear()
    line.update(items)


def _sign(kind, payload):
    return base64.b64encode(_PRIVATE.sign(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload))).decode()


def _mend_receipt(holder):
    statement, fields = holder["envelope"]["payload"], receipt(holder)
    with contextlib.suppress(Damaged):
        if "result" in holder:
            fields["result_sha256"] = digests.of_result(encoding.decode(dump(holder["result"]), shapes.Result, 2))
        fields["record_sha256"] = digests.of_record(encoding.decode(dump(fields), shapes.Receipt, 2))
        statement["subject"][0]["digest"]["sha256"] = fields["record_sha256"]
    payload = dump(statement)
    signature = _sign(b"application/vnd.in-toto+json", payload)
    holder["envelope"].update(payload=base64.b64encode(payload).decode(), signatures=[{"keyid": KEY.id, "sig": signature}])
    return digests.sha256(payload)


def signed(lines):
    """Returns the text of the lines, with every link, digest and signature mended, under KEY."""
    text, prev, plan_digest, records = [], "", "", {}
    for number, line in enumerate(copy.deepcopy(lines)):
        line["prev"] = prev
        if line["type"] == "plan":
            line["key"], plan_digest = KEY.pem.decode(), digests.sha256(dump(line.get("plan")))
        if line["type"] == "checkpoint":
            line["lines"] = number
        if "last_sha256" in line:
            line["last_sha256"] = records.get(str(line["last_sha256"]), line["last_sha256"])
        if line["type"] == "run":
            fields = receipt(line)
            was, before = fields["record_sha256"], fields.get("previous_sha256")
            fields.update(plan_sha256=plan_digest, previous_sha256=records.get(str(before), before))
            if original := line.get("original"):
                original["key"], fields["original_sha256"] = KEY.pem.decode(), _mend_receipt(original)
            _mend_receipt(line)
            records[was] = fields["record_sha256"]
        if line.pop("sig", None):
            line["sig"] = _sign(b"application/vnd.fanseal.line+json", dump(line))
        text.append(dump(line) + b"\n")
        prev = digests.sha256(text[-1][:-1])
    return b"".join(text)


def write(path, lines, recount=False):
    """Signs the lines into a file. With recount, the seal gets the counts that the Python verifier finds before it."""
    if recount and lines[-1]["type"] == "seal":
        path.write_bytes(signed([*lines[:-1], {"type": "checkpoint", "prev": "", "unix_ms": 0, "lines": 0, "sig": "?"}]))
        with contextlib.suppress(Damaged, NewerFormat):
            bundle = read(path)
            found = {"stopped": bundle.verdicts.surprised(), **bundle.verdicts.counts(), "runs": bundle.runs.count}
            seal = {**lines[-1], **found}
            optional = ("stopped", "approximate", "unchecked")
            lines = [*lines[:-1], {key: seal[key] for key in shapes.Seal.__dataclass_fields__ if key in seal and (seal[key] or key not in optional)}]
    path.write_bytes(signed(lines))
    return path
