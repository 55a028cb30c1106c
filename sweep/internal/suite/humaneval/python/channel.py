"""Keeps a stage's stdout for its answer alone."""

from __future__ import annotations

import os
import sys
from typing import Callable


def serve(work: Callable[[str], str]) -> None:
    """Gives work the job's text, and prints what it returns. Whatever else is printed meanwhile is dropped."""
    with open(".fanseal/job", "rb", 0) as file:
        job = file.read().decode()
    channel, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    errors = os.dup(2)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    sys.stdin.close()
    try:
        unsent = memoryview(work(job).encode())
    finally:
        os.dup2(errors, 2)
    while unsent:
        unsent = unsent[os.write(channel, unsent) :]
    # A thread or an exit handler that a sample has left is not waited for.
    os._exit(0)
