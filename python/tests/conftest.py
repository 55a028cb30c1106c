import os
from pathlib import Path

import pytest

import fanseal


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
