"""Sandboxes for agents, with every call signed into one bundle. docs/live.md is the manual.

    async with Recorder("calls") as recorder, await recorder.open(label="first try") as session:
        result = await session.run(["python3", "-c", "print(6 * 7)"])
"""

from ._errors import CallError, LostError, UnsupportedError
from ._session import Process, Recorder, Result, Room, Session

__all__ = ["CallError", "LostError", "Process", "Recorder", "Result", "Room", "Session", "UnsupportedError"]
