"""What a user has after pip install. scripts/test-python.sh makes the environment."""

import os
import subprocess
import sys
from pathlib import Path

import fanseal
import pytest
from conftest import lacking
from support import BOWL


def run(*args, **env):
    done = subprocess.run(args, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def bare(work):
    """Runs a program of the environment with an empty PATH and a new home, where nothing could be fetched."""
    if not Path(fanseal.__file__).is_relative_to(sys.prefix):
        lacking("fanseal is not installed in this environment")
    return lambda name, *args: run(Path(sys.executable).with_name(name), *args, PATH="", HOME=str(work / "home"), FANSEAL_OFFLINE="1")


def test_it_needs_nothing_else(bare, commands):
    sweep = {**BOWL, "parameters": {"x": [1, 3]}}
    code, said = bare("python", "-c", f"import fanseal; b = fanseal.run({sweep!r}, 'out'); b.page(); print(b.verify(), list(b.trials().loss))")
    assert code == 0 and "[4, 0]" in said and "on quickjs and goja" in said, said
    assert Path("out/echarts.min.js").is_file()
    assert {path.parent.name for path in commands.glob("licenses/*/LICENSE")} == {"echarts", "quickjs-wasi"}
    assert commands.with_name("py.typed").is_file()

    assert "trial 1" in bare("report", "out", "-show", "1")[1]
    assert bare("enqueue", "missing.yaml")[0] == 2
    assert bare("worker", "-check", "-room", "quickjs")[0] == 0
    assert "fanseal.optuna needs Optuna" in bare("python", "-m", "fanseal.optuna")[1]


def test_importing_it_leaves_pandas_alone():
    assert run(sys.executable, "-c", "import fanseal, sys; print('pandas' in sys.modules)", **os.environ) == (0, "False\n")


def test_a_python_program_gets_the_callers_packages_without_activation(work):
    science = os.environ.get("FANSEAL_TEST_VENV") or lacking("FANSEAL_TEST_VENV is not set")
    Path("fanseal").symlink_to(Path(fanseal.__file__).parent)
    Path("where.py").write_text("import json, sys\nprint(json.dumps({'prefix': sys.prefix}))")
    script = "import fanseal; print(fanseal.run({'program': 'where.py'}, quiet=True).trials().prefix[0])"
    assert run(f"{science}/bin/python", "-c", script, PATH="/usr/bin:/bin", HOME=str(work)) == (0, science + "\n")


def test_building_without_go_says_so(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(repository / "python")
    code, said = run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, **{**os.environ, "PATH": ""})
    assert code and "building fanseal needs Go" in said and "Traceback" not in said, said
