"""What a Dockerfile or a Compose file comes to, and what is refused."""

import random
from pathlib import Path

import pytest
import yaml
from fanseal import UsageError
from fanseal.inspect._compose import read_services
from fanseal.inspect._variables import Variables
from fanseal.live import Room, UnsupportedError
from inspect_ai.util import ComposeConfig, ComposeService

BUBBLEWRAP, DOCKER = Room("b", "bubblewrap", "container", False, False), Room("d", "docker", "container", True, False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("API_TOKEN", "hunter2")
    Path("Dockerfile").write_text("FROM scratch\n")


def read(document, **metadata):
    Path("compose.yaml").write_text(document if isinstance(document, str) else yaml.safe_dump(document, sort_keys=False))
    return read_services("compose.yaml", metadata)


def service(metadata=None, **keys):
    return read({"services": {"default": {"network_mode": "none", **keys}}}, **metadata or {})["default"]


def test_a_usual_file_is_honoured():
    found = service(
        {"memory limit": "1.5g"}, build=".", image="a-name", command="tail -f /dev/null", init=True, working_dir="/app", user=1000,
        environment=["A=b=c", "UNSET_HERE"], mem_limit="${SAMPLE_METADATA_MEMORY_LIMIT-1g}", deploy={"resources": {"limits": {"cpus": "0.5"}}},
    )
    assert (found.dockerfile, found.context, found.image) == (Path("Dockerfile").absolute(), Path.cwd(), None)
    assert (found.workdir, found.user, found.env, found.memory, found.cpus, found.network) == ("/app", "1000", {"A": "b=c"}, 3 << 29, 0.5, False)


def test_the_default_service_comes_first():
    alone = {"network_mode": "none"}
    assert list(read({"services": {"a": alone, "b": {**alone, "x-default": True}}})) == ["b", "a"]
    assert list(read({"services": {"a": alone, "default": alone}})) == ["default", "a"]


def test_every_key_that_cannot_be_honoured_is_named():
    keys = {"volumes": ["/:/host"], "ports": [80], "privileged": True, "env_file": ".env", "entrypoint": "x", "command": "nginx"}
    keys |= {"network_mode": "host", "mem_limit": "much", "build": {"args": {}}, "deploy": {"resources": {"reservations": {}}}}
    with pytest.raises(UsageError) as refusal:
        read({"services": {"default": keys}, "networks": {}})
    named = [line.split(": ")[1].removeprefix("services.default.") for line in str(refusal.value).splitlines()]
    assert named == [*list(keys)[:-2], "build.args", "deploy.resources.reservations", "networks"]


@pytest.mark.parametrize("document, said", [
    ("services: {default: {}, db: {}}", "services.default: services cannot reach each other"),
    ("services: {a: {network_mode: none}, b: {network_mode: none}}", "name one service default"),
    ("services: {a: {build: elsewhere}}", "services.a.build: there is no file"),
    ("services: {a: [], b: {}}", "services.a: write a map"),
    ("services: {a: {}}\nx-fanseal: {min_isolation: strong}", "x-fanseal.min_isolation: fanseal honours only process"),
    ("services: {a: {}}\nx-fanseal: {min-isolation: kernel}", "x-fanseal: its only key is min_isolation"),
    ("services: {a: {x-fanseal: {min_isolation: kernel}}}", "services.a.x-fanseal: move it to the top"),
    ("rooms: []", "FANSEAL_ROOMS=compose.yaml"),
    ("version: '3'", "needs services"),
    ("services: [", "is not YAML"),
    pytest.param("#" * (2 << 20), "larger than the limit", id="large"),
])
def test_a_bad_file_is_explained(document, said):
    with pytest.raises(UsageError, match=said):
        read(document)


@pytest.mark.parametrize("keys, room, said", [
    ({"build": "."}, BUBBLEWRAP, "cannot honour a Dockerfile; set FANSEAL_ROOMS"),
    ({"image": "x", "cpus": 1, "user": "me"}, BUBBLEWRAP, "cannot honour image or user or cpus"),
    ({}, Room("bare", "docker", "container", True, False, system=False), "add image to the room"),
    ({"image": "x", "network_mode": "bridge"}, DOCKER, "has no network"),
])
def test_a_room_that_cannot_give_it_says_so(keys, room, said):
    with pytest.raises(UnsupportedError, match=f"compose.yaml: services.default: .*{said}"):
        service(**keys).check(room)
    service(**keys).check(Room("all", "docker", "container", True, True))


def test_a_task_may_set_a_floor():
    found = read("services: {a: {network_mode: none}}\nx-fanseal: {min_isolation: kernel}")["a"]
    found.check(Room("g", "docker", "kernel", True, False))
    with pytest.raises(UnsupportedError, match="is tier container, below the task's min_isolation, kernel"):
        found.check(DOCKER)


@pytest.mark.parametrize("environment", [
    ["API_TOKEN"], {"API_TOKEN": None}, {"A": "$API_TOKEN"}, ["A=${API_TOKEN:-x}"], {"A": "${NO:-${API_TOKEN}}"},
])
def test_a_variable_of_this_machine_needs_consent(environment, monkeypatch):
    with pytest.raises(UsageError, match="FANSEAL_PASS_ENV=API_TOKEN") as refusal:
        service(environment=environment)
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(UsageError, match="FANSEAL_PASS_ENV=API_TOKEN"):
        read_services(ComposeConfig(services={"default": ComposeService(environment=environment)}), {})
    monkeypatch.setenv("FANSEAL_PASS_ENV", "OTHER,API_TOKEN")
    assert list(service(environment=environment).env.values()) == ["hunter2"]


def test_so_does_one_from_a_dot_env_file():
    Path(".env").write_text("FROM_FILE=hunter2\n")
    with pytest.raises(UsageError, match="FANSEAL_PASS_ENV=FROM_FILE"):
        service(image="${FROM_FILE:-x}")


def test_metadata_is_not_expanded_again():
    assert service({"a": "${API_TOKEN}"}, environment={"A": "$SAMPLE_METADATA_A"}).env == {"A": "${API_TOKEN}"}


VARIABLES = Variables({}, {"SET": "v", "EMPTY": "", "SECRET": "hunter2"}, ["SET", "EMPTY"])


def test_variables_expand_as_in_compose():
    text = "$SET ${SET}} $$SET 5$ ${EMPTY-a}${EMPTY:-b} ${NO-${SET}c} ${SET:+d}${EMPTY:+e}${NO+f} ${SET:?g} ${SET:-$SECRET}"
    assert VARIABLES.expand(text) == "v v} $SET 5$ b vc d v v"
    for bad in ["$NO", "${EMPTY:?why}", "${SET:-", "${1}", "${NO:-" * 5000]:
        with pytest.raises(ValueError):
            VARIABLES.expand(bad)


def test_random_files_are_read_or_refused_and_leak_nothing():
    chance = random.Random(1)
    pieces = ["$", "${", "}", ":-", "-", ":+", "?", "API_TOKEN", "NO", "=", "1", "g", ".", "\0", "none"]
    keys = ["image", "build", "context", "command", "environment", "mem_limit", "cpus", "deploy", "resources", "network_mode", "x-default", 7]

    def node(depth):
        kind = chance.randrange(5 if depth else 3)
        if kind < 3:
            return "".join(chance.choices(pieces, k=chance.randrange(6))) if kind else chance.choice([None, True, -1, 2.5, float("inf")])
        return [node(depth - 1), node(depth - 1)] if kind == 3 else {chance.choice(keys): node(depth - 1) for _ in range(2)}

    outcomes = set()
    for _ in range(300):
        try:
            outcome = read({"services": {"a": {chance.choice(keys): node(2)}}})
        except UsageError as error:
            outcome = error
        assert "hunter2" not in repr(outcome)
        outcomes.add(type(outcome))
    assert outcomes == {dict, UsageError}
