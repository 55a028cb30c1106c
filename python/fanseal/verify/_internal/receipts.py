"""Opens a run's signed receipt."""

from . import digests
from .encoding import decode
from .errors import require
from .keys import Key
from .shapes import Envelope, Receipt, Statement, Subject, SubjectDigest

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "https://github.com/fanseal/fanseal/run-record/v1"


def open_receipt(envelope: Envelope, key: Key, version: int) -> Receipt:
    require(envelope.payloadType == _PAYLOAD_TYPE and len(envelope.signatures) == 1, "the envelope is not a receipt with one signature")
    signature = envelope.signatures[0]
    named = signature.keyid == key.id or version > 1 and not signature.keyid
    require(named and key.signed(_PAYLOAD_TYPE, envelope.payload, signature.sig), "the receipt's signature is wrong")
    statement = decode(envelope.payload, Statement, version)
    receipt = statement.predicate
    require((statement._type, statement.predicateType) == (_STATEMENT_TYPE, _PREDICATE_TYPE), "the statement is not a run's record")
    require(digests.of_record(receipt) == receipt.record_sha256, "the record does not have its digest")
    require(statement.subject == [Subject(name="run-record", digest=SubjectDigest(sha256=receipt.record_sha256))], "the subject is not the record")
    return receipt
