"""Ed25519 public keys, and the DSSE signatures that they check."""

import base64
import re
from functools import lru_cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from .digests import sha256
from .errors import Damaged, require

# Every Ed25519 key's PKIX encoding has the same first 12 bytes, so a stranger's key needs no ASN.1 parser.
_PEM = re.compile(rb"-----BEGIN PUBLIC KEY-----\s+(MCowBQYDK2VwAyEA[A-Za-z0-9+/]{43}=)\s+-----END PUBLIC KEY-----")


class Key:
    def __init__(self, pem: bytes) -> None:
        if not (found := _PEM.search(pem)):
            raise Damaged("the key is not an Ed25519 public key in PEM")
        pkix = base64.b64decode(found[1])
        self._key = Ed25519PublicKey.from_public_bytes(pkix[12:])
        self.pem = b"-----BEGIN PUBLIC KEY-----\n%b\n-----END PUBLIC KEY-----\n" % base64.b64encode(pkix)
        self.id = sha256(pkix)

    def signed(self, kind: str, payload: bytes, signature: bytes) -> bool:
        try:
            self._key.verify(signature, b"DSSEv1 %d %b %d %b" % (len(kind), kind.encode(), len(payload), payload))
        except InvalidSignature:
            return False
        return True


@lru_cache(maxsize=128)
def stored_key(text: str) -> Key:
    key = Key(text.encode())
    require(key.pem == text.encode(), "the key is not encoded as fanseal writes it")
    return key
