"""Agents that work until a file appears, so that a test decides when they end."""

import asyncio
import sys
from pathlib import Path

from muster_bus import AsyncTask, Task, agent


@agent(concurrency=2)
def slow(file: str, task: Task) -> int:
    sys.stdout.write(f"{task.run} started\n")
    while not Path(file).exists() and not task.stopped.wait(0.01):
        pass
    return task.attempt


@agent
async def stubborn(input: object, task: AsyncTask) -> None:
    sys.stdout.write(f"{task.run} started\n")
    await asyncio.Event().wait()
