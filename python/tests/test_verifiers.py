"""The plugin, under the real verifiers, with a scripted model on loopback."""

import asyncio
import gzip
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import fanseal
import pytest
from conftest import lacking
from support import processes_in, until

if find_spec("verifiers") is None:
    if os.environ.get("CI") == "true":
        raise ModuleNotFoundError("verifiers is not installed")
    pytest.skip("verifiers is not installed", allow_module_level=True)

import fanseal.verifiers
import uvicorn
import verifiers.v1 as vf
from mcp.server.mcpserver import MCPServer
from verifiers.v1.configs.agent import AgentConfig
from verifiers.v1.errors import SandboxError
from verifiers.v1.runtimes import provision_runtime

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "verifiers"
SCRIPTED = runpy.run_path(str(EXAMPLE / "scripted.py"))
SANDBOX = {"type": "custom", "import_path": "fanseal.verifiers.Sandbox"}
CONTAINER = {"type": "custom", "import_path": "fanseal.verifiers.Container"}
KEY = "sk-only-the-evaluator-knows-this"


@pytest.fixture(autouse=True)
def evaluator(work, monkeypatch):
    if not shutil.which("bwrap"):
        lacking("there is no bwrap")
    monkeypatch.setenv("PRIME_RUNS_MODE", "disabled")
    monkeypatch.setenv("SCRIPTED_API_KEY", KEY)
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:  # a killed enqueue leaves its own
        monkeypatch.setattr("fanseal.verifiers._recorders._socket_folder", lambda: Path(sockets))
        yield
        fanseal.verifiers.seal()


@pytest.fixture
def docker(work):
    host, image = os.environ.get("FANSEAL_TEST_DOCKER_HOST"), os.environ.get("FANSEAL_TEST_DOCKER_IMAGE")
    if not (host and image):
        lacking("there is no Docker engine")
    room = {"name": "docker", "provider": "docker", "endpoint": host, "image": image, "languages": ["processes", "system"]}
    (work / "rooms.yaml").write_text(json.dumps({"rooms": [room]}))
    return {**CONTAINER, "rooms": "rooms.yaml"}


@pytest.fixture(params=["bubblewrap", "docker"])
def room(request):
    return SANDBOX if request.param == "bubblewrap" else request.getfixturevalue("docker")


@contextmanager
def agent(steps=(), runtime=SANDBOX, requests=None, **config):
    """An agent whose model takes these steps in turn: a tool with its arguments, or words, or a function that returns either."""

    def reply(request):
        if requests is not None:
            requests.append(request)
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        step = steps[turn] if turn < len(steps) and request.get("tool_choice") != "none" else "Done."
        step = step() if callable(step) else step
        return {"content": step} if isinstance(step, str) else SCRIPTED["call"](turn, *step)

    with SCRIPTED["serving"](reply) as url:
        client = {"type": "eval", "base_url": url, "api_key_var": "SCRIPTED_API_KEY"}
        config = {"model": "scripted", "client": client, "runtime": runtime, "harness": {"id": "fanseal-bash"}, **config}
        yield vf.Agent(AgentConfig.model_validate(config))


def bash(command):
    return "bash", {"command": command}


def edit(path, old, new="new"):
    return "edit", {"path": path, "old_str": old, "new_str": new}


class Answer(vf.Task):
    """Like many real tasks, it scores 0 for a file that it cannot read."""

    def __init__(self, **data):
        super().__init__(vf.TaskData(**{"prompt": "Write 42 to answer.", **data}))

    @vf.reward
    async def right(self, runtime):
        try:
            return float(await runtime.read("answer") == b"42\n")
        except SandboxError:
            return 0.0


def rollout(task=None, steps=(), **options):
    with agent(steps, **options) as player:
        return asyncio.run(player.run(task or Answer()))


def provision(runtime):
    return provision_runtime(AgentConfig(runtime=runtime).runtime)


def text_of(bundle):
    return b"".join(gzip.decompress(segment.read_bytes()) for segment in sorted(Path(bundle, "segments").glob("[0-9]*"))).decode()


def report(commands, *args):
    return subprocess.run([commands / "report", *map(str, args)], capture_output=True, text=True)


def default_recorder():
    return asyncio.run(fanseal.verifiers._recorders.recorder_for(fanseal.verifiers.SandboxConfig()))


def assert_failed(trace, kind, words):
    assert (trace.ok, trace.last_error.type, trace.rewards) == (False, kind, {})
    assert words in trace.last_error.message


def test_the_example_runs_32_rollouts_at_once_into_one_bundle_beside_its_log(work, commands):
    done = subprocess.run([sys.executable, EXAMPLE / "run.py", "-r", "16", "--run.name", "mend", "--no-rich"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    traces = [trace for line in (work / "outputs/mend/traces.jsonl").read_text().splitlines() for trace in json.loads(line)["traces"]]
    scores = sorted((trace["task"]["data"]["name"], trace["rewards"]["adds_up"]["score"]) for trace in traces)
    assert scores == [("starts-at-one", 0)] * 16 + [("subtracts", 1)] * 16, done.stderr

    (bundle,) = (key.parent for key in work.rglob("harness.pub"))
    assert bundle == work / "outputs/mend/logs/attempt_1/fanseal"
    assert report(commands, bundle, "-verify").returncode == 0
    lines = text_of(bundle).splitlines(keepends=True)
    runs = [run for run in map(json.loads, lines) if run["type"] == "run"]
    labels = {run["trial"]: run["request"]["label"] for run in runs if "label" in run["request"]}
    assert labels == {trace["agent"]["runtime"]["session"]: f"rollout {trace['id']}" for trace in traces} and len(labels) == 32
    assert {trace["agent"]["runtime"]["bundle"] for trace in traces} == {str(bundle)}
    assert not any(KEY.encode() in path.read_bytes() for path in bundle.rglob("*.jsonl")) and KEY not in "".join(lines)

    at = next(at for at, line in enumerate(lines) if "5050" in line and "seq 100" in line)
    for name, middle, code in (("whole", lines[at], 0), ("dropped", "", 4), ("changed", lines[at].replace("seq 100", "seq 101"), 4)):
        (work / name).write_text("".join([*lines[:at], middle, *lines[at + 1 :]]))
        assert report(commands, name, "-verify").returncode == code, name
    assert not processes_in(work)


def test_the_backend_contract(room):
    async def main():
        async with provision(room) as box:
            bound = box.with_env({"A": "bound", "B": "bound"})
            result = await bound.run(["sh", "-c", 'cat; echo "$A $B $PWD"; printf "\\377" >&2; exit 5'], {"B": "own"})
            assert (result.exit_code, result.stdout, result.stderr) == (5, "bound own /app\n", "\ufffd")

            talker = await box.exec(["cat"], {})
            await talker.write(b"before its end\n")
            assert await talker.stdout.__anext__() == b"before its end\n" and await talker.poll() is None
            await talker.terminate()
            assert await talker.wait() == await talker.poll() == 143

            await box.run(["mkfifo", "/tmp/pipe"], {})
            await box.run_background(["sh", "-c", "echo logged; echo awake > /tmp/pipe; sleep 600"], {}, "log")
            assert (await box.run(["cat", "/tmp/pipe"], {})).stdout == "awake\n" and await box.read("log") == b"logged\n"

            data = bytes(range(256)) * 100
            await box.write("/tmp/new/folder/data", data)
            assert await box.read("/tmp/new/folder/data", max_bytes=len(data)) == data
            for path, most in (("/tmp/new/folder/data", 9), ("missing", None), ("/tmp", None)):
                with pytest.raises(SandboxError):
                    await box.read(path, max_bytes=most)
            assert await box.alive()

            with socket.create_server(("127.0.0.1", 0)) as listener:
                reach = ["bash", "-c", f"exec 3<> /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
                assert subprocess.run(reach).returncode == 0 and (await box.run(reach, {})).exit_code == 1
        assert not await box.alive()

    asyncio.run(main())


class Tools(vf.Toolset[vf.ToolsetConfig]):
    TOOL_PREFIX = "sums"


@pytest.fixture(scope="module")
def tool_server():
    tools = MCPServer("sums")
    tools.add_tool(lambda a, b: str(a + b), name="add", description="Adds two numbers.")
    server = uvicorn.Server(uvicorn.Config(tools.streamable_http_app(stateless_http=True), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


CONVERSATION = [
    bash("printf 'one\\r\\ntwo two\\n' > notes; mkdir folder; printf '\\377' > binary; echo out; echo err >&2; exit 1"),
    bash("cat notes; seq 9000; echo $GREETING"),
    bash(7),
    bash("echo \0"),
    ("bash", "{not json"),
    ("search", {"query": "there is no such tool"}),
    bash("forbidden"),
    edit("notes", "two"),
    edit("notes", "one\n", "ünö\n"),
    edit("notes", ""),
    edit("notes", 1),
    edit("", "a"),
    edit("missing", "a"),
    edit("notes/below", "a"),
    edit("binary", "a"),
    edit("/usr", "a"),
    ("sums_add", {"a": 40, "b": 2}),
    "What next?",
    bash("od -c notes; echo 42 > answer"),
]


@pytest.fixture(scope="module")
def played():
    """Keeps the stock harness's conversation, which is slow to start, for the next room."""
    return {}


def test_a_conversation_is_the_same_as_with_the_stock_harness_and_runtime(room, tool_server, played, work, monkeypatch):
    class Guarded(Answer):
        @classmethod
        def toolsets(cls, config):
            return [Tools(vf.ToolsetConfig(url=tool_server))]

        @vf.intercept
        async def forbid(self, request: vf.Request):
            last = request.messages[-1]
            if last.role == "tool" and last.tool_call_id == "call-6":
                return request.model_copy(update={"messages": [*request.messages[:-1], last.model_copy(update={"content": "denied"})]})

    async def installed(self, script, env=None, activate=True):
        """This environment has the stock program's packages, which uv would fetch."""
        (work / "stock.py").write_text(script)
        return [sys.executable, str(work / "stock.py")]

    def play(runtime, harness):
        async def talk(player):
            async with player.interaction(Guarded()) as chat:
                await chat.turn()
                await chat.turn("Write it down.")
            return chat.trace

        requests = []
        with agent(CONVERSATION, runtime, requests, harness={"id": harness, "env": {"GREETING": "hello"}}, network_notice=False) as player:
            trace = asyncio.run(talk(player))
        assert trace.ok, trace.errors
        return trace.rewards, trace.branches[-1].messages, requests

    if not played:
        monkeypatch.setattr(vf.Runtime, "prepare_uv_script", installed)
        monkeypatch.setattr("verifiers.v1.runtimes.backends.subprocess.CACHE_DIR", work)
        played["stock"] = play({"type": "subprocess"}, "bash")
    rewards, messages, requests = play(room, "fanseal-bash")
    assert (rewards, messages, requests) == played["stock"]
    assert rewards["right"].score == 1 and len(requests) == len(CONVERSATION) + 1
    assert {"denied", "42", "Edited notes"} <= {message.content for message in messages if message.role == "tool"}
    assert "forbidden" not in text_of(*fanseal.verifiers.seal())


def test_a_long_conversation_is_compacted_and_the_model_is_told_that_there_is_no_network():
    requests = []
    harness = {"id": "fanseal-bash", "edit": False, "compaction": {"summarize_at_tokens": 200}}
    steps = iter([bash("seq 1000; echo 42 > answer"), "Finished."])
    trace = rollout(steps=[lambda: next(steps)], requests=requests, harness=harness)
    assert trace.reward == 1 and [request.get("tool_choice") for request in requests] == [None, "none", None]
    assert [tool["function"]["name"] for tool in requests[0]["tools"]] == ["bash"]
    assert requests[0]["messages"][0]["content"].endswith("External network access is disabled.")


def test_a_task_has_its_image_its_user_and_a_separate_grader(docker, commands):
    class Graded(Answer):
        async def setup(self, runtime):
            await runtime.write("/usr/bin/bash", b'#!/bin/sh\nexec busybox sh "$@"\n')
            made = await runtime.run(["sh", "-ec", "chmod 755 /usr/bin/bash; echo agent:x:123:123::/app: >> /etc/passwd; chown 123 /app"], {})
            assert made.exit_code == 0, made

    task = Graded(image="fanseal.test/busybox", agent_user="agent", artifacts=[{"source": "answer"}], scoring={"mode": "isolated"})
    trace = rollout(task, [bash("echo 42 > answer; id -un; test -w /etc/passwd || echo not mine")], runtime=docker)
    assert trace.ok and trace.reward == 1, trace.errors
    assert trace.tool_messages[0].content == "agent\nnot mine\n"
    (bundle,) = fanseal.verifiers.seal()
    assert trace.info["fanseal_grader"] == {"bundle": bundle, "session": 1}
    assert f"grader of rollout {trace.id}" in text_of(bundle) and report(commands, bundle, "-verify").returncode == 0


def test_rollouts_that_borrow_one_sandbox_each_name_its_session():
    async def main(player):
        async with player.provision() as box:
            return [await player.run(Answer(), runtime=box) for _ in range(2)]

    with agent([bash("echo 42 >> answer")]) as player:
        traces = asyncio.run(main(player))
    assert [(trace.ok, trace.reward, trace.agent.runtime.session) for trace in traces] == [(True, 1, 0), (True, 0, 0)]
    text = text_of(*fanseal.verifiers.seal())
    assert all(f'"rollout {trace.id}"' in text for trace in traces)


def test_a_rollout_is_graded_again_with_no_model(work):
    trace = rollout(steps=[bash("echo 41 > answer"), edit("answer", "41", "42")])
    (work / "check.js").write_text('console.log(JSON.stringify({right: +(submission.answer === "42\\n")}))')
    task, metric = {"lasting": True, "outputs": ["answer"]}, {"name": "right", "goal": "maximize"}
    sweep = {"task": task, "candidates": {"files": trace.agent.runtime.attempt}, "checker": "check.js", "metric": metric}
    fanseal.verifiers.seal()
    assert [candidate["metric"] for candidate in fanseal.run(sweep, bundle="again").summary["candidates"]] == [1]


@pytest.mark.parametrize("then", [bash("echo 42 > answer"), edit("answer", "41"), "Done."], ids=["bash", "edit", "scoring"])
def test_a_killed_enqueue_is_a_sandbox_error_and_never_a_score(then, commands):
    recorder = default_recorder()

    def kill():
        os.kill(recorder.pid, signal.SIGKILL)
        return then

    requests = []
    trace = rollout(steps=[kill], requests=requests)
    assert_failed(trace, "SandboxError", "killed by signal 9")
    assert trace.stop_condition == "sandbox_error" and len(requests) == 1
    assert_failed(rollout(), "SandboxError", "killed by signal 9")
    with pytest.raises(fanseal.IncompleteError):
        fanseal.verifiers.seal()
    assert "no seal follows" in report(commands, recorder.bundle, "-verify").stderr


def test_a_lost_sandbox_fails_its_own_rollout_only(commands):
    recorder = default_recorder()

    def kill():
        for pid in subprocess.check_output(["pgrep", "-P", str(recorder.pid), "-x", "bwrap"]).split():
            os.kill(int(pid), signal.SIGKILL)
        return bash("sleep 600")

    assert_failed(rollout(steps=[kill]), "SandboxError", "running a command")
    assert rollout(steps=[bash("echo 42 > answer")]).reward == 1
    assert report(commands, *fanseal.verifiers.seal(), "-verify").returncode == 0


def test_a_score_whose_record_cannot_be_stored_is_taken_back():
    class Spoiler(Answer):
        @vf.reward
        async def right(self, trace):
            attempt = Path(trace.agent.runtime.attempt)
            attempt.unlink()
            attempt.mkdir()
            return 1.0

    assert_failed(rollout(Spoiler(), [bash("true")]), "SandboxError", "closing the sandbox")


def test_cancelling_leaves_no_sandbox_and_a_bundle_that_verifies(commands):
    sleep = f"sleep 600.{os.getpid()}"

    def sleeping():
        return subprocess.run(["pgrep", "-xf", sleep], capture_output=True).returncode == 0

    async def main(player):
        running = asyncio.create_task(player.run(Answer()))
        await asyncio.to_thread(until, sleeping)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    with agent([bash(f"echo begun; {sleep}; true")]) as player:
        asyncio.run(main(player))
    until(lambda: not sleeping())
    (bundle,) = fanseal.verifiers.seal()
    assert report(commands, bundle, "-verify").returncode == 0 and '"begun\\n"' in text_of(bundle)


@pytest.mark.parametrize(
    "runtime, words",
    [
        ({**SANDBOX, "min_isolation": "vm"}, "vm"),
        ({**SANDBOX, "allow": ["*"]}, "has no network"),
        ({**SANDBOX, "allow": ["models.test"]}, "models.test"),
        ({**SANDBOX, "rooms": "missing.yaml"}, "missing.yaml"),
        (CONTAINER, "no images or users"),
    ],
)
def test_what_a_room_cannot_give_is_refused_before_anything_runs(runtime, words, work):
    requests = []
    assert_failed(rollout(runtime=runtime, requests=requests), "SandboxError", words)
    assert not requests and not list(work.rglob("attempts"))


def test_a_harness_that_runs_inside_is_refused_before_it_has_the_key():
    class Inside(vf.Harness):
        NEEDS_CONTAINER = False

        async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
            return await runtime.run(["echo", secret], {})

    assert_failed(rollout(harness={"id": "bash"}), "HarnessError", "fanseal-bash")
    with agent() as player:
        player.harness = Inside(player.harness.config)
        assert_failed(asyncio.run(player.run(Answer())), "HarnessError", "fanseal-bash")
    with pytest.raises(ValueError, match="forward_env would put SCRIPTED_API_KEY"):
        rollout(harness={"id": "fanseal-bash", "forward_env": ["SCRIPTED_API_KEY"]})


def test_a_tool_server_in_the_sandbox_is_refused(monkeypatch):
    class Colocated(Answer):
        @classmethod
        def toolsets(cls, config):
            return [Tools(vf.ToolsetConfig(colocated=True))]

    # uv would build these, and the sandbox is never to install them.
    monkeypatch.setattr("verifiers.v1.mcp.launch._build_package", lambda source: ("tools.whl", b""))
    monkeypatch.setattr("verifiers.v1.mcp.launch._package_dir", lambda server: ".")
    monkeypatch.setattr("verifiers.v1.mcp.launch._ENSURE_UV", "exit 1")
    assert_failed(rollout(Colocated()), "SandboxError", "colocated = false")


def test_the_evaluators_secrets_reach_neither_the_sandbox_nor_the_bundle(monkeypatch):
    monkeypatch.setenv("SHORT_PASSWORD", "hunter2")

    class Careless(fanseal.verifiers.OutsideHarness):
        async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
            secrets.append(secret)
            cat = await runtime.exec(["cat"], {})
            for leak in (
                lambda: runtime.run(["echo", f"--key={secret}"], {}),
                lambda: runtime.exec(["true"], {"OTHER_NAME": f"Bearer {KEY}"}),
                lambda: runtime.with_env({"SHORT_PASSWORD": "hunter2"}).run(["true"], {}),
                lambda: runtime.write("settings", KEY.encode()),
                lambda: cat.write(KEY.encode()),
            ):
                with pytest.raises(SandboxError, match="the bundle would keep it") as refusal:
                    await leak()
                assert not any(each in str(refusal.value) for each in secrets)
            return await runtime.run(["env"], {})

    secrets = [KEY, "hunter2"]
    with agent() as player:
        player.harness = Careless(player.harness.config)
        trace = asyncio.run(player.run(Answer()))
    assert trace.ok, trace.errors
    text = text_of(*fanseal.verifiers.seal())
    assert "PATH=" in text and len(secrets) == 3 and not any(each in text for each in secrets)
