"""Reads a bundle's path from each line of stdin, and answers with what fanseal.verify makes of it."""

import json
import sys

from fanseal import verify
from fanseal.verify.keys import stored_key


def answer(path: str) -> dict[str, object]:
    try:
        bundle = verify.read(path)
    except verify.Damaged as error:
        return {"Status": "damaged", "Line": error.line, "Reason": str(error)}
    except verify.NewerFormat:
        return {"Status": "newer"}
    except (verify.BadInput, OSError) as error:
        return {"Status": "unusable", "Reason": str(error)}
    except Exception as error:
        return {"Status": "a traceback", "Reason": repr(error)}
    outcomes = {trial: bundle.verdicts.outcome(trial) for trial in bundle.runs.trials_run if bundle.plan.mode == "sweep"}
    return {
        "Status": "sealed" if bundle.seal else "unsealed",
        "Line": bundle.lines,
        "Key": bundle.key.id,
        "Counts": bundle.verdicts.counts(),
        "RoomsVouch": not bundle.runs.countersignatures.doubt({stored_key(room.key).id for room in bundle.rooms.joined.values() if room.key}),
        "Stamped": [stamp.of if stamp else "" for stamp in (bundle.plan_stamp, bundle.seal_stamp)],
        "Unsupported": bundle.verdicts.unsupported(),
        "Verdicts": {trial: outcome.verdict for trial, outcome in outcomes.items()},
        "Ranking": [[s.candidate, s.passed, s.scored, s.metric or 0] for s in bundle.ranking()] or None,
    }


for request in sys.stdin:
    print(json.dumps(answer(json.loads(request))), flush=True)
