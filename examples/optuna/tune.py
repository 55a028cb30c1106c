"""Tunes a cruise controller with Optuna's TPE: python tune.py [BUNDLE]. After Ctrl-C or a crash, run it again."""

import sys
from pathlib import Path

import fanseal.optuna
import optuna

optuna.logging.set_verbosity(optuna.logging.WARNING)
bundle = sys.argv[1] if len(sys.argv) > 1 else "fanseal-cruise-control"
study, batch = fanseal.optuna.optimize(Path(__file__).with_name("sweep.yaml"), bundle=bundle, n_trials=200)

print(f"Optuna's best of {len(study.trials)} trials: {study.best_value}")
print(batch.candidates()[["rank", "kp", "ki", "smoothing", "metric"]].head().to_string(index=False))
print(batch.verify(), end="")
print(f"scoreboard: {batch.page()}")
