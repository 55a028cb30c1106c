import os
import signal

import fanseal
import numpy as np
import pytest
from support import BOWL, SLOW, processes_in, python, stored, until


def test_rounds_answer_in_the_order_asked_and_a_bad_ask_does_no_harm(work):
    with fanseal.Study(BOWL, bundle="out") as study:
        answers = study.evaluate([{"x": 5}, {"x": np.int64(3)}, {"x": 4}])
        assert [(answer["params"], answer["metric"]) for answer in answers] == [({"x": 5}, 4), ({"x": 3}, 0), ({"x": 4}, 1)]
        for bad in ([{"x": 2**53 + 1}], [3], [{"x": float("nan")}], {"x": 1}):
            with pytest.raises(fanseal.UsageError):
                study.evaluate(bad)
        assert study.evaluate([]) == []
        assert [answer["metric"] for answer in study.evaluate({"x": x} for x in (0, 5))] == [9, 4]
        assert not study.batch.summary["sealed"]
    assert study.batch.candidates()[["x", "round"]].values.tolist() == [[3, 0], [4, 0], [5, 0], [0, 1]]
    assert "8 runs" in study.batch.verify()
    assert "An outside program chose" in study.batch._repr_html_()
    assert not processes_in(work)
    with pytest.raises(fanseal.UsageError, match="sealed"):
        study.evaluate([{"x": 1}])
    with pytest.raises(fanseal.UsageError, match="the bundle is sealed"):
        fanseal.Study(BOWL, bundle="out")


def test_a_bad_sweep_raises_at_once(work):
    with pytest.raises(fanseal.UsageError, match=r"^sweep\['program'\]: .*nowhere.js"):
        fanseal.Study({**BOWL, "program": "nowhere.js"})
    assert not processes_in(work)


def test_a_bad_ask_points_into_the_dict(work):
    with fanseal.Study({**BOWL, "scenarios": {"x": 1}}) as study, pytest.raises(fanseal.UsageError, match=r"at sweep\['scenarios'\]"):
        study.evaluate([{"x": 2}])


def test_an_exception_or_forgetting_the_study_does_not_seal(work):
    with pytest.raises(ZeroDivisionError), fanseal.Study(BOWL, "out") as study:
        1 / study.evaluate([{"x": 3}])[0]["metric"]
    assert not processes_in(work)
    fanseal.Study(BOWL, "out").evaluate([{"x": 2}])
    assert not processes_in(work)
    with fanseal.Study(BOWL, "out") as study:
        assert list(study.batch.candidates()["x"]) == [3, 2]
        study.evaluate([{"x": 3}, {"x": 1}])
    assert "6 runs" in study.batch.verify()


def test_a_finding_is_raised_by_the_seal(work):
    with pytest.raises(fanseal.FindingError, match="every trial failed") as raised, fanseal.Study(BOWL, "out") as study:
        assert study.evaluate([{"x": "text"}])[0]["metric"] is None
    assert raised.value.batch.summary["sealed"]


def test_sealing_confirms_the_finalists(work):
    with fanseal.Study({**BOWL, "seeds": 1, "search": {"confirm": {"top": 1, "seeds": 3}}}, "out") as study:
        study.evaluate([{"x": 1}, {"x": 2}])
    assert study.batch.trials().query("round == 1")["x"].tolist() == [2, 2, 2]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("then, candidates", [("time.sleep(600)", 1), ("study.evaluate([{'x': 2, 'ms': 3000}]); time.sleep(600)", 2)])
def test_a_stopped_script_does_not_seal(work, how, then, candidates):
    code = f"import fanseal, time\nwith fanseal.Study({SLOW!r}, 'out') as study:\n study.evaluate([{{'x': 1}}]); print(flush=True); {then}"
    with python("-c", code) as script:
        script.stdout.readline()
        until(lambda: stored("out", "candidates") == candidates)
        os.killpg(script.pid, how)
        script.communicate()
    until(lambda: not processes_in(work))
    assert not fanseal.load("out").summary["sealed"]
    with fanseal.Study(SLOW, "out") as study:
        study.evaluate([{"x": 3}])
    assert study.batch.summary["totals"]["agreed"] == candidates + 1
    study.batch.verify()
