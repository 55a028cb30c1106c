"""Drives the task live, as an evaluator would. solve() stands where a model loop goes.

Usage: python3 drive.py [ENQUEUE FLAGS], with enqueue on PATH.
"""
import json
import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent


def solve(call):
    """Each call depends on the answers before it."""
    print(call(read="TASK.txt")["content"])
    amounts = {}
    for path in call(run="grep -l '^id,' orders/*")["stdout"].split():
        for row in call(read=path)["content"].splitlines()[1:]:
            order, region, kind, cents = row.split(",")
            amounts[order] = (region, -int(cents) if kind == "refund" else int(cents))
    totals = {}
    for region, cents in amounts.values():
        totals[region] = totals.get(region, 0) + cents
    best = max(totals, key=totals.get)
    call(write="answer.txt", content=f"{best} {totals[best]}\n")


def main():
    command = ["enqueue", HERE / "sweep.yaml", "-live", "-rooms", HERE / "rooms.yaml", *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def call(**request):
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline() or '{"ok": false, "error": "enqueue has ended"}')
            if not reply["ok"]:
                sys.exit(reply["error"])
            return reply

        call(open=True)
        solve(call)
        closed = call(close=True)
        print("answer:", closed["outputs"]["answer.txt"].strip())
        print("attempt:", closed["attempt"])
    return server.returncode


if __name__ == "__main__":
    sys.exit(main())
