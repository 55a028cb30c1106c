"""The client of enqueue -live, in bubblewrap rooms."""

import asyncio
import errno
import functools
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import fanseal
import forger
import pytest
from conftest import lacking
from fanseal.live import CallError, LostError, Recorder, Result, UnsupportedError
from fanseal.verify._internal.bundle import read
from fanseal.verify._internal.errors import Damaged
from fanseal.verify._internal.lines import read as read_lines
from support import python, until


@pytest.fixture(autouse=True)
def bubblewrap(work):
    # Not all of /, where other tests' containers mount and unmount.
    system = [word for folder in ("/usr", "/lib", "/lib64") for word in ("--ro-bind-try", folder, folder)]
    check = ["bwrap", "--unshare-all", "--unshare-user", "--disable-userns", *system, "--proc", "/proc", "true"]
    if not shutil.which("bwrap") or subprocess.run(check, check=False).returncode:
        lacking("bubblewrap does not work here")


def in_a_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 600))

    return run


def report_verify(path):
    return subprocess.run([Path(fanseal.__file__).with_name("bin") / "report", path, "-verify"], capture_output=True, text=True, check=False)


def verified(path="calls", sealed=True):
    """Returns the bundle's calls, once both verifiers have accepted it."""
    done = report_verify(path)
    assert done.returncode == 0 if sealed else "intact, unsealed" in done.stderr, done.stdout + done.stderr
    read(Path(path))
    lines = forger.load(Path(path))
    assert (lines[-1]["type"] == "seal") == sealed
    return forger.of_type(lines, "run")


def below(pid):
    """Returns the folders in /proc of all a process's descendants."""
    parents = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[process.name] = (process / "stat").read_bytes().rpartition(b")")[2].split()[1].decode()
    found = [str(pid)]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return [Path("/proc", name) for name in found[1:]]


def command_of(process):
    with suppress(OSError):
        return (process / "cmdline").read_bytes()
    return b""


def sandboxes(pid):
    """Returns the bwrap processes that a process has started."""
    return [process for process in below(pid) if b"--unshare-all" in command_of(process)]


def await_end(processes):
    assert processes
    until(lambda: not any(map(command_of, processes)))


@in_a_loop
async def test_commands_files_and_errors():
    async with Recorder("calls") as recorder, await recorder.open(env={"A": "a"}, memory="64MiB") as session:
        room = await recorder.room()
        assert (room.provider, room.isolation, room.images, room.network) == ("bubblewrap", "container", False, False)
        with pytest.raises(UnsupportedError, match="has no network"):
            await recorder.open(network=True)
        await session.write("in/count.py", "print(len(input()))")
        assert await session.run(["python3", "count.py"], cwd="in", stdin="four\n") == Result(0, "ok", b"4\n", b"")
        assert await session.run(r"printf '\377'; printf $A$B >&2; exit 3", env={"B": "é"}) == Result(3, "exit", b"\xff", "aé".encode())
        assert (await session.run("sleep 600", timeout=0.05)).ending == "timeout"
        assert (await session.run("exec tail /dev/zero")).ending == "memory"
        assert [await session.read("in/count.py", max_bytes=n) for n in (0, 5)] == [b"", b"print"]

        for call, number in (
            (session.read("absent"), errno.ENOENT),
            (session.read("in"), errno.EISDIR),
            (session.write("in/count.py/below", ""), errno.ENOTDIR),
            (session.write("/usr/bin/new", ""), errno.EACCES),
            (session.write("/dev/full", "x"), errno.ENOSPC),
        ):
            with pytest.raises(OSError) as caught:
                await call
            assert caught.value.errno == number
        for call in (session.run("true", user="root"), session.start("true", user="root"), recorder.open(image="python:3-slim")):
            with pytest.raises(UnsupportedError):
                await call
        for call in (session.run([]), session.run("a\0"), session.run("true", env={"A": object()}), session.write("a", bytes((256 << 20) + 1))):
            with pytest.raises(CallError) as caught:
                await call
            assert caught.value.code == "bad_request"
        assert (await session.run("true")).ending == "ok"
    verified()


@in_a_loop
async def test_processes():
    async with Recorder("calls") as recorder, await recorder.open() as session:
        echo = await session.start("cat; echo done >&2")
        await echo.write(b"\xff")
        assert await echo.stdout.__anext__() == b"\xff" and echo.poll() is None
        await echo.end_input()
        assert b"".join([chunk async for chunk in echo.stderr]) == b"done\n"
        assert await echo.wait() == echo.poll() == Result(0, "ok", b"", b"")
        with pytest.raises(BrokenPipeError):
            await echo.write("more")
        await echo.kill()

        stubborn = await session.start("trap 'echo no' TERM; echo ready; while :; do sleep 0.05; done")
        assert await stubborn.stdout.__anext__() == b"ready\n"
        await stubborn.terminate()
        assert await stubborn.stdout.__anext__() == b"no\n"
        await stubborn.kill()
        assert (await stubborn.wait()).exit_code == 137

        cancelled = asyncio.create_task(session.run("touch begun; exec sleep 600"))
        await session.run("until [ -e begun ]; do sleep 0.02; done")
        cancelled.cancel()
        assert (await session.run("while ps -eo args | grep -q '^sleep 600'; do sleep 0.02; done", timeout=120)).ending == "ok"
    verified()


@in_a_loop
async def test_32_sessions_leave_one_bundle_with_no_call_to_spare():
    async with Recorder("calls") as recorder:
        sessions = await asyncio.gather(*(recorder.open(label=f"rollout {i}") for i in range(32)))
        assert len(sandboxes(recorder.pid)) >= 32
        results = await asyncio.gather(*(session.run(["echo", f"said {session.number}"]) for session in sessions))
        assert {result.stdout for result in results} == {b"said %d\n" % i for i in range(32)}
    assert len(verified()) == 64

    lines, edited = [line.text.rstrip(b"\n") + b"\n" for line in read_lines(Path("calls"))], Path("edited.jsonl")
    calls = [at for at, line in enumerate(lines) if line.startswith(b'{"type":"run"')]
    assert len(calls) == 64
    edited.write_bytes(b"".join(lines))
    verified(edited)
    for at in (calls[0], *random.Random(1).sample(calls, 2), calls[-1]):
        changed = lines[at].replace(b"said", b"sang").replace(b"rollout", b"rollin")
        for instead in (b"", changed):
            edited.write_bytes(b"".join([*lines[:at], instead, *lines[at + 1 :]]))
            assert report_verify(edited).returncode == 4
            with pytest.raises(Damaged):
                read(edited)


@in_a_loop
async def test_100_mb_each_way_is_recorded_by_its_digest():
    content = random.Random(1).randbytes(100_000_000)
    digest = hashlib.sha256(content).hexdigest()
    async with Recorder("calls") as recorder, await recorder.open() as session:
        await session.write("/tmp/large", content)
        assert hashlib.sha256(await session.read("/tmp/large")).hexdigest() == digest
    _, write, back = verified()
    assert digest in str(write["request"]) and digest in str(back["result"])
    assert sum(path.stat().st_size for path in Path("calls/segments").iterdir()) < 100_000
    assert Path("calls/attempts/files", digest).stat().st_size == len(content)


@in_a_loop
async def test_an_attempt_is_graded_again_in_two_rooms():
    long = random.Random(1).randbytes(300_000)
    async with Recorder("calls") as recorder:
        for last_word in ("right", "wrong"):
            async with await recorder.open(label=f"../it is: {last_word}", env={"WORD": last_word}) as session:
                await session.write(Path("/tmp/long"), long)
                await session.run("mkfifo /tmp/pipe; sha256sum </tmp/pipe >/tmp/sum 2>&1 &")
                feeder = await session.start("cat /tmp/long - >/tmp/pipe")
                await feeder.write(long)
                await feeder.end_input()
                await feeder.wait()
                await session.start("sleep 600", timeout="10m")
                await session.run("until [ -s /tmp/sum ]; do sleep 0.02; done; echo $(cut -c-64 /tmp/sum) $(cat) $WORD >answer.txt", stdin="is")
    answer = f"{hashlib.sha256(long * 2).hexdigest()} is right\n"
    Path("check.js").write_text(f"const correct = submission['answer.txt'] === {answer!r}; console.log(JSON.stringify({{correct, score: +correct}}))")
    task = {"lasting": True, "outputs": ["answer.txt"]}
    sweep = {"task": task, "candidates": {"files": "calls/attempts/*.jsonl"}, "checker": "check.js", "pass": "correct", "metric": "score"}
    batch = fanseal.run({**sweep, "limits": {"time": "1m"}}, "graded", quiet=True)
    assert batch.summary["totals"]["agreed"] == 2
    scores = {candidate["params"]["name"][9:]: candidate["metric"] for candidate in batch.summary["candidates"]}
    assert scores == {"0-it-is-right.jsonl": 1, "1-it-is-wrong.jsonl": 0}
    assert {forger.receipt(run)["room"] for run in verified("graded") if forger.receipt(run)["stage"] == "program"} == {"local-1", "local-2"}


def test_an_attempt_that_cannot_be_read_fails():
    Path("a.jsonl").write_text('{"open": {"workdir": "relative"}}')
    with pytest.raises(fanseal.FindingError, match="the cause exit"):
        fanseal.run({"task": {"lasting": True, "outputs": ["a"]}, "candidates": {"files": "a.jsonl"}}, "graded", quiet=True)


@in_a_loop
async def test_a_sweep_gives_each_session_its_task():
    Path("sweep.yaml").write_text("task: {lasting: true, setup: ['echo 1 >n'], outputs: [n]}\nlimits: {output: 1KiB}")
    async with Recorder("calls", sweep="sweep.yaml") as recorder:
        modest, wordy = await asyncio.gather(recorder.open(), recorder.open())
        await modest.run("echo 2 >>n")
        assert await modest.close() == {"n": b"1\n2\n"}
        assert (await wordy.run("yes")).ending == "output_limit"
        await wordy.run("seq 1000 >n")
        with pytest.raises(OSError) as caught:
            await wordy.close()
        assert caught.value.errno == errno.EFBIG
    verified()


@in_a_loop
async def test_a_lost_sandbox_costs_only_its_session():
    async with Recorder("calls") as recorder:
        doomed = await recorder.open()
        sleeper = await doomed.start("sleep 600")
        processes = sandboxes(recorder.pid)
        other = await recorder.open()
        os.kill(int(processes[0].name), signal.SIGKILL)
        for call in (sleeper.wait(), sleeper.stdout.__anext__(), doomed.run("true")):
            with pytest.raises(LostError):
                await call
        await doomed.close()
        assert (await other.run("true")).ending == "ok"
    verified()


# Go ends with status 2 when it crashes, which is also that of bad usage.
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGABRT, signal.SIGINT])
@in_a_loop
async def test_the_end_of_enqueue_is_a_loss_and_leaves_no_sandbox(how):
    recorder = Recorder("calls")
    await (await recorder.open()).close()
    session = await recorder.open()
    sleeper = await session.start("setsid sleep 600 & sleep 600")
    processes = below(recorder.pid)
    os.kill(recorder.pid, how)
    for call in (sleeper.wait(), session.run("true")):
        with pytest.raises(LostError):
            await call
    with suppress(LostError):
        await recorder.close()
    await_end(processes)
    assert verified(sealed=how == signal.SIGINT)


AGENT = """
import asyncio
from fanseal.live import Recorder

async def main():
    async with Recorder("calls") as recorder, await recorder.open() as session:
        sleeper = await session.start("echo begun; sleep 600")
        await sleeper.stdout.__anext__()
        print("waiting", flush=True)
        await session.run("sleep 600")

asyncio.run(main())
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_end_of_the_client_leaves_no_sandbox_and_a_sealed_bundle(how):
    with python("-c", AGENT) as agent:
        assert agent.stdout.readline() == "waiting\n"
        processes = below(agent.pid)
        os.killpg(agent.pid, how)
        await_end(processes)
    assert any("begun\\n" in str(run.get("result")) for run in verified())


@in_a_loop
async def test_a_cancelled_open_leaves_no_sandbox():
    async with Recorder("calls") as recorder:
        for delay in (0, 0.005, 0.02, 0.05):
            opening = asyncio.create_task(recorder.open())
            await asyncio.sleep(delay)
            if not opening.cancel():
                await opening.result().close()
        await (await recorder.open()).close()
        await asyncio.to_thread(until, lambda: not sandboxes(recorder.pid))
    verified()


FULL_DISK = """
import asyncio, contextlib, os, shutil, sys
from fanseal.live import LostError, Recorder

async def main():
    recorder = Recorder("disk/calls", attempts=sys.argv[1])
    await (await recorder.open()).close()
    session = await recorder.open()
    with contextlib.suppress(OSError), open("disk/filler", "wb") as filler:
        filler.write(bytes(2 << 20))
    async def use():
        await session.run(["echo", os.urandom(20000).hex()])
        await session.close()
    for call in (use, recorder.close, lambda: Recorder("disk/more").room()):
        try:
            await call()
        except LostError as error:
            print("no space left" in str(error))
    shutil.copytree("disk/calls", "calls")

asyncio.run(main())
"""


@pytest.mark.parametrize("attempts", ["disk/attempts", "elsewhere"])
def test_a_full_disk_is_a_loss(work, attempts):
    (work / "disk").mkdir()
    own_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    mount = 'mount -t tmpfs -o size=1m tmpfs disk && exec setpriv --ambient-caps=-all "$@"'
    small_disk = ["unshare", "--mount", *own_user, "sh", "-c", mount, "sh"]
    done = subprocess.run([*small_disk, sys.executable, "-c", FULL_DISK, attempts], capture_output=True, text=True, check=False, timeout=600)
    assert done.stdout == "True\n" * 3, done.stderr
    assert verified(sealed=False)


@in_a_loop
async def test_a_room_below_the_floor_is_refused_before_anything_runs():
    with pytest.raises(fanseal.UsageError, match="below the floor"):
        async with Recorder("calls", min_isolation="kernel"):
            pass
    assert not Path("calls/segments").exists()
