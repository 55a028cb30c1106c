import os
import signal
from pathlib import Path

import fanseal
import pytest

# A background job starts with SIGINT ignored, and so would the scripts that these tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what}; make test sets up what it can")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def commands():
    """The folder that holds enqueue, report and worker."""
    folder = Path(fanseal.__file__).parent / "bin"
    if not folder.is_dir():
        lacking("the package has no commands: pip install ./python")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_config(tmp_path_factory):
    """Keeps the tests away from the user's signing key, and from the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("FANSEAL_OFFLINE", "1")
        yield


@pytest.fixture
def work(tmp_path, monkeypatch, commands):
    """A working directory with two programs. slow.js takes long enough to be interrupted."""
    (tmp_path / "bowl.js").write_text("console.log(JSON.stringify({loss: (params.x - 3) ** 2, echo: params}))")
    # It computes as well as waits, so that it takes longer still on a busy machine.
    (tmp_path / "slow.js").write_text(
        "const ms = params.ms ?? 0, end = Date.now() + ms; for (let i = 0; i < ms * 3000; i++); while (Date.now() < end);"
        "console.log('{\"loss\": 0}')"
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path
