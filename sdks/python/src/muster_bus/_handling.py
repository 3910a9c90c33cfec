"""Calls an agent's own code, from the handlers' loop."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._agent import Agent
from ._async_task import AsyncTask
from ._attempt import Attempt, failure_of
from ._messages import JsonObject, WorldModel, present
from ._payloads import Limits, to_payload
from ._task import Task
from ._threads import in_thread, is_async, on_loop, post, spawn
from ._turn import Turn, misuse

log = logging.getLogger("muster_bus")


async def handle(agent: Agent[Any], attempt: Attempt, limits: Limits) -> None:
    """Lasts as long as the handler, even past the attempt's end: `concurrency` bounds what really runs."""
    turn = Turn(attempt, limits)
    handling = spawn(_outcome_of(agent, turn))

    def close() -> None:
        turn.close()
        if is_async(agent.handler):
            handling.cancel()

    # If the attempt has ended before this, the handler is never called.
    attempt.on_end = lambda: post(turn.loop, close)
    await asyncio.wait([handling])
    if not attempt.stopped.is_set():
        await on_loop(attempt.loop, attempt.finish(handling.result()))


async def _outcome_of(agent: Agent[Any], turn: Turn) -> JsonObject:
    try:
        turn.check()
        # Read first, so that a reload meanwhile does not vouch for work that began before it.
        turn.world_model = world_model_of(agent)
        input = agent._read_input(turn.attempt.message.get("input"))
        task = AsyncTask(turn) if is_async(agent.handler) else Task(turn)
        output = to_payload(await _call(agent.handler, agent.name, input, task), "output", turn.limits)
    except BaseException as error:
        failure = failure_of(error)
        if not turn.attempt.stopped.is_set() and "retryAfterMs" not in failure:
            cause = turn.attempt.loggable(failure)
            log.warning("%s failed %s: %s%s", agent.name, turn.attempt, cause, _agents_frames(error))
        return failure
    return present(
        type="result", output=output, declaration=turn.declaration or None, worldModel=turn.world_model
    )


def _agents_frames(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    return "".join(["\n", *traceback.format_list(theirs)]).rstrip()


async def _call(function: Callable[..., Any], name: str, *args: object) -> object:
    if is_async(function):
        return await function(*args)
    value = await in_thread(lambda: function(*args), name)
    if inspect.iscoroutine(value):
        value.close()
        raise misuse(
            f"{name} returned a coroutine. Declare it, and any decorator's wrapper, with `async def`."
        )
    return value


def world_model_of(agent: Agent[Any]) -> WorldModel | None:
    model: WorldModel | None = to_payload(agent.world_model(), "world_model", Limits())
    return model


def _believes(agent: Agent[Any], wanted: WorldModel) -> bool:
    model = world_model_of(agent) or {}
    has_rules = wanted.get("rules") in (None, model.get("rules"))
    return has_rules and wanted.get("sources", {}).items() <= model.get("sources", {}).items()


async def reload(agent: Agent[Any], wanted: WorldModel) -> str | None:
    """Gives the reason if it fails."""
    try:
        if _believes(agent, wanted):
            return None
        if not agent.on_reload:
            raise misuse(f"{agent.name} has no on_reload.")
        await _call(agent.on_reload, f"{agent.name}'s on_reload", wanted)
        if not _believes(agent, wanted):
            raise misuse(f"After on_reload, its world model is {world_model_of(agent)}.")
    except Exception as error:
        return str(failure_of(error)["error"]["message"])
    return None
