"""Checks a bundle's RFC 3161 timestamps, with the package rfc3161-client."""

from datetime import datetime, timedelta
from pathlib import Path

from cryptography import x509

from .bundle import Bundle, Timestamp
from .errors import BadInput, Damaged, require
from .trust import read_small

_CLOCK_SLACK = timedelta(minutes=5)
_MOST_BYTES = 64 << 10
_SHA256 = x509.ObjectIdentifier("2.16.840.1.101.3.4.2.1")


class Authorities:
    """The roots that the reader trusts."""

    def __init__(self, files: list[str]) -> None:
        try:
            import rfc3161_client
        except ImportError:
            raise BadInput("--timestamp-ca needs the package rfc3161-client: in the checkout, pip install './python[timestamps]'") from None
        roots: list[x509.Certificate] = []
        for file in files:
            try:
                roots += x509.load_pem_x509_certificates(read_small(Path(file)))
            except (ValueError, x509.InvalidVersion):
                raise BadInput(f"{file} holds no certificate; name the authority's root, which starts with -----BEGIN CERTIFICATE-----") from None
        if not any(root.issuer == root.subject for root in roots):
            raise BadInput(f"--timestamp-ca needs a root certificate, and {files[0]} has one that {roots[0].issuer.rfc4514_string()[:200]} issued")
        self._verifier = rfc3161_client.VerifierBuilder(roots=roots).build()

    def _time_of(self, what: str, stamp: Timestamp | None) -> datetime:
        import rfc3161_client

        if not stamp:
            raise Damaged(f"the {what} has no timestamp")
        require(len(stamp.response) <= _MOST_BYTES, f"the {what}'s timestamp is larger than the limit of 64 KiB")
        try:
            response = rfc3161_client.decode_timestamp_response(stamp.response)
            self._verifier.verify(response, bytes.fromhex(stamp.of))
        except (ValueError, x509.InvalidVersion, rfc3161_client.VerificationError) as error:
            why = str(error)[:200]
            if why.startswith("Error while verifying certificates"):  # OpenSSL's error stack follows
                why = "its signature is wrong, or its signer was not under the given certificates at that time"
            raise Damaged(f"the {what}'s timestamp does not hold: {why}") from None
        # The library compares the digest, and not its algorithm.
        require(response.tst_info.message_imprint.hash_algorithm == _SHA256, f"the {what}'s timestamp does not hold: it was made for something else")
        return response.tst_info.gen_time

    def check(self, bundle: Bundle, countersigned: bool) -> list[str]:
        """Says what the timestamps prove, or raises Damaged."""
        require(bundle.format > 1, "a format 1 bundle cannot hold timestamps")
        planned, sealed = self._time_of("plan", bundle.plan_stamp), self._time_of("seal", bundle.seal_stamp)
        facts = [f"the plan existed by {planned:%Y-%m-%dT%H:%M:%SZ}, and the seal by {sealed:%Y-%m-%dT%H:%M:%SZ}"]
        if countersigned:
            return [*facts, "the rooms countersigned the plan's timestamp, so their runs came after it"]
        first_ms = bundle.runs.first_started_ms
        require(first_ms is None or first_ms >= (planned - _CLOCK_SLACK).timestamp() * 1000, "the plan's timestamp came after the first run")
        return facts
