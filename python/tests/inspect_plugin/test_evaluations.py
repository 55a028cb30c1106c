"""Whole evaluations, through Inspect's own entry points."""

import asyncio
import json
import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import fanseal
import psutil
import pytest
from fanseal.inspect import _evaluation
from fanseal.live import LostError
from inspect_ai import eval_set
from inspect_ai.dataset import Sample
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.tool import bash, python, tool
from inspect_ai.util import OutputLimitExceededError, SandboxUserUnsupportedError, sandbox
from rig import QUIET, agent, apart, docker_room, doing, evaluate, labels, only_bundle, succeeded, tool_results  # noqa: F401
from support import python as interpreter
from support import until


def test_the_example_runs_and_is_graded_again(repository):
    shutil.copytree(repository / "examples/inspect", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("logs"))
    subprocess.run([sys.executable, "-m", "inspect_ai", "eval", "task.py", "--display=none", "--ctl-server=false"], check=True)
    log = succeeded(read_eval_log(*list_eval_logs("logs")))
    bundle = only_bundle()
    assert {sample.store["fanseal"]["bundle"] for sample in log.samples} == {str(bundle)}
    scored = {Path(sample.store["fanseal"]["attempt"]).name: sample.scores["answer_file"].value == "C" for sample in log.samples}
    assert sorted(scored.values()) == [False, True]

    again = fanseal.run("regrade.yaml", "again", quiet=True)
    again.verify()
    assert again.summary["totals"]["agreed"] == 2 and len([room for room in again.summary["rooms"] if room["provider"] == "bubblewrap"]) == 2
    assert {row["params"]["name"]: row["passed"] == 1 for row in again.summary["candidates"]} == scored


@tool
def read_note():
    async def execute(path: str):
        """Reads a file.

        Args:
            path: Its name.
        """
        return await sandbox().read_file(path)

    return execute


def test_scores_and_messages_are_those_of_inspects_local_sandbox():
    @tool
    def briefly():
        async def execute():
            """Runs out of time."""
            await sandbox().exec(["sleep", "60"], timeout=1)

        return execute

    moves = [
        ("bash", {"command": "cat given.txt set-up.txt; echo careful >&2; exit 3"}),
        ("python", {"code": "open('note', 'wb').write('caf\\xe9\\r\\n'.encode()); open('raw', 'wb').write(b'\\xff'); print(6 * 7)"}),
        ("read_note", {"path": "note"}),
        ("read_note", {"path": "raw"}),
        ("bash", {"command": "cat raw"}),
        ("bash", {"command": "echo \0"}),
        ("briefly", {}),
        ("bash", {"command": "tr a-z A-Z < given.txt"}),
    ]
    dataset = [Sample(input="go", target=target, files={"given.txt": "given\n"}, setup="echo ready > set-up.txt") for target in ("GIVEN", "other")]
    tasks = [agent([bash(), python(), read_note(), briefly()], moves, dataset=dataset, sandbox=name, name=name) for name in ("local", "fanseal")]
    theirs, ours = (succeeded(log).samples for log in evaluate(tasks, max_tasks=2))

    def told(samples):
        return [([m.model_dump(exclude={"id"}) for m in sample.messages], sample.scores["includes"].value) for sample in samples]

    assert told(ours) == told(theirs)
    assert tool_results(ours[0]) == ["careful\n\ngiven\nready\n", "42\n", "café\r\n", "unicode_decode", "\ufffd", "parsing", "timeout", "GIVEN\n"]
    assert [sample.scores["includes"].value for sample in ours] == ["C", "I"]


def test_32_samples_at_once_leave_one_bundle_that_names_them():
    together = asyncio.Barrier(32)

    async def step(state):
        mine = f"{state.sample_id} {state.epoch}"
        await sandbox().write_file("/tmp/mine", mine)
        await together.wait()
        assert (await sandbox().exec(["cat", "/tmp/mine"])).stdout == mine

    tasks = [doing(step, name=name, dataset=[Sample(id=f"{name}{n}", input="go") for n in range(8)], epochs=2) for name in "ab"]
    logs = [succeeded(log) for log in evaluate(tasks, max_tasks=2, max_samples=16)]
    bundle = only_bundle()
    assert labels(bundle) == {
        sample.store["fanseal"]["session"]: f"{log.eval.task}, sample {sample.id}, epoch {sample.epoch}, mockllm/model, {sample.uuid}"
        for log in logs for sample in log.samples
    }
    assert len(labels(bundle)) == 32


def test_an_eval_sets_retries_share_the_bundle():
    sessions = []

    async def step(state):
        sessions.append(state.store.get("fanseal")["session"])
        assert len(sessions) == 3

    task = doing(step, name="flaky", dataset=[Sample(id="long\n" + "é" * 300, input="go")])
    assert eval_set(task, retry_on_error=1, retry_attempts=2, retry_immediate=False, retry_wait=0.01, **QUIET)[0]
    assert sorted(labels(only_bundle())) == sessions == [0, 1, 2]


def test_the_next_evaluation_gets_its_own_bundle(monkeypatch):
    monkeypatch.setenv("FANSEAL_BUNDLE_DIR", "elsewhere")
    named = {succeeded(*evaluate(agent([], []))).samples[0].store["fanseal"]["bundle"] for _ in range(2)}
    assert named == set(map(str, Path("elsewhere").absolute().iterdir())) and len(named) == 2


def test_limits_and_errors_are_inspects(monkeypatch):
    monkeypatch.setenv("INSPECT_SANDBOX_MAX_EXEC_OUTPUT_SIZE", "4")
    monkeypatch.setenv("INSPECT_SANDBOX_MAX_READ_FILE_SIZE", "4")

    async def step(state):
        box = sandbox()
        assert (await box.exec(["echo", "123456"])).stdout == "456\n"
        await box.write_file("four", "1234")
        await box.write_file("five", "12345")
        assert await box.read_file("four") == "1234"
        assert (await box.exec(["no-such-program"])).returncode == 127
        for call, error in [
            (box.read_file("five"), OutputLimitExceededError), (box.exec(["yes"]), OutputLimitExceededError),
            (box.read_file("none"), FileNotFoundError), (box.read_file("/tmp"), IsADirectoryError),
            (box.exec(["./four"]), PermissionError), (box.exec(["true"], user="root"), SandboxUserUnsupportedError),
            (box.exec(["true"], cwd="none"), FileNotFoundError),
        ]:
            with pytest.raises(error):
                await call

    succeeded(*evaluate(doing(step)))


def kill_enqueue():
    os.kill(_evaluation.recorder().pid, signal.SIGKILL)


def kill_sandbox():
    (sandbox,) = [child for child in psutil.Process(_evaluation.recorder().pid).children() if child.name() == "bwrap"]
    doomed = [sandbox, *sandbox.children(recursive=True)]
    sandbox.kill()
    until(lambda: all(alive(process) is None for process in doomed))


def alive(process):
    """Returns its command, or None once it has ended."""
    try:
        return process.cmdline() if process.is_running() else None
    except psutil.NoSuchProcess:
        return None


@pytest.mark.parametrize("where, lose", [
    ("tool", kill_sandbox), ("tool", kill_enqueue), ("scorer", kill_sandbox),
    ("tool that catches", kill_sandbox), ("scorer that catches", kill_enqueue),
])
def test_a_lost_sandbox_is_an_error_and_no_score(where, lose):
    async def call(here, sample):
        if where.startswith(here) and sample == "lost":
            lose()
            try:
                await sandbox().exec(["true"])
            except LostError:
                if not where.endswith("catches"):
                    raise

    @tool
    def work():
        async def execute():
            """Works."""
            await call("tool", (await sandbox().read_file("name")))
            return "done"

        return execute

    @scorer(metrics=[accuracy()])
    def grade():
        async def score(state, target):
            await call("scorer", state.sample_id)
            return Score(value=state.sample_id == "fine")

        return score

    dataset = [Sample(id=name, input="go", files={"name": name}) for name in ("fine", "lost")]
    (log,) = evaluate(agent([work()], [("work", {})], dataset=dataset, scorer=grade()), fail_on_error=False, max_samples=1)
    fine, lost = log.samples
    assert fine.error is None and lost.error.message.startswith("LostError")
    assert all(math.isnan(score.value) for score in (lost.scores or {}).values())
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert fanseal.load(fine.store["fanseal"]["bundle"]).summary["sealed"] == (lose is kill_sandbox)


def test_ctrl_c_leaves_no_sandbox_and_a_sealed_bundle():
    script = f"""
import sys; sys.path[:0] = {sys.path!r}
from rig import *
from inspect_ai.tool import bash
evaluate(agent([bash()], [("bash", {{"command": "sleep 86399"}})], epochs=2), max_subprocesses=2)
"""
    with interpreter("-c", script) as child:
        def sleepers():
            assert child.poll() is None, child.stderr.read()
            return [process for process in psutil.Process(child.pid).children(recursive=True) if alive(process) == ["sleep", "86399"]]

        until(lambda: len(sleepers()) == 2)
        started = psutil.Process(child.pid).children(recursive=True)
        os.killpg(child.pid, signal.SIGINT)
        child.communicate(timeout=120)
    until(lambda: all(alive(process) is None for process in started))
    assert len(labels(only_bundle())) == 2
    assert read_eval_log(*list_eval_logs("logs")).status == "cancelled"


@pytest.mark.parametrize("setting, config, said", [
    ({"FANSEAL_MIN_ISOLATION": "kernel"}, None, "kernel"),
    ({"FANSEAL_MIN_ISOLATION": "high"}, None, "FANSEAL_MIN_ISOLATION is 'high'"),
    ({"FANSEAL_MIN_ISOLATION": ""}, None, "FANSEAL_MIN_ISOLATION is empty"),
    ({"FANSEAL_ROOMS": "missing.yaml"}, None, "missing.yaml"),
    ({}, "Dockerfile", "cannot honour a Dockerfile"),
])
def test_what_cannot_be_given_is_refused_before_any_sample(setting, config, said, monkeypatch):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    if config:
        Path(config).write_text("FROM scratch\n")  # Inspect finds it by its name
    (log,) = evaluate(agent([], []), fail_on_error=False)
    assert log.status == "error" and said in log.error.message and not log.samples


def test_docker_honours_a_dockerfile_and_a_compose_file(monkeypatch):
    monkeypatch.setenv("FANSEAL_ROOMS", docker_room())
    image = os.environ["FANSEAL_TEST_DOCKER_IMAGE"]
    Path("Dockerfile").write_text(f"FROM {image}\nWORKDIR /app\nCOPY . .\n")
    Path("built.txt").write_text("built\n")
    Path(".dockerignore").write_text("*\n!built.txt\n!logs\n!.env\n")
    Path(".env").write_text("SOME_KEY=hunter2\n")
    service = {"image": image, "network_mode": "none"}
    default = {**service, "user": "nobody", "working_dir": "/tmp", "environment": {"WHO": "${SAMPLE_METADATA_WHO}"}, "mem_limit": "256m"}
    Path("two-compose.yaml").write_text(json.dumps({"services": {"other": service, "default": default}}))

    async def built(state):
        assert (await sandbox().exec(["sh", "-c", "pwd; cat built.txt; ls -A"])).stdout == "/app\nbuilt\nDockerfile\nbuilt.txt\n"

    async def composed(state):
        assert (await sandbox().exec(["sh", "-c", "pwd; id -u; echo $WHO; touch mark"])).stdout == "/tmp\n65534\nme\n"
        assert (await sandbox().exec(["id", "-u"], user="root")).stdout == "0\n"
        assert not (await sandbox("other").exec(["ls", "/tmp/mark"])).success

    dataset = [Sample(input="go", metadata={"who": "me"})]
    logs = evaluate([doing(built, name="built"), doing(composed, name="composed", dataset=dataset, sandbox=("fanseal", "two-compose.yaml"))])
    services = [succeeded(log) for log in logs][1].samples[0].store["fanseal"]["services"]
    assert labels(only_bundle())[services["other"]["session"]].endswith("service other")

    (room,) = json.loads(Path("rooms.yaml").read_text())["rooms"]
    Path("check.js").write_text('console.log(JSON.stringify({right: submission["built.txt"] === "built\\n"}))')
    sweep = {"task": {"lasting": True, "outputs": ["built.txt"]}, "checker": "check.js", "pass": "right", "limits": {"memory": "256MiB"}}
    engines = [{"name": name, "provider": name} for name in ("quickjs", "goja")]
    Path("rooms.yaml").write_text(json.dumps({"rooms": [room, {**room, "name": "other"}, *engines]}))
    again = fanseal.run({**sweep, "candidates": {"files": logs[0].samples[0].store["fanseal"]["attempt"]}}, "again", rooms="rooms.yaml", quiet=True)
    again.verify()
    assert [row["passed"] for row in again.summary["candidates"]] == [1]
