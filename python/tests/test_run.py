import json
import os
import re
import signal
import tempfile
from pathlib import Path

import fanseal
import numpy as np
import pandas as pd
import pytest
from fanseal._errors import error_for
from support import BOWL, SLOW, processes_in, python, stored, until

GRID = {**BOWL, "parameters": {"x": range(5)}, "seeds": 2}


@pytest.fixture
def temporary(work, monkeypatch):
    """Where the package puts a dict's file."""
    folder = work / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_file_runs_loads_and_verifies(work, monkeypatch):
    Path("-sweep.json").write_text(json.dumps({**BOWL, "parameters": {"x": [1, 2, 3]}, "seeds": 2}))
    batch = fanseal.run("-sweep.json", bundle="out")
    monkeypatch.chdir("/")
    assert batch.summary == fanseal.load(work / "out").summary
    assert batch.candidates()[["rank", "x", "metric"]].values.tolist() == [[1, 3, 0], [2, 2, 1], [3, 1, 4]]
    trials = batch.trials()
    assert list(trials["loss"]) == [4, 4, 1, 1, 0, 0]
    assert list(trials["seed"]) == list(trials["echo.seed"]) == [0, 1] * 3
    assert batch.runs().groupby("room").size().to_dict() == {"goja": 6, "quickjs": 6}

    page = batch.page(work / "site", publish=True)
    assert "to the byte" in batch.verify(page=page)
    assert fanseal.load(work / "site/bundle.jsonl.gz", pub=work / "site/harness.pub").summary == batch.summary
    page.write_text(page.read_text().replace("<title>", "<title>x"))
    with pytest.raises(fanseal.VerificationError, match="of the page"):
        batch.verify(page=page)


def test_a_dict_takes_pythons_values_and_leaves_nothing_behind(work, temporary):
    (work / "lib").mkdir()
    (work / "lib/k.js").write_text("export const k = 7")
    (work / "lib/main.mjs").write_text("import {k} from './k.js'; console.log(JSON.stringify({k}))")
    before = set(work.iterdir())
    axes = {"a": np.linspace(0, 1, 2), "b": np.int64(4), "c": ("é😀\n", np.bool_(True)), "d": range(1), "e": [np.float32(0.5)], "f": 1e-7}
    table = pd.DataFrame({"g": [1], "h": [float("nan")], "i": [np.array([1, 2])], "j": pd.array([None], dtype="Int64")})
    batch = fanseal.run({"program": Path("lib/main.mjs"), "files": [Path("lib/k.js")], "parameters": axes, "scenarios": table}, temporary / "out")
    assert json.dumps(batch.summary["candidates"][0]["params"]) == json.dumps({"a": 0.0, "b": 4, "c": "é😀\n", "d": 0, "e": 0.5, "f": 1e-7})
    assert batch.trials()[["k", "g", "i"]].values.tolist() == [[7, 1, [1, 2]]] * 4
    assert {"h", "j"}.isdisjoint(batch.trials())
    assert set(work.iterdir()) == before
    assert [path.name for path in temporary.iterdir()] == ["out"]


def test_mistakes_point_into_the_dict(work, temporary):
    with pytest.raises(fanseal.UsageError) as raised:
        fanseal.run({**BOWL, "parameters": {"x": [1, 2**53 + 1]}, "seedz": 2}, "out")
    assert "sweep['parameters']['x'][1]: " in str(raised.value)
    assert re.search(r"sweep\['seedz'\]: .*seeds", str(raised.value))
    assert str(temporary) not in str(raised.value)
    assert raised.value.exit_code == 2 and raised.value.batch is None
    assert not Path("out").exists() and not list(temporary.iterdir())


def test_a_callers_own_error_class_is_no_exit_code():
    class OwnError(fanseal.Error):
        pass

    assert type(error_for(-signal.SIGKILL, "")) is fanseal.IncompleteError


endless = []
endless.append(endless)


@pytest.mark.parametrize("value, message", [
    ({1, 2}, r"sweep\['parameters'\]\['x'\]: a set has no order"),
    (np.array([1, np.nan]), r"\['x'\]\[1\]: nan is not a finite"),
    (len, "a function cannot"),
    (b"ab", "a bytes has no JSON form"),
    ({1: 2}, "the key 1 is not a string"),
    (range(10**15), "more than 500,000 items"),
    (endless, "contains itself"),
])
def test_what_json_cannot_hold_is_refused(value, message):
    with pytest.raises(fanseal.UsageError, match=message):
        fanseal.run({**BOWL, "parameters": {"x": value}})


def test_a_finding_carries_the_batch_and_its_hints_work(work, temporary, capsys):
    Path("throw.js").write_text("throw new Error('no fuel')")
    with pytest.raises(fanseal.FindingError, match="^every trial failed\ntrial 0 has the cause exit; ") as raised:
        fanseal.run({**GRID, "program": "throw.js"}, "out")
    assert set(raised.value.batch.trials()["cause"]) == {"exit"}
    assert raised.value.batch.candidates()["metric"].isna().all()
    hint = re.search(r"(enqueue \S+ -debug \d+)", capsys.readouterr().err)[1]
    with python("-m", "fanseal", *hint.split()) as debugging:
        assert "no fuel" in debugging.communicate()[1]
    raised.value.batch.show(0)
    assert "no fuel" in capsys.readouterr().out


def test_options_become_flags(work, capsys):
    with python("-m", "fanseal", "enqueue", "-keygen", "k") as keygen:
        assert keygen.wait() == 0
    Path("rooms.yaml").write_text("rooms: [{name: a, provider: goja}, {name: b, provider: goja}, {name: c, provider: goja}]")
    sweep = {**BOWL, "parameters": {"x": 0, "s": "a"}, "seeds": 3}
    overrides = {"x": np.arange(2), "s": "1,2", "seeds": [7]}
    batch = fanseal.run(sweep, key=Path("k"), rooms="rooms.yaml", room=["a", "c"], budget=0, wait=5, overrides=overrides, redis=None, quiet=True)
    assert capsys.readouterr() == ("", "")
    assert [room["name"] for room in batch.summary["rooms"]] == ["a", "c"]
    assert batch.trials()[["x", "s", "seed"]].values.tolist() == [[0, "1,2", 7], [1, "1,2", 7]]
    assert "verified" in batch.verify("k.pub")
    with pytest.raises(fanseal.VerificationError, match="signer not checked"):
        batch.verify()
    with pytest.raises(fanseal.VerificationError, match="countersign"):
        batch.verify("k.pub", room_pub=["k.pub"])
    with pytest.raises(fanseal.UsageError, match="absent.pem"):
        batch.verify("k.pub", timestamp_ca="absent.pem")
    with pytest.raises(fanseal.UsageError, match="absent.yaml"):
        batch.verify("k.pub", expect="absent.yaml")
    with pytest.raises(fanseal.UsageError, match="-timestamp"):
        fanseal.run(sweep, timestamp="no URL")
    with pytest.raises(fanseal.UsageError):
        fanseal.load(batch, pub=[])
    with pytest.raises(TypeError, match="unknown option 'bugdet'"):
        fanseal.run(sweep, bugdet=1)
    with pytest.raises(fanseal.UsageError, match="^with -redis the rooms are the workers' own"):
        fanseal.run(sweep, redis="redis://127.0.0.1:1", rooms="rooms.yaml")


def test_a_batch_that_stops_short_carries_its_results(work, temporary):
    Path("rooms.yaml").write_text("rooms: [{name: a, provider: goja}, {name: b, provider: bubblewrap, command: [/nowhere/js], engine: other}]")
    with pytest.raises(fanseal.IncompleteError, match="resume with the same call") as raised:
        fanseal.run(GRID, "out", rooms="rooms.yaml")
    assert raised.value.batch.candidates()["rank"].isna().all()
    assert not list(temporary.iterdir())
    assert fanseal.run(GRID, "out").summary["batch"] == raised.value.batch.summary["batch"]


def test_running_twice(work):
    first = fanseal.run(GRID, "out", again=True)
    with pytest.raises(fanseal.UsageError, match="(?s)the bundle is sealed.*again=True"):
        fanseal.run(GRID, "out")
    wider = {**GRID, "parameters": {"x": range(6)}}
    later = [fanseal.run(wider, "out", again=True) for _ in range(2)] + [fanseal.run(wider, "other", reuse=first)]
    assert [(Path(batch).name, batch.summary["totals"]["reused"]) for batch in later] == [("out-2", 20), ("out-3", 24), ("other", 20)]
    Path("bowl.js").write_text("console.log(JSON.stringify({loss: -params.x}))")
    assert fanseal.run(wider, "out", again=True).summary["candidates"][0]["metric"] == -5


def test_damage_is_an_error(work):
    segment = sorted(Path(fanseal.run(GRID, "out"), "segments").iterdir())[0]
    segment.chmod(0o600)
    segment.write_bytes(segment.read_bytes()[:-20])
    with pytest.raises(fanseal.VerificationError, match="fails verification"):
        fanseal.load("out")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_script_leaves_no_process_and_resumes(work, how):
    sweep = {**SLOW, "candidates": [{"x": 1, "ms": 0}, {"x": 2, "ms": 0}, {"x": 3, "ms": 4000}]}
    with python("-c", f"import fanseal; fanseal.run({sweep!r}, 'out')") as script:
        until(lambda: stored("out"))
        os.killpg(script.pid, how)
        said = script.communicate()[1]
    if how == signal.SIGINT:
        assert f"resume with the same call and the bundle {work / 'out'}\n" in said and said.endswith("KeyboardInterrupt\n")
        assert not processes_in(work)
    until(lambda: not processes_in(work))
    paused = fanseal.load("out").summary
    assert not paused["sealed"]
    batch = fanseal.run(sweep, "out")
    assert (batch.summary["batch"], batch.summary["totals"]["agreed"]) == (paused["batch"], 3)
    batch.verify()
