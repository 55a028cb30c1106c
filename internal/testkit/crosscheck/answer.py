"""Reads a bundle's path from each line of stdin, and answers with what fanseal.verify makes of it."""

import json
import sys

from fanseal.verify._internal.bundle import read
from fanseal.verify._internal.errors import BadInput, Damaged, NewerFormat


def answer(path: str) -> dict[str, object]:
    try:
        bundle = read(path)
    except Damaged as error:
        return {"Status": "damaged", "Line": error.line, "Reason": str(error)}
    except NewerFormat:
        return {"Status": "newer"}
    except (BadInput, OSError) as error:
        return {"Status": "unusable", "Reason": str(error)}
    except Exception as error:
        return {"Status": "a traceback", "Reason": repr(error)}
    outcomes = {trial: bundle.verdicts.outcome(trial) for trial in bundle.runs.trials_run if bundle.plan.mode == "sweep"}
    return {
        "Status": "sealed" if bundle.seal else "unsealed",
        "Line": bundle.lines,
        "Key": bundle.key.id,
        "Counts": bundle.verdicts.counts(),
        "RoomsVouch": not bundle.runs.countersignatures.doubt(bundle.rooms.key_ids()),
        "Stamped": [stamp.of if stamp else "" for stamp in (bundle.plan_stamp, bundle.seal_stamp)],
        "Unsupported": bundle.verdicts.unsupported(),
        "Verdicts": {trial: outcome.verdict for trial, outcome in outcomes.items()},
        "Ranking": [[s.candidate, s.passed, s.scored, s.metric or 0] for s in bundle.ranking()] or None,
    }


for request in sys.stdin:
    print(json.dumps(answer(json.loads(request))), flush=True)
