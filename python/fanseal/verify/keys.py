"""Ed25519 public keys, and the DSSE signatures that they check."""

from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key

from .digests import sha256
from .errors import Damaged, require


class Key:
    def __init__(self, pem: bytes) -> None:
        try:
            key = load_pem_public_key(pem)
        except (ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PublicKey):
            raise Damaged("the key is not an Ed25519 public key in PEM")
        self._key = key
        self.pem = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        self.id = sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))

    def signed(self, kind: str, payload: bytes, signature: bytes) -> bool:
        try:
            self._key.verify(signature, b"DSSEv1 %d %b %d %b" % (len(kind), kind.encode(), len(payload), payload))
        except InvalidSignature:
            return False
        return True


@lru_cache(maxsize=16)
def stored_key(text: str) -> Key:
    key = Key(text.encode())
    require(key.pem == text.encode(), "the key is not encoded as fanseal writes it")
    return key
