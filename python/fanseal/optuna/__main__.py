"""Searches a sweep's declared parameters with Optuna's TPE: python -m fanseal.optuna SWEEP."""

from __future__ import annotations

import argparse
import sys
import warnings

import optuna

from .._errors import Error, IncompleteError
from . import optimize

NAME = "fanseal.optuna"


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(prog=f"python -m {NAME}", description=__doc__, allow_abbrev=False)
    flags.add_argument("sweep", help="a sweep file, or a W&B one")
    flags.add_argument("-n-trials", "--n-trials", type=int, metavar="N", help="how many candidates to try (default: the file's run_cap)")
    flags.add_argument("-batch-size", "--batch-size", type=int, default=8, metavar="N", help="the candidates in a round (default: 8)")
    for name in ("bundle", "rooms", "room", "key", "redis", "timestamp", "budget", "triage", "reuse", "redo"):
        flags.add_argument(f"-{name}", f"--{name}", help="as for enqueue")
    flags.add_argument("-pub", "--pub", action="append", help="as for enqueue")
    flags.add_argument("-wait", "--wait", type=float, metavar="SECONDS", help="how long to wait for rooms, Redis or S3")
    return flags


def main() -> int:
    options = vars(parser().parse_args())
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.formatwarning = lambda message, *_, **__: f"{NAME}: {message}\n"
    try:
        batch = optimize(**options).batch
    except KeyboardInterrupt:  # enqueue has said how to resume
        return IncompleteError.exit_code
    except Error as error:
        print(f"{NAME}: {error}", file=sys.stderr)
        return error.exit_code
    print(batch.bundle)
    return 0


if __name__ == "__main__":
    sys.exit(main())
