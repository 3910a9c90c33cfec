"""The agents that test/python/worker.spec.ts runs on a real fleet."""

import asyncio
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from muster_bus import AsyncTask, Stopped, Subtask, Task, TaskError, WorldModel, agent

believed: WorldModel = {"sources": {"tax": "1"}}
effects: list[str] = []


def say(task: Task | AsyncTask, news: object) -> None:
    sys.stdout.write(f"{task.run} {news}\n")


def subtask(name: str, input: object) -> Subtask:
    return Subtask(
        agent=name,
        input=input,
        objective="Do it.",
        output_format="Any.",
        tools=[],
        sources=[],
        boundaries=[],
        call_budget=5,
    )


@agent(concurrency=8, build="v7")
def echo(input: object, task: Task) -> object:
    return input


@agent
async def report(input: object, task: AsyncTask) -> object:
    for percent in range(100):
        task.progress(percent)
    task.progress("x" * 20_000)
    task.spend(input_tokens=3, cost_usd=0.5)
    task.spend(input_tokens=4, output_tokens=1)
    task.declare(confidence_score=0.1, source_version="s1")
    task.declare(confidence_score=0.9)
    return {"step": task.step_name, "traceparent": task.traceparent}


@agent(concurrency=8)
def fail(input: str, task: Task) -> object:
    if input == "declined":
        raise TaskError("The card was declined.", code="card-declined", retryable=False)
    if input == "later" and task.run not in effects:
        effects.append(task.run)
        raise TaskError("Busy.", retry_after=0.01)
    if input == "exit":
        sys.exit(3)
    if input == "set":
        return {"tags": {"a"}}
    if input == "twice":
        return [task.step("one", list), task.step("one", list)]
    if input == "inside":
        return task.step("one", lambda: task.sleep("nap", "1s"))
    return {"later": task.attempt}[input]


@agent
async def block(seconds: float, task: AsyncTask) -> int:
    time.sleep(seconds)  # noqa: ASYNC251 - as a careless handler would
    return task.attempt


@agent(concurrency=2)
def wait(input: object, task: Task) -> None:
    say(task, "started")
    task.stopped.wait()
    try:
        task.step("late", list)
    except Stopped as stopped:
        say(task, stopped.code)


@agent
async def wait_async(input: object, task: AsyncTask) -> None:
    say(task, "started")
    try:
        await asyncio.Event().wait()
    finally:
        say(task, task.stop_reason and task.stop_reason.code)


@agent
def resume(input: object, task: Task) -> object:
    def work() -> tuple[str, int]:
        return threading.current_thread().name, task.attempt

    saved = task.step("work", work)
    if task.attempt == 1:
        raise ConnectionError("It broke.")
    return saved


@agent
def total(input: list[int] | int, task: Task) -> object:
    if isinstance(input, int):
        return 10 // input
    answers = task.delegate_all({f"n{n}": subtask("total", n) for n in input})
    return [answer.error.message if answer.error else answer.output for answer in answers.values()]


@agent
async def lead(input: object, task: AsyncTask) -> object:
    async def plan() -> int:
        await asyncio.sleep(0)
        effects.append(task.run)
        return effects.count(task.run)

    async def ask(name: str) -> object:
        try:
            return (await task.delegate(name, subtask(name, 7))).output
        except TaskError as refusal:
            return refusal.code

    return await asyncio.gather(ask("echo"), ask("ecoh"), task.step("plan", plan), task.sleep("nap", "1ms"))


@agent
def front_desk(input: object, task: Task) -> None:
    try:
        task.handoff("nobody", input)
    except TaskError as refusal:
        task.handoff("echo", {"refused": refusal.code})


@agent
def buyer(input: object, task: Task) -> object:
    quote = task.request_by_mail("quote", "How much?", to="seller")
    task.publish("news", "quotes", quote.output["body"])
    return [quote.output["body"], task.wait_for("go", "go").output, task.ask("sure", "Sure?").output]


@agent
async def seller(input: object, task: AsyncTask) -> int:
    for message in task.mail:
        await task.send_mail(message["id"], 12, in_reply_to=message["id"], act="done")
    return len(task.mail)


@agent(world_model=lambda: believed, on_reload=believed.update)
def assistant(input: object, task: Task) -> Any:
    return believed["sources"]


@agent
def researcher(input: object, task: Task) -> object:
    with suppress(ZeroDivisionError):
        task.tool("divide", {"by": 0}, lambda: 1 / 0)
    size = len(task.tool("fetch", {"unwritable"}, lambda: "x" * 5_000_000))
    refused = task.record_tool("", {})
    pointer = task.note("finding", {"says": "quokkas are small"})
    return [size, refused, task.resolve(pointer)["value"], [hit["kind"] for hit in task.search("quokkas")]]


@agent
async def shout(file: dict[str, Any], task: AsyncTask) -> object:
    blobs = await task.blobs()
    pieces = (piece.upper() for piece in blobs.read(file))
    return await task.tool("upper", {}, lambda: asyncio.to_thread(blobs.write, pieces))
