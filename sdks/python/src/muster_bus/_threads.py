"""A worker has two event loops. The wire's has a thread to itself, so no handler can hold up a heartbeat."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_running: set[asyncio.Task[Any]] = set()


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that is kept until it ends: the loop itself holds only a weak reference."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Runs it on the other loop, where it goes on to its end even if the caller is cancelled."""
    return await asyncio.shield(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop)))


async def first_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


def post(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """A handler can outlive its worker, and then nobody is left to tell."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback)


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


async def in_thread(work: Callable[[], T], name: str) -> T:
    """Unlike with `asyncio.to_thread`, work that never ends does not keep the process alive."""
    # An exception travels as a value, since a future can't carry all of them: StopIteration is one.
    ending: Future[tuple[Any, BaseException | None]] = Future()
    ending.set_running_or_notify_cancel()

    def run() -> None:
        try:
            ending.set_result((work(), None))
        except BaseException as error:
            ending.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name=name, daemon=True).start()
    value: T
    value, error = await asyncio.wrap_future(ending)
    if error:
        raise error
    return value
