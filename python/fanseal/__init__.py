"""Run sweeps and studies in sandboxes, into a signed bundle that anyone can verify.

`run` runs a sweep and `load` reads a bundle; both return a `Batch`. With a `Study`, you choose
each round's candidates, and with `fanseal.optuna` Optuna does. docs/python.md is the manual.
"""

from ._batch import Batch, load
from ._errors import Error, FindingError, IncompleteError, UsageError, VerificationError
from ._options import Options
from ._run import dry_run, run
from ._study import Study

__all__ = ["Batch", "Error", "FindingError", "IncompleteError", "Options", "Study", "UsageError", "VerificationError", "dry_run", "load", "run"]
