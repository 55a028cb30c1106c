"""Lets Optuna choose a study's candidates, and reads a bundle as an Optuna study. Install fanseal[optuna]."""

import importlib.util

if importlib.util.find_spec("optuna") is None:
    raise ModuleNotFoundError("fanseal.optuna needs Optuna; install it with: pip install 'optuna>=5.1'", name="optuna")

from ._load import load
from ._optimize import Result, optimize

__all__ = ["Result", "load", "optimize"]
