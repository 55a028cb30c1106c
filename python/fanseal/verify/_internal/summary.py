"""Says in words what a verified bundle shows, and what it cannot."""

from collections.abc import Iterator

from . import metrics, params
from .bundle import Bundle
from .keys import stored_key
from .shapes import Digest


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def checked(bundle: Bundle, rooms: dict[Digest, str]) -> Iterator[str]:
    plan, counts = bundle.plan, bundle.verdicts.counts()
    yield f"the chain, the encoding and the signatures of {_count(bundle.lines, 'line')}, in format {bundle.format}"
    requests = "requests" if plan.mode == "live" else "requests, rebuilt from the plan"
    yield f"{_count(bundle.runs.count, 'run')} in {_count(len(bundle.rooms.joined), 'room')}: their receipts, results and {requests}"
    if rooms:
        yield "every run that counts is countersigned" + ("" if plan.agree.copies == 1 else ", and a trial's copies by different keys")
        signers = bundle.runs.countersignatures.signers
        for room in bundle.rooms.joined.values():
            if room.key and (key := stored_key(room.key).id) in rooms and key in signers:
                own = "; warning: that is the harness's own key, so this room is no second witness" if key == bundle.key.id else ""
                yield f"the room {room.name[:80]} by {rooms[key]}{own}"
        yield from (f"warning: {whose} countersigned nothing, so its owner vouches for no run" for key, whose in rooms.items() if key not in signers)
    if plan.task:
        yield "each session has all its calls, in order"
    if plan.checker:
        yield "the checker was given what the first stage submitted"
    if plan.mode == "sweep":
        verdicts = "".join(f", {counts[name]:,} {name}" for name in ("agreed", "unchecked", "failed", "disagreed", "incomplete") if counts[name])
        yield f"the seal's counts follow from the runs: {_count(counts['trials'], 'trial')}{verdicts}"
    if unsupported := bundle.verdicts.unsupported():
        yield f"{_count(unsupported, 'trial')} stayed incomplete because the plan or the rooms said that they could not run"
    if plan.controls:
        yield "sealed as stopped: a control failed" if bundle.verdicts.surprised() else "every control gave its known result"
    if plan.search:
        yield f"{_count(bundle.trials.rounds, 'round')} of {_count(bundle.trials.candidates, 'candidate')}, with every promotion worked out again"
    if bundle.reused.repeated:
        yield f"{_count(bundle.reused.repeated, 'run')} of the checker repeated for the same submission, each with its original receipt"
    if bundle.reused.by_key:
        yield f"{_count(bundle.reused.by_key.total(), 'reused run')}, each with its original receipt"


def winner(bundle: Bundle) -> str | None:
    name = metrics.metric_name(bundle.plan)
    if not (name or bundle.plan.scoring.pass_) or bundle.verdicts.surprised():
        return None
    best = next(iter(bundle.ranking()), None)
    if not best or not best.scored:
        return None
    shown = params.text(bundle.trials.candidate(best.candidate).members).decode()
    fresh = " on fresh seeds" if bundle.trials.confirmed else ""
    value = f", with {name[:80]} {best.metric}" if name else ""
    return f"{shown[:500]}, which passed {best.passed} of {_count(best.trials, 'trial')}{fresh}{value}"


def not_checked(bundle: Bundle, rooms: dict[Digest, str], timed: bool, expected: bool) -> Iterator[str]:
    plan, agree = bundle.plan, bundle.plan.agree
    if rooms:
        yield "that the runs happened, if the holders of all a trial's keys act together; report -replay runs them again"
        yield "that the harness kept every answer, or that no one room spoiled a trial by disagreeing or declining"
    else:
        yield "that the runs happened, since the key's holder could invent them; report -replay runs them again"
        signed = bundle.runs.countersignatures
        if signed.count:
            doubt = signed.doubt(bundle.rooms.key_ids())
            advice = f"it is only partly countersigned, whatever the keys: {doubt}" if doubt else "pass the rooms' with --room-pub"
            yield f"whose keys countersigned {_count(signed.count, 'run')}; {advice}"
    yield "that the rooms, times and costs were as stated, or that no other batch was thrown away"
    if not timed and (bundle.plan_stamp or bundle.seal_stamp):
        yield "its timestamps; pass their authority's root with --timestamp-ca"
    elif timed and (not rooms or bundle.reused.by_key):
        yield f"that the {'reused ' if rooms else ''}runs came after the plan's timestamp"
    if expected:
        yield "that the expected plan follows from your sweep, which is the word of the enqueue that printed it"
    else:
        yield "that this is the sweep that you expect; pass its plan with --expect"
    yield "that a page shows this bundle; report -verify has -page"
    if plan.mode == "live":
        return
    yield "the causes of failures and mismatches, which no signed count depends on"
    if plan.suite:
        yield "that the problems are the public suite's own, or the leaderboard; report works that out from these verdicts"
    elif plan.scoring.pass_ or metrics.metric_name(plan):
        yield "whether the winner's lead is more than noise; report says who is tied with it"
    if not plan.checker and metrics.needed(plan):
        yield "that the scores are right: without a checker, they are self-reported"
    if agree.copies == 1:
        yield "that any result repeats: this is a draft, and each trial ran once"
    elif agree.compare:
        yield f"that copies share more than their metrics, within rtol {agree.rtol:g} and atol {agree.atol:g}"
    if plan.fresh:
        yield "that runs of the same code stayed apart, since they may have shared a sandbox"
    if bundle.trials.driven:
        yield "how the candidates were chosen: an outside program asked for them"
    elif plan.search and plan.search.method:
        yield f"that the candidates are the {plan.search.method} sample that the plan describes"
    if bundle.reused.by_key:
        yield "that reused runs had the same limits and environment, and that none of a trial's was left behind"
    for key, runs in bundle.reused.by_key.items():
        if key != bundle.key.id:
            yield f"that the key {key}, which signed the originals of {_count(runs, 'run')}, deserves trust"
    if bundle.redone:
        yield f"the earlier results of {_count(len(bundle.redone), 'trial')}, which were set aside and run again"
