"""A suite: its form, and the params of its trials."""

from . import params
from .errors import require
from .params import Member
from .shapes import Entry, Plan, Problem, Suite

_MOST_PASS_AT = 10_000


def problem_of(plan: Plan, entry: Entry | None) -> Problem | None:
    return plan.suite.problems[entry.problem] if plan.suite and entry else None


def members(suite: Suite, entry: Entry) -> list[Member]:
    """Returns the params that follow the entry's name."""

    def text(name: str, value: str) -> Member:
        return (name, params.quote(value.encode()).decode())

    found = [text("problem", suite.problems[entry.problem].name)]
    if suite.entrants:
        found += [text("entrant", suite.entrants[entry.entrant].name), ("sample", str(entry.sample))]
    return [*found, text("mode", entry.mode)] if entry.mode else found


def check(plan: Plan) -> None:
    if not (suite := plan.suite):
        require(not any(e.problem or e.entrant or e.sample or e.mode for e in (*plan.entries, *plan.controls)), "only a suite has problems")
        return
    others = (plan.candidate_axes, plan.scenario_axes, plan.seeds, plan.controls, plan.search)
    require(plan.mode == "sweep" and plan.entries and not any(others), "a suite has entries, and no axes, seeds, controls or search")
    in_range = len(suite.pass_at) <= _MOST_PASS_AT and all(1 <= k <= _MOST_PASS_AT for k in suite.pass_at) and 0 <= suite.decline_code <= 255
    require(in_range and bool(suite.pass_at) == bool(suite.entrants), "the suite's pass_at or decline_code is out of range")
    for problem in suite.problems:
        fits = 0 <= problem.session_ms <= (plan.task.session_ms if plan.task else 0) and (plan.task or not problem.before)
        require(fits and bool(problem.before) == bool(problem.after), f"the problem {problem.name[:80]!r} does not fit the plan's task")
    last, sample = (-1, 0), 0
    for entry in plan.entries:
        at = (entry.problem, entry.entrant)
        sample = sample + 1 if at == last else 0
        known = 0 <= entry.problem < len(suite.problems) and 0 <= entry.entrant < (len(suite.entrants) or 1)
        require(known and at >= last and entry.sample == sample, f"the entry {entry.name[:80]!r} is out of order, or not of the suite")
        last = at
