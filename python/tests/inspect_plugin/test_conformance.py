"""Inspect's own self-check, and its tools that inject a helper. They take minutes, so make test-inspect runs them."""

import os

import pytest
from conftest import lacking
from fanseal.inspect import FansealSandbox
from inspect_ai.tool import bash, bash_session, text_editor
from inspect_ai.util import ExecCompleted, ExecStdout, sandbox
from inspect_ai.util._sandbox import self_check
from rig import agent, apart, docker_room, doing, evaluate, only_bundle, succeeded, tool_results  # noqa: F401

pytestmark = pytest.mark.skipif(not os.environ.get("FANSEAL_TEST_LONG"), reason="make test-inspect runs it")

USERS = ["test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"]
MODES = ["test_read_file_not_allowed", "test_write_text_file_without_permissions", "test_write_binary_file_without_permissions"]
CANNOT_PASS = {
    "bubblewrap": dict.fromkeys(USERS, "the sandbox has one user"),
    "docker": dict.fromkeys(MODES, "root ignores a file's mode"),
    "gvisor": dict.fromkeys(MODES, "root ignores a file's mode"),
}
# Inspect installs its helper with stat, and the stat of coreutils 9 fails under Debian 12's gVisor.
WITH_A_HELPER = pytest.mark.parametrize("room", ["bubblewrap", "docker"], indirect=True)


@pytest.fixture(params=list(CANNOT_PASS))
def room(request, monkeypatch):
    if request.param != "bubblewrap":
        image = os.environ.get("FANSEAL_TEST_DEBIAN_IMAGE") or lacking("FANSEAL_TEST_DEBIAN_IMAGE names no image with adduser, ps and tar")
        runtime = request.param == "gvisor" and (os.environ.get("FANSEAL_TEST_DOCKER_GVISOR") or lacking("the engine has no gVisor"))
        monkeypatch.setenv("FANSEAL_ROOMS", docker_room(image, runtime))
    return request.param


def test_self_check(room):
    failed = {}

    async def step(state):
        for name in self_check.__all__:
            try:
                await getattr(self_check, name)(sandbox().as_type(FansealSandbox))
            except Exception as error:
                failed[name] = repr(error)[:300]

    succeeded(*evaluate(doing(step)))
    assert len(self_check.__all__) >= 50
    assert set(failed) == set(CANNOT_PASS[room]), failed
    only_bundle()


@WITH_A_HELPER
def test_tools_that_inject_a_helper(room):
    moves = [
        ("text_editor", {"command": "create", "path": "/tmp/note", "file_text": "one\n"}),
        ("text_editor", {"command": "str_replace", "path": "/tmp/note", "old_str": "one", "new_str": "two"}),
        ("bash_session", {"action": "type_submit", "input": "kept=$(cat /tmp/note)"}),
        ("bash_session", {"action": "type_submit", "input": "echo $kept-$kept"}),
        ("bash", {"command": "cat /tmp/note"}),
    ]
    (sample,) = succeeded(*evaluate(agent([text_editor(), bash_session(wait_for_output=3), bash()], moves))).samples
    assert "two-two" in tool_results(sample)[3] and tool_results(sample)[4] == "two\n", tool_results(sample)
    only_bundle()


@WITH_A_HELPER
def test_exec_remote(room):
    async def step(state):
        process = await sandbox().exec_remote(["sh", "-c", "echo first; until test -e go; do sleep 0.1; done; exit 3"])
        assert await process.__anext__() == ExecStdout(data="first\n")
        await sandbox().write_file("go", "")
        assert [event async for event in process] == [ExecCompleted(exit_code=3)]

    succeeded(*evaluate(doing(step)))
