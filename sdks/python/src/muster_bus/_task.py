import asyncio
import concurrent.futures
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from ._async_task import AsyncTask
from ._briefing import Briefing
from ._payloads import reader_for
from ._threads import post
from ._tools import recordable, timed
from ._turn import Turn

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncTask, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Task", P], T]:
    @functools.wraps(method)
    def block(task: "Task", /, *args: P.args, **options: P.kwargs) -> T:
        return task._wait(lambda: method(task._async, *args, **options))

    return block


class Task(Briefing):
    """One attempt, as a plain handler sees it: `AsyncTask` without the `await`.

    A thread can't be cancelled. Once the attempt is over, `stopped` is set and these methods raise `Stopped`.
    """

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._async = AsyncTask(turn)

    def step(self, key: str, work: Callable[[], T], *, model: type[T] | None = None) -> T:
        """Runs `work` and saves its value, or gives the value that an earlier attempt saved under this key.

        Either way the value has been through JSON. Name a Pydantic `model` to get one back.
        """
        turn = self._turn
        read: Callable[[object], T] = reader_for(model, f"step({key!r})")
        if not self._wait(lambda: turn.begin_step(key)):
            return read(turn.attempt.message["saved"][key])
        try:
            with turn.inside_step(key):
                value = work()
        except BaseException:
            post(turn.loop, lambda: turn.drop_step(key))
            raise
        return read(self._wait(lambda: turn.end_step(key, value)))

    def tool(self, name: str, args: object, work: Callable[[], T], *, poll: bool = False) -> T:
        """Calls a tool or makes a query, and records that. It gives or raises what `work` does."""
        record = {"tool": name, "poll": poll, **recordable(self._turn.limits, args=args)}
        try:
            with timed(record):
                result = work()
            record.update(recordable(self._turn.limits, result=result))
            return result
        finally:
            self._wait(lambda: self._turn.record_tool(record))

    def handoff(self, to: str, input: object = None) -> NoReturn:
        """Passes control to another member of the crew. After a refusal, the handler can answer otherwise."""
        self._wait(lambda: self._async.handoff(to, input))

    delegate = _blocking(AsyncTask.delegate)
    delegate_all = _blocking(AsyncTask.delegate_all)
    consult = _blocking(AsyncTask.consult)
    ask = _blocking(AsyncTask.ask)
    authorize = _blocking(AsyncTask.authorize)
    sleep = _blocking(AsyncTask.sleep)
    wait_for = _blocking(AsyncTask.wait_for)
    call = _blocking(AsyncTask.call)
    send_mail = _blocking(AsyncTask.send_mail)
    request_by_mail = _blocking(AsyncTask.request_by_mail)
    publish = _blocking(AsyncTask.publish)
    record_tool = _blocking(AsyncTask.record_tool)
    note = _blocking(AsyncTask.note)
    resolve = _blocking(AsyncTask.resolve)
    search = _blocking(AsyncTask.search)
    blobs = _blocking(AsyncTask.blobs)

    def _wait(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self.raise_if_stopped()
        try:
            return asyncio.run_coroutine_threadsafe(work(), self._turn.loop).result()
        except concurrent.futures.CancelledError:
            raise self._turn.attempt.as_stopped() from None
