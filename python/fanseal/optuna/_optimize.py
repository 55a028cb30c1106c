"""Runs an Optuna study by ask and tell, a round at a time."""

from __future__ import annotations

import random
import warnings
from typing import TYPE_CHECKING, NamedTuple

import optuna
from optuna.trial import TrialState

from .._batch import Batch, load
from .._errors import UsageError
from .._options import Options, StrPath
from .._run import dry_run
from .._study import Study
from .._sweep import Sweep
from ._outcome import constraints_of, goal_of, has_finalists, in_order_asked, past_trial, tell
from ._space import Declared, Suggest, Suggested, text_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Result(NamedTuple):
    study: optuna.Study
    batch: Batch


# The attribute in which a study that has a storage remembers its batch.
BATCH = "fanseal_batch"


def _began_with(study: optuna.Study, bundle: StrPath | None) -> bool:
    try:
        return bundle is not None and study.user_attrs.get(BATCH) == load(bundle).summary["batch"]
    except UsageError:
        return False


def optimize(
    sweep: Sweep,
    suggest: Suggest | None = None,
    *,
    bundle: StrPath | None = None,
    n_trials: int | None = None,
    batch_size: int = 8,
    study: optuna.Study | None = None,
    quiet: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Has Optuna choose `n_trials` candidates, `batch_size` to a round, and seals the bundle.

    They come from `suggest(trial)`, or else from the sweep's `parameters`. The sampler is TPE, seeded by
    the sweep's `search.seed`, unless you pass a `study`. After a crash, the same call resumes.
    """
    without_reuse: Options = {**options, "reuse": None, "pub": None, "redo": None}  # the old bundle need not be read twice
    plan = dry_run(sweep, drive=True, **without_reuse)
    scoring, search = plan["scoring"], plan["search"]
    goal = goal_of(scoring)
    total = search.get("candidates") if n_trials is None else n_trials
    if total is None:
        raise UsageError("say how many candidates to try: pass n_trials (-n-trials on a command line), or give a W&B file a run_cap")
    if total < 1 or batch_size < 1:
        raise UsageError("n_trials and batch_size are at least 1")
    space = Suggested(suggest) if suggest else Declared(search.get("space", ()))
    own_sampler = study is None
    study = study or optuna.create_study(study_name=plan["name"], direction=goal)
    if [direction.name.lower() for direction in study.directions] != [goal]:
        raise UsageError(f"the sweep's goal is to {goal} {scoring['metric']['name']}; create the study with direction={goal!r}")
    earlier = [trial for trial in study.get_trials(deepcopy=False) if trial.state != TrialState.WAITING]
    if earlier and not _began_with(study, bundle):
        raise UsageError("the study has trials already, and not from this bundle; pass a new one, which is told all that the bundle holds")

    with Study(sweep, bundle, quiet=quiet, **options) as driven:
        summary = driven.batch.summary
        past = in_order_asked(summary)
        if has_finalists(summary) and len(past) < total:
            warnings.warn(f"the confirmation has begun, so the study ends with the {len(past)} candidates that it has", stacklevel=2)
            total = len(past)
        study.set_user_attr(BATCH, summary["batch"])
        for cut_short in (trial for trial in earlier if trial.state == TrialState.RUNNING):
            study.tell(cut_short.number, state=TrialState.FAIL)
        known = {text_of(trial.user_attrs.get("params")) for trial in earlier if trial.state.is_finished()}
        untold = [candidate for candidate in past if text_of(candidate["params"]) not in known]
        study.add_trials(past_trial(candidate, space.recall(candidate["params"]), constraints_of(candidate, scoring)) for candidate in untold)
        if past:
            study.sampler.reseed_rng()  # or it would draw its first points again
        for told in range(len(past), total, batch_size):
            if own_sampler:
                # A seed for each round makes a resumed study go on as it would have.
                # The constant liar keeps the candidates of one round apart.
                study.sampler = optuna.samplers.TPESampler(seed=random.Random(f"{search.get('seed', 0)} {told}").getrandbits(32), constant_liar=True)
            asked = [space.ask(study) for _ in range(min(batch_size, total - told))]
            for (trial, _), candidate in zip(asked, driven.evaluate([params for _, params in asked])):
                tell(study, trial, candidate, scoring)
    return Result(study, driven.batch)
