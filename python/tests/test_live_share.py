"""Recorders that share one enqueue."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import lacking
from fanseal import UsageError
from fanseal.live import LostError, Recorder
from support import processes_in, python, until

OWNER = """
import asyncio, sys, time
from fanseal.live import Recorder
asyncio.run(Recorder("first", share=sys.argv[1]).open(label="owner's"))
print(flush=True)
time.sleep(120)
"""


@pytest.fixture
def share(work):
    if not shutil.which("bwrap"):
        lacking("there is no bwrap")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short enough for a socket
        yield Path(folder, "socket")


def verify(commands, bundle):
    return subprocess.run([commands / "report", bundle, "-verify"], capture_output=True).returncode


def test_recorders_that_start_at_once_leave_one_bundle_which_the_last_seals(share, work, commands):
    with ThreadPoolExecutor(4) as threads:
        recorders = list(threads.map(lambda number: Recorder(f"bundle-{number}", share=share), range(4)))
    (bundle,) = work.glob("bundle-*")
    assert {recorder.bundle for recorder in recorders} == {str(bundle)}

    async def main():
        sessions = [await recorder.open() for recorder in recorders]
        assert [session.number for session in sessions] == [0, 1, 2, 3]
        for recorder, session in zip(recorders, sessions):
            assert (await session.run("echo still here")).stdout == b"still here\n"
            await recorder.close()

    asyncio.run(main())
    assert verify(commands, bundle) == 0
    assert not list(share.parent.iterdir())


def test_a_guest_outlives_a_killed_owner(share, work, commands):
    with python("-c", OWNER, share) as owner:
        assert owner.stdout.readline(), owner.stderr.read()
        guest = Recorder("second", share=share)

    async def main():
        async with guest, await guest.open() as session:
            return (await session.run("echo on")).stdout

    assert asyncio.run(main()) == b"on\n"
    assert verify(commands, "first") == 0 and not (work / "second").exists()
    until(lambda: not processes_in(work))


def test_a_guest_hears_of_a_killed_enqueue_and_its_socket_is_used_again(share):
    owner, guest = Recorder("first", share=share), Recorder(share=share)
    os.kill(guest.pid, signal.SIGKILL)
    for recorder in (owner, guest):
        with pytest.raises(LostError, match="killed"):
            asyncio.run(recorder.open())
    again = Recorder("second", share=share)
    again.close_now()
    assert Path(again.bundle, "segments").is_dir()


def test_a_socket_that_others_could_reach_is_refused(share):
    share.parent.chmod(0o755)
    with pytest.raises(UsageError, match="mode 700"):
        asyncio.run(Recorder(share=share).room())
