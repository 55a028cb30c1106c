import json
import os
import re
import signal
from pathlib import Path

import fanseal
import fanseal.optuna
import optuna
import pytest
from optuna.trial import TrialState
from support import BOWL, SLOW, processes_in, python, stored, until

optuna.logging.set_verbosity(optuna.logging.WARNING)
SPACE = {**BOWL, "parameters": {"x": {"uniform": [0, 10]}}}


def asked(batch):
    return [candidate["params"] for candidate in sorted(batch.summary["candidates"], key=lambda candidate: candidate["first_trial"])]


def test_two_hundred_trials_end_as_one_bundle_even_after_kill_9(work, repository):
    example = repository / "examples/optuna"
    study, whole = fanseal.optuna.optimize(example / "sweep.yaml", bundle="whole", n_trials=200)
    assert isinstance(study.sampler, optuna.samplers.TPESampler)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 200
    assert "of 800 trials" in whole.verify()
    best = whole.summary["candidates"][0]
    assert (best["metric"], best["params"]) == (study.best_value, study.best_params)
    values = [trial.value for trial in study.trials]
    assert sorted(values[-40:])[20] < sorted(values[:10])[5] / 2, "the sampler learnt nothing"

    with python(example / "tune.py", "killed") as script:
        until(lambda: stored("killed", "candidates") >= 24)
        os.kill(script.pid, signal.SIGKILL)
    until(lambda: not processes_in(work))
    assert stored("killed", "candidates") < 200
    with python(example / "tune.py", "killed") as script:
        printed, said = script.communicate()
    assert f"best of 200 trials: {study.best_value}\n" in printed and "verified" in printed, said
    assert asked(fanseal.load("killed")) == asked(whole)


def test_a_function_resumes_with_all_that_the_bundle_holds(work):
    def suggest(trial, crash_at=None):
        if trial.number == crash_at:
            raise MemoryError
        inner = {"kind": trial.suggest_categorical("inner.kind", ["a", None])}
        if inner["kind"]:
            inner["size"] = trial.suggest_int("inner.size", 1, 9)
        return {"x": 10 ** trial.suggest_float("power", -1, 1), "power": trial.params["power"], "inner": inner}

    def new_study():
        return optuna.create_study(direction="minimize", sampler=optuna.samplers.RandomSampler(seed=1))

    first = new_study()
    with pytest.raises(MemoryError):
        fanseal.optuna.optimize(BOWL, lambda trial: suggest(trial, 9), bundle="out", n_trials=15, batch_size=4, study=first)
    study, batch = fanseal.optuna.optimize(BOWL, suggest, bundle="out", n_trials=15, batch_size=4, study=new_study())
    before, after = ([(trial.params, trial.distributions, trial.value) for trial in each.trials[:8]] for each in (first, study))
    assert before == after
    assert len(study.trials) == batch.summary["totals"]["candidates"] == 15


def test_a_finished_study_is_extended_by_reuse(work):
    first = fanseal.optuna.optimize(SPACE, n_trials=16).batch
    longer = fanseal.optuna.optimize(SPACE, n_trials=24, reuse=first).batch
    assert (longer.summary["totals"]["reused"], longer.summary["totals"]["runs"]) == (32, 48)


def test_a_study_that_was_stopped_while_confirming_asks_no_more(work):
    Path("slow.js").write_text("params.ms = params.seed ? 3000 : 0;" + Path("slow.js").read_text())
    Path("sweep.json").write_text(json.dumps({**SPACE, **SLOW, "seeds": 1, "search": {"confirm": {"top": 1, "seeds": 1}}}))
    with python("-m", "fanseal.optuna", "sweep.json", "-bundle", "out", "-n-trials", "2") as command:
        until(lambda: stored("out", "rounds") == 2)
        command.send_signal(signal.SIGINT)
        assert "resume with the same call" in command.communicate()[1]
    assert command.returncode == 3
    with pytest.warns(UserWarning, match="confirmation has begun"):
        batch = fanseal.optuna.optimize("sweep.json", bundle="out", n_trials=3).batch
    assert batch.summary["sealed"]
    assert [trial.constraints for trial in fanseal.optuna.load(batch).trials] == [{"dropped": 1}, {"dropped": 0}]


def test_optuna_is_told_of_failures_and_of_passing(work):
    Path("cliff.js").write_text(
        "if (params.x == 0 || params.x == 1 && params.seed) throw 1; console.log(JSON.stringify({loss: params.x, ok: params.x > 2}))"
    )
    study = optuna.create_study(direction="minimize")
    for x in (0, 1, 2, 3, 4, 3):
        study.enqueue_trial({"x": x})
    sweep = {**BOWL, "program": "cliff.js", "parameters": {"x": {"int_uniform": [0, 4]}}, "seeds": 2, "pass": "ok"}
    batch = fanseal.optuna.optimize(sweep, bundle="out", n_trials=6, study=study).batch
    assert [trial.value for trial in study.trials] == [None, None, 2, 3, 4, 3]
    for each in (study, fanseal.optuna.load(batch)):
        assert [trial.state for trial in each.trials[:2]] == [TrialState.FAIL] * 2
        assert each.best_value == batch.summary["candidates"][0]["metric"] == 3


def test_misuse_is_refused_before_anything_runs(work):
    used = optuna.create_study(direction="minimize")
    used.ask()
    for message, sweep, options in [
        ("goal is to minimize loss", SPACE, {"study": optuna.create_study(direction="maximize")}),
        ("has trials already", SPACE, {"study": used}),
        ("give the sweep a metric", {"program": "bowl.js", "parameters": SPACE["parameters"]}, {}),
        ("no parameter to search", BOWL, {}),
        ("how many candidates", SPACE, {"n_trials": None}),
        ("at least 1", SPACE, {"batch_size": 0}),
        ("suggested 'y' and did not return it", BOWL, {"suggest": lambda trial: {"x": trial.suggest_float("y", 0, 1)}}),
        ("returns the parameters as a dict", BOWL, {"suggest": lambda trial: 0.5}),
    ]:
        with pytest.raises(fanseal.UsageError, match=message):
            fanseal.optuna.optimize(sweep, bundle="out", **{"n_trials": 2, **options})
    assert stored("out") == 0


BAYES = {
    "program": "bowl.js",
    "method": "bayes",
    "run_cap": 12,
    "metric": {"name": "loss", "goal": "minimize"},
    "parameters": {
        "x": {"min": 0.0, "max": 5.0},
        "n": {"min": 1, "max": 3},
        "epochs": {"value": 2},
        "net": {"parameters": {"layers": {"values": [[1, 2], [3]]}, "bias": {"values": [1, True]}}},
        "batch": {"distribution": "q_log_uniform_values", "min": 32, "max": 256, "q": 8},
        "drop": {"distribution": "q_uniform", "min": 0.12, "max": 0.5, "q": 0.1},
        "shift": {"distribution": "normal", "mu": 1, "sigma": 2},
        "mode": {"values": ["a", "b", "never"], "probabilities": [0.5, 0.5, 0]},
    },
}


def test_a_wandb_file_runs_from_the_command_line(work):
    Path("train.py").write_text("import json, sys\nprint(json.dumps({'loss': float(dict(a.split('=') for a in sys.argv[1:])['--x'])}))")
    Path("sweep.yaml").write_text(json.dumps({**BAYES, "program": "train.py"}))
    with python("-m", "fanseal.optuna", "sweep.yaml", "-bundle", "out") as command:
        said = command.communicate()[1]
    assert command.returncode == 0, said
    assert "shift: Optuna has no normal distribution, so it searches from -5 to 7" in said and "mode: Optuna takes no probabilities" in said
    points = asked(fanseal.load("out"))
    assert len(points) == 12
    for point in points:
        assert point["n"] in (1, 2, 3) and point["epochs"] == 2 and point["net"]["layers"] in ([1, 2], [3]) and point["mode"] in "ab"
        assert type(point["batch"]) is int and point["batch"] in range(32, 257, 8) and point["drop"] in (0.1, 0.2, 0.3, 0.4, 0.5)
    assert {type(point["net"]["bias"]) for point in points} == {int, bool}

    with python("-m", "fanseal.optuna", "sweep.yaml", "-bundle", "out") as command:
        assert re.search("fanseal.optuna: .*the bundle is sealed", command.communicate()[1])
    assert command.returncode == 2
    with python("-m", "fanseal.optuna", "sweep.yaml", "-timestamp", "no URL") as command:
        assert command.communicate()[1].startswith("fanseal.optuna: -timestamp")

    assert fanseal.dry_run({**BAYES, "program": "train.py"}, drive=True)["search"] == fanseal.dry_run("sweep.yaml", drive=True)["search"]
    with fanseal.Study("sweep.yaml", "resumed") as driven:
        driven.evaluate([*points[:3], {**points[3], "x": 99.0}])
        driven.pause()
    with pytest.warns(UserWarning):
        study = fanseal.optuna.optimize("sweep.yaml", bundle="resumed", n_trials=5).study
    assert [len(trial.params) for trial in study.trials] == [8, 8, 8, 7, 8]
    assert [trial.params["batch"] for trial in study.trials[:3]] == [point["batch"] for point in points[:3]]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_any_bundle_loads_for_optunas_plots(work, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    Path("lucky.js").write_text("console.log(JSON.stringify({loss: params.x + 10 * params.seed}))")
    axes = {"x": [0.01, 0.1, 1, 2], "shape": [[1], {"deep": "a"}]}
    batch = fanseal.run({**BOWL, "program": "lucky.js", "parameters": axes, "seeds": 2, "search": {"halving": {"first": 1, "keep": 0.5}}}, "out")
    study = fanseal.optuna.load("out")
    assert study.best_value == batch.summary["candidates"][0]["metric"] > min(trial.value for trial in study.trials)
    assert study.trials[0].distributions["x"] == optuna.distributions.FloatDistribution(0.01, 2, log=True)
    plot = optuna.visualization.matplotlib.plot_slice(study, ["x"])
    drawn = sorted(y for points in plot.collections for _, y in points.get_offsets())
    assert drawn == sorted(batch.candidates()["metric"])


def test_a_stored_study_resumes_and_may_prune_its_suggestions(work):
    def suggest(trial, crash_at=None):
        if getattr(trial, "number", 0) == crash_at:
            raise ZeroDivisionError
        if trial.suggest_float("x", 0, 10) > 8:
            raise optuna.TrialPruned
        return trial.params

    def stored_study():
        return optuna.create_study(storage="sqlite:///study.db", study_name="kept", load_if_exists=True, sampler=optuna.samplers.RandomSampler(1))

    with pytest.raises(ZeroDivisionError):
        fanseal.optuna.optimize(BOWL, lambda trial: suggest(trial, 14), bundle="out", n_trials=20, batch_size=4, study=stored_study())
    with pytest.raises(fanseal.UsageError, match="not from this bundle"):
        fanseal.optuna.optimize(BOWL, suggest, bundle="other", n_trials=20, study=stored_study())
    study, batch = fanseal.optuna.optimize(BOWL, suggest, bundle="out", n_trials=20, batch_size=4, study=stored_study())
    complete = [trial.params["x"] for trial in study.get_trials(states=[TrialState.COMPLETE])]
    assert sorted(complete) == sorted(params["x"] for params in asked(batch)) and len(complete) == 20 and max(complete) <= 8
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL}
