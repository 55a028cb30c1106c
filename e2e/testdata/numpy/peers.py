"""Does a number of runs, two at a time, with another tool: peers.py TOOL RUNS. Prints the seconds that they took."""

import sys
import time

from work import simulate

tool, runs = sys.argv[1], int(sys.argv[2])
if tool == "pool":
    import multiprocessing

    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(simulate, range(8), chunksize=1)
        start = time.monotonic()
        results = pool.map(simulate, range(runs), chunksize=1)
elif tool == "joblib":
    import joblib

    start = time.monotonic()
    results = joblib.Parallel(n_jobs=2)(joblib.delayed(simulate)(seed) for seed in range(runs))
else:
    import optuna

    # Its cheapest settings: no log, no database, and no model to fit.
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    start = time.monotonic()
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: simulate(trial.suggest_int("seed", 0, runs)), n_trials=runs, n_jobs=2)
    results = [trial.value for trial in study.trials]
assert len(results) == runs and None not in results
print(time.monotonic() - start)
