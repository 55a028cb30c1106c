"""Signs forgeries with the right key, and holds the Python verifier to the answer of report -verify."""

import copy
import gzip
import json
import os
import random
import re
import shutil
import subprocess

import forger
import pytest
from conftest import lacking
from fanseal.verify._internal import params
from fanseal.verify._internal.bundle import read
from fanseal.verify._internal.errors import Damaged, NewerFormat
from forger import of_type, put, receipt

# For a longer search: FANSEAL_TEST_FORGERIES=2000 pytest python/tests/test_verify_forgeries.py
TRIES = int(os.environ.get("FANSEAL_TEST_FORGERIES", "25"))

PROGRAM = "console.log(JSON.stringify({ ok: params.k != 3, m: params.k * 10 + ((params.k * 7 + (params.seed ?? 0) * 13) % 23) }))"
FILES = {
    "trial.js": PROGRAM,
    "nested.js": "console.log(JSON.stringify({ e: { ok: true, m: (params.k * 7 + params.seed * 13) % 23 }, n: 1 }))",
    "check.js": "console.log(JSON.stringify({ ok: true, m: submission.length }))",
    "a.js": "",
    "b.js": "// b",
    "run.sh": 'mkdir out; echo same >out/a; echo "$@" >out/b; echo {}',
}
GRID = {"program": "trial.js", "parameters": {"k": [1, 2, 3]}, "pass": "ok", "metric": {"name": "m", "reduce": "median"}}
SWEEPS = {
    "plain": {**GRID, "seeds": 2, "agree": {"differ_by": "engine"}},
    "tolerance": {**GRID, "agree": {"rtol": 1e-9, "atol": 0.5}, "candidates": {"files": "a.js"}, "controls": {"must_pass": "b.js"}},
    "checker": {**GRID, "checker": "check.js", "agree": {"atol": 1}},
    "draft": {**GRID, "agree": {"copies": 1}},
    "halving": {
        **GRID,
        "parameters": {"k": [1, 2, 3, 4]},
        "seeds": 4,
        "search": {"halving": {"first": 1, "keep": 0.5}, "confirm": {"top": 1, "seeds": 2}},
    },
    "paths": {
        "program": "nested.js",
        "parameters": {"k": [1, 2, 3, 4]},
        "seeds": 6,
        "pass": "e.ok",
        "metric": [{"name": "e.m", "reduce": "p33"}, {"name": "n", "reduce": "iqm"}],
        "search": {"halving": {"first": 3, "keep": 0.5}},
    },
    "outputs": {"command": "sh run.sh ${flags} ${o.p}", "parameters": {"k": [True, [1, "a"]], "o": {"value": {"p": 2.0}}}, "outputs": "**/out"},
}
RELEASED = ["calls.jsonl.gz", "faults.jsonl.gz", "live.jsonl.gz", "paid.jsonl.gz", "stopped.jsonl.gz", "expired.jsonl.gz"]


@pytest.fixture(scope="module")
def samples(commands, repository, tmp_path_factory):
    """Gives a fresh copy of the lines of a bundle, which it makes with the commands on first use."""
    folder = tmp_path_factory.mktemp("samples")
    for name, text in FILES.items():
        (folder / name).write_text(text)

    def enqueue(name, sweep, *flags, asks=()):
        (folder / f"{name}.json").write_text(json.dumps(sweep))
        lines = "".join(json.dumps({"candidates": ask}) + "\n" for ask in asks)
        command = [commands / "enqueue", f"{name}.json", "-bundle", name, *flags]
        done = subprocess.run(command, cwd=folder, input=lines, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr

    def make(name):
        if name == "driven":
            sweep = {"program": "trial.js", "candidates": {"files": "?.js"}, "metric": "m", "seeds": 1, "search": {"confirm": {"top": 2, "seeds": 1}}}
            enqueue(name, sweep, "-drive", asks=[[{"name": "a.js", "k": 1}, {"name": "b.js", "k": 2}], [{"name": "a.js", "k": 4, "j": [1]}]])
        elif name == "reused":
            sweep = {**GRID, "parameters": {"k": [1, "not a number"]}}
            enqueue("earlier", sweep)
            enqueue(name, {**sweep, "parameters": {"k": [5, 1, "not a number"]}}, "-reuse", "earlier", "-redo", "bad_output")
        elif name == "outputs" and not shutil.which("bwrap"):
            lacking("bubblewrap is not installed")
        else:
            enqueue(name, SWEEPS[name])

    def sample(name):
        if name in RELEASED:
            return forger.load(repository / "e2e" / "testdata" / "format-1" / name)
        if not (folder / name).exists():
            make(name)
        return forger.load(folder / name)

    return sample


@pytest.fixture
def both(commands, tmp_path):
    """Checks that the verifiers say the same of a file, and returns the Python one's words."""
    key = tmp_path / "key.pub"
    key.write_bytes(forger.KEY.pem)

    def report(*args):
        return subprocess.run([commands / "report", *args, "-pub", key], capture_output=True, text=True, errors="replace")

    def ask(path):
        theirs = report(path, "-verify")
        try:
            bundle = read(path)
        except Damaged as error:
            line = f"line {error.line} " if error.line else ""
            assert theirs.returncode == 4 and f"fails verification: {line}" in theirs.stderr, (error.line, error, theirs)
            return str(error)
        except NewerFormat:
            assert theirs.returncode == 4 and "upgrade fanseal" in theirs.stderr, theirs
            return "newer"
        if not bundle.seal:
            stated = re.search(r"no seal follows line (\d+)(?:, and (\d+) of)?", theirs.stderr)
            assert stated and stated.groups("0") == (str(bundle.lines), str(bundle.verdicts.counts()["incomplete"])), theirs
            return "unsealed"
        assert theirs.returncode == 0, theirs
        if ours := bundle.ranking():
            ranked = sorted(json.loads(report(path, "-format", "json").stdout)["candidates"], key=lambda c: c["rank"])
            points = [json.loads(params.text(bundle.trials.candidate(s.candidate).members)) for s in ours]
            assert [c["params"] for c in ranked] == points
            assert [(c["passed"], c["scored"], c["metric"]) for c in ranked] == [(s.passed, s.scored, s.metric) for s in ours]
        return "verified"

    return ask


def drop_from(lines, number):
    start = lines.index(of_type(lines, "round")[number])
    lines[start:-1] = []


def move_up(lines, number):
    line = of_type(lines, "round")[number]
    last_run = of_type(lines[: lines.index(line)], "run")[-1]
    lines.remove(line)
    lines.insert(lines.index(last_run), line)


def reused(lines):
    return [run for run in of_type(lines, "run") if "original" in run]


def swap_originals(lines):
    first, second = reused(lines)
    first["original"], second["original"] = second["original"], first["original"]


def reuse_twice(lines):
    """Makes trial 0 the same as trial 1, and gives it copies of the same reused runs."""
    lines[0]["plan"]["candidate_axes"][0]["columns"][0]["values"][0] = "1"
    for run, twin in zip([run for run in of_type(lines, "run") if run["trial"] == 0], copy.deepcopy(reused(lines)), strict=True):
        twin["trial"] = receipt(twin)["trial"] = 0
        lines[lines.index(run)] = twin


def ask(lines, **values):
    of_type(lines, "round")[1]["asked"] = {"columns": [{"name": name, "values": [value]} for name, value in values.items()]}


def crowd(lines):
    """Fills the batch with rooms of one engine, and keeps only that engine's runs."""
    first, second = of_type(lines, "room")
    lines[:] = [line for line in lines if line is not second and line.get("room") != second["name"]]
    lines[lines.index(first) : lines.index(first)] = [{**first, "name": f"twin-{i}"} for i in range(63)]
    lines[-1].update(cross_engine=0, runs=len(of_type(lines, "run")))


def print_in_turn(lines, *stdouts):
    for run, stdout in zip([run for run in of_type(lines, "run") if run["trial"] == 0], stdouts, strict=True):
        run["result"]["stdout"] = stdout


FORGERIES = {
    "a loser is promoted": ("halving", lambda x: of_type(x, "round")[0].update(promoted=[2, 3]), "does not promote"),
    "too few are promoted": ("halving", lambda x: of_type(x, "round")[0]["promoted"].pop(), "does not promote"),
    "a dropped candidate is the finalist": ("halving", lambda x: of_type(x, "round")[-1].update(promoted=[2]), "does not promote"),
    "a round is skipped": ("halving", lambda x: of_type(x, "round")[0].update(round=2), "comes where round 1"),
    "a round comes early": ("halving", lambda x: move_up(x, 0), "before the earlier trials"),
    "a seal before halving ends": ("halving", lambda x: drop_from(x, 0), "sealed before round 1"),
    "a seal before the confirmation": ("driven", lambda x: drop_from(x, -1), "sealed before round 2"),
    "the fresh seeds are old": ("halving", lambda x: x[0]["plan"]["search"]["confirm"].update(seeds=["0", "9"]), "not fresh"),
    "a point is asked twice": ("driven", lambda x: ask(x, name='"a.js"', k="1.0"), "asked before"),
    "a point sets the seed": ("driven", lambda x: ask(x, name='"a.js"', seed="5"), "used twice"),
    "a point names no file": ("driven", lambda x: ask(x, name='"c.js"', k="4"), "names no file"),
    "a point is not the one that ran": ("driven", lambda x: ask(x, name='"a.js"', k="9"), "not the one for trial"),
    "a point after the confirmation": ("driven", lambda x: x.insert(-1, {**of_type(x, "round")[0], "round": 3}), "no new candidates"),
    "an original is moved": ("reused", swap_originals, "differs from its original"),
    "an original is dropped": ("reused", lambda x: reused(x)[0].pop("original"), "original is not there"),
    "an original is this batch's": ("reused", lambda x: receipt(reused(x)[0]["original"]).update(batch=x[0]["batch"]), "another batch"),
    "a triage run becomes a copy": ("reused", lambda x: receipt(reused(x)[0]["original"]).update(purpose="triage"), "differs from its original"),
    "a reused answer is changed": ("reused", lambda x: reused(x)[0]["result"].update(stdout="{}"), "differs from its original"),
    "a reused run is billed": ("reused", lambda x: put(receipt(reused(x)[0]), "billed_ms", 1, before="cpu_us"), "billed again"),
    "one trial stands for two": ("reused", reuse_twice, "reuses the runs"),
    "a redo after the runs": ("reused", lambda x: x.insert(-1, dict(of_type(x, "redo")[0])), "cannot be redone"),
    "a redo of a success": ("reused", lambda x: of_type(x, "redo")[0].update(cause=""), "no cause to redo"),
    "an output is stored twice": ("outputs", lambda x: of_type(x, "run")[1]["result"]["artifacts"][0].update(content="same\n"), "stored twice"),
    "64 rooms of one engine": ("plain", crowd, "lack the copies"),
    "NaN as a key": ("tolerance", lambda x: print_in_turn(x, "{NaN: 1}", "{NaN: 2}"), "verified"),
    "metrics nested deeply": ("tolerance", lambda x: print_in_turn(x, *['{"ok":true,"m":1,"x":' + "[" * 9000 + "]" * 9000 + "}"] * 2), "verified"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_gets_the_same_answer(name, samples, both, tmp_path):
    sample, forge, words = FORGERIES[name]
    lines = samples(sample)
    assert both(forger.write(tmp_path / "honest.jsonl", lines)) == "verified"
    forge(lines)
    assert words in both(forger.write(tmp_path / "forged.jsonl", lines, recount=words == "verified"))


STDOUTS = [
    *(f'{{"ok":{ok},"m":{m}}}\n' for ok in ("true", "false") for m in ("20", "20.4", "20.8", "-0.0", "1e308", "1e999", "NaN", '"20"')),
    *(f'{{"ok":true,"m":20,"x":{x}}}' for x in ("NaN", "null", "-Infinity", "[1,2]", "[1,2.1]", "{}", '"\\ud800"', '"\\ud801"', 2**53, 2**53 + 1)),
    'took 3 s\n{\n "ok": true, "s": "}\\"{\\\\",\n "m": 20\n}\ndone\n',
    'metrics: {"m":1,"ok":true,"m":20} \r\n',
    '{"cut": {"ok":true,"m":20}',
    '[\n{"ok":true,"m":20}\n\n]',
    '{"ok":true,"m":20} and more',
    '{"ok":true,"m":20,}',
    {"base64": "/w=="},
    "\u00a0",
]
VALUES = [0, 1, 2, 3, -1, 65, 2**40, 2**63, True, False, None, [], {}, "", "x", "1.0", "{", "0" * 64, "a" * 64, forger.Raw("0.5"), forger.Raw("1e-7")]
VALUES += "triage control checker crash crashed memory timeout exit vm engine provider metrics live driven project params min sum ../a **".split()
MENDED = {"type", "prev", "sig", "envelope", "payload", "predicate", "record_sha256", "subject", "original"}


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key not in MENDED:
            yield value, key
        if key not in ("subject", "signatures"):
            yield from places(item)


def change_a_value(draw, lines):
    kind = draw.choice(sorted({line["type"] for line in lines} - {"checkpoint"}) + ["plan", "run", "run"])
    if candidates := list(places(draw.choice(of_type(lines, kind) or lines))):
        holder, key = draw.choice(candidates)
        alike = [value for value in VALUES if type(value) is type(holder[key])]
        if draw.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(draw.choice(alike if alike and draw.random() < 0.85 else VALUES))


def change_the_order(draw, lines):
    at = draw.randrange(1, len(lines))
    line = lines[at]
    if draw.random() < 0.6:
        del lines[at]
    if draw.random() < 0.7:
        lines.insert(draw.randrange(1, len(lines)), copy.deepcopy(line))


def change_an_answer(draw, lines):
    run = draw.choice(of_type(lines, "run"))
    fields = receipt(run)
    if draw.random() < 0.5:
        for _ in range(draw.choice([1, 1, 3])):
            lines.insert(draw.choice([lines.index(run), len(lines) - 1]), copy.deepcopy(run))
    if "result" not in run or run["result"]["kind"] != "javascript":
        return
    how = draw.choice(["print", "print", "print", "fail", "crash"])
    if how == "crash":
        del run["result"]
        fields.update(result_sha256="", unanswered="crashed", ending="crash")
        lines[lines.index(run) : lines.index(run)] = [copy.deepcopy(run) for _ in range(draw.randrange(3))]
    elif how == "fail":
        run["result"], fields["ending"] = {"kind": "javascript", "exit_code": 1}, "exit"
    else:
        start = draw.randrange(len(STDOUTS))
        for other in of_type(lines, "run"):
            if (other["trial"], receipt(other)["stage"], receipt(other)["ending"]) == (run["trial"], fields["stage"], "ok"):
                other["result"] = {"kind": "javascript", "stdout": STDOUTS[start - draw.choice([0, 0, 1, 2])]}


@pytest.mark.parametrize("sample", [*SWEEPS, "driven", "reused", *RELEASED])
def test_random_forgeries_get_the_same_answer(sample, samples, both, tmp_path):
    honest, answers = samples(sample), set()
    for seed in range(TRIES):
        draw, lines = random.Random(f"{sample} {seed}"), copy.deepcopy(honest)
        changes = draw.choice([[change_a_value], [change_the_order], [change_an_answer], [change_an_answer] * 4])
        for change in changes:
            change(draw, lines)
        path = forger.write(tmp_path / f"{seed}.jsonl", lines, recount=change_a_value not in changes)
        answers.add(re.sub(r"\d+", "", both(path)))
        path.unlink()
    assert "verified" in answers and len(answers) > 3


@pytest.mark.parametrize("zipped", [False, True])
def test_random_damage_gets_the_same_answer(zipped, samples, both, tmp_path):
    text = forger.signed(samples("halving"))
    whole = gzip.compress(text, mtime=0) if zipped else text
    for seed in range(4 * TRIES):
        draw, data = random.Random(seed), bytearray(whole)
        at = draw.randrange(10, len(data))
        junk = draw.choice([draw.randbytes(3), b"\n", b'"', b"\\", b"\\ud800", b"[" * 2000, b"9" * 5000])
        data[at : at + draw.choice([0, 1, 1, 50, len(data)])] = junk
        (tmp_path / "damaged").write_bytes(data)
        assert both(tmp_path / "damaged") != "verified" or data == whole
