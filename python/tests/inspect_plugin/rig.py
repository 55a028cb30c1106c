"""Runs evaluations with a scripted model, and reads what they leave."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

import fanseal
import inspect_ai
import pytest
from conftest import lacking
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, solver, use_tools

QUIET = {"log_dir": "logs", "display": "none", "ctl_server": False, "log_realtime": False}


def evaluate(tasks, **options):
    return inspect_ai.eval(tasks, **{**QUIET, **options})


def scripted(*moves):
    """A model that makes these tool calls, one a turn, and then repeats the last result."""

    def next_move(messages, *_):
        turn = sum(message.role == "assistant" for message in messages)
        if turn < len(moves):
            output = ModelOutput.for_tool_call("mockllm", *moves[turn], tool_call_id=f"call-{turn}")
        else:
            output = ModelOutput.from_content("mockllm", messages[-1].text)
        output.usage = ModelUsage()  # or the mock would download a tokenizer
        return output

    return get_model("mockllm/model", custom_outputs=next_move, memoize=False)


def agent(tools, moves, target="done", **options):
    defaults = {"dataset": [Sample(input="go", target=target)], "scorer": includes(), "sandbox": "fanseal"}
    return Task(solver=[use_tools(tools), generate()], model=scripted(*moves), **{**defaults, **options})


def doing(step, **options):
    """A task whose solver is one coroutine function of the sample's state."""

    @solver
    def only_step():
        async def solve(state, generate):
            await step(state)
            return state

        return solve

    return Task(solver=only_step(), model=scripted(), **{"dataset": [Sample(input="go")], "sandbox": "fanseal", **options})


def succeeded(log):
    assert log.status == "success", log.error.traceback
    assert [sample.error.traceback for sample in log.samples if sample.error] == []
    return log


def tool_results(sample):
    return [message.error.type if message.error else message.text for message in sample.messages if message.role == "tool"]


def only_bundle():
    """Returns the one bundle beside the logs, once it has passed the strict check."""
    (bundle,) = Path("logs").absolute().glob("fanseal-*")
    fanseal.load(bundle).verify()
    return bundle


def labels(bundle):
    """Returns each session's label, by its number."""
    lines = [json.loads(line) for segment in sorted(bundle.glob("segments/*.gz")) for line in gzip.decompress(segment.read_bytes()).splitlines()]
    return {line["trial"]: line["request"]["label"] for line in lines if line["type"] == "run" and "label" in line["request"]}


def docker_room(image=None, runtime=None):
    """Writes a rooms file, and returns its name."""
    endpoint = os.environ.get("FANSEAL_TEST_DOCKER_HOST") or lacking("FANSEAL_TEST_DOCKER_HOST is not set")
    room = {"name": "docker", "provider": "docker", "endpoint": endpoint, "image": image, "runtime": runtime}
    Path("rooms.yaml").write_text(json.dumps({"rooms": [{key: value for key, value in room.items() if value}]}))
    return "rooms.yaml"


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch, commands):
    """Each test has its own folder, and none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in list(os.environ):
        if re.match("INSPECT_|FANSEAL_(?!TEST_|OFFLINE)", name):
            monkeypatch.delenv(name)
    if not shutil.which("bwrap"):
        lacking("bubblewrap is not installed")
