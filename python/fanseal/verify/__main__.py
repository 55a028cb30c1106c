"""The command: python -m fanseal.verify BUNDLE --pub FILE."""

import argparse
import sys
from typing import NoReturn, TextIO

from ._internal import expected, summary, trust
from ._internal.bundle import read
from ._internal.errors import BadInput, Damaged, NewerFormat
from ._internal.timestamps import Authorities

_BAD_INPUT, _INTERRUPTED, _UNVERIFIED = 2, 3, 4


def _say(text: str, stream: TextIO) -> None:
    """Prints one line, in which a stranger's text can neither control the terminal nor start another line."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = stream.encoding or "ascii"
    print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _fail(code: int, *reasons: str) -> int:
    for reason in reasons:
        _say(f"fanseal.verify: {reason}", sys.stderr)
    return code


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        sys.exit(_fail(_BAD_INPUT, f"{message}; see --help"))


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _verify(location: str, key_files: list[str], room_files: list[str], root_files: list[str], plan_file: str | None) -> int:
    signers, rooms = trust.signers(key_files), trust.rooms(room_files)
    authorities, plan = Authorities(root_files) if root_files else None, expected.load(plan_file) if plan_file else None
    bundle = read(location)
    failures, facts = [], []
    if bundle.key.id not in signers:
        failures.append(f"consistent, signer not checked: it was signed by the key {bundle.key.id}; get that key from its owner and pass --pub FILE")
    if not bundle.seal:
        counts = bundle.verdicts.counts()
        state = f", and {counts['incomplete']} of {counts['trials']} trials are incomplete" if counts["incomplete"] else ""
        failures.append(f"intact, unsealed: no seal follows line {bundle.lines}{state}. The batch is unfinished, or the bundle was cut there")
    if doubt := bundle.runs.countersignatures.doubt(rooms) if rooms else None:
        failures.append(f"--room-pub: {doubt}")
    try:
        facts += authorities.check(bundle, countersigned=bool(rooms) and not doubt) if authorities else []
    except Damaged as error:
        failures.append(f"--timestamp-ca: {error}")
    if plan:
        failures += (f"--expect: {difference}" for difference in expected.differences(bundle, plan))
        facts.append(f"its plan is the one in {plan_file}")
    if failures:
        return _fail(_UNVERIFIED, *(f"{location}: {failure}" for failure in failures))
    winner = summary.winner(bundle)
    for line in [
        f"verified: {location} (batch {bundle.batch[:40]})",
        f"  sealed, and signed by {signers[bundle.key.id]} ({bundle.key.id[:12]})",
        *(f"  {fact}" for fact in [*summary.checked(bundle, rooms), *facts]),
        *([f"winner: {winner}"] if winner else []),
        "not checked:",
        *(f"  {doubt}" for doubt in summary.not_checked(bundle, rooms, timed=bool(authorities), expected=bool(plan))),
    ]:
        _say(line, sys.stdout)
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = _Parser(
        prog="python -m fanseal.verify",
        description="Checks a bundle without any of fanseal's Go code, and says what it could not check.",
        epilog="It exits 0 if the bundle is whole, sealed and signed by a trusted key, 4 if it is not, and 2 for bad usage or input.",
        allow_abbrev=False,
    )
    parser.add_argument("bundle", metavar="BUNDLE", type=_path, help="a bundle's folder, or an exported .jsonl or .jsonl.gz file")
    parser.add_argument("--pub", "-pub", metavar="FILE", type=_path, action="append", default=[], help="a key to trust (default: your own)")
    room_help = "a room's key; every run that counts must then be countersigned by one of these"
    parser.add_argument("--room-pub", "-room-pub", metavar="FILE", type=_path, action="append", default=[], help=room_help)
    roots_help = "an authority's root certificate; the plan and the seal must then have its timestamps"
    parser.add_argument("--timestamp-ca", "-timestamp-ca", metavar="FILE", type=_path, action="append", default=[], help=roots_help)
    plan_help = "the plan to expect, from enqueue SWEEP -dry-run -plan"
    parser.add_argument("--expect", "-expect", metavar="FILE", type=_path, action="append", default=[], help=plan_help)
    args, more = parser.parse_known_args(argv)
    if more:
        parser.error(f"unrecognized arguments: {' '.join(more)}; name one bundle, and repeat a flag such as --room-pub before each of its files")
    if len(args.expect) > 1:
        parser.error("--expect can be given only once")
    try:
        return _verify(args.bundle, args.pub, args.room_pub, args.timestamp_ca, next(iter(args.expect), None))
    except Damaged as error:
        return _fail(_UNVERIFIED, f"{args.bundle} fails verification: {f'line {error.line}: ' if error.line else ''}{error}")
    except NewerFormat as error:
        return _fail(_UNVERIFIED, f"{args.bundle}: {error}")
    except (BadInput, OSError) as error:
        return _fail(_BAD_INPUT, str(error))
    except MemoryError:
        return _fail(_BAD_INPUT, f"{args.bundle} needs more memory than there is; check it on a larger machine")
    except KeyboardInterrupt:
        return _fail(_INTERRUPTED, f"interrupted while reading {args.bundle}")


if __name__ == "__main__":
    sys.exit(main())
