"""A cleared attempt as the wire sees it: its lease, its deadline, and the one outcome that comes first."""

import asyncio
import itertools
import logging
import math
import re
import threading
import traceback
from collections.abc import Callable
from typing import Any

from ._errors import Stopped, TaskError
from ._messages import Failure, JsonObject, failure_in, present
from ._replies import Replies, code_of, ends_attempt
from ._threads import first_of, spawn

log = logging.getLogger("muster_bus")

MAX_MESSAGE_LENGTH = 4000
MAX_DELAY_MS = 3650 * 86_400_000
MAX_USAGE = 10**12
MAX_REPORTS_PER_SECOND = 50
SPENDING_GAP_SECONDS = 1.2
"""A little over the gap that the coordinator keeps between two records of spending."""

_CODE = re.compile(r"(?=.{1,64}$)[a-z][a-z0-9]*(-[a-z0-9]+)*")
_DEPARTURES = {
    "suspend": ("suspended", "The task is suspended, and starts again once its requests are answered."),
    "handoff": ("handed-off", "The task has been handed off."),
}


def heartbeat_of(message: JsonObject) -> float:
    return max(0.01, float(message["leaseMs"]) / 3000)


def failure_of(error: BaseException) -> JsonObject:
    if not isinstance(error, TaskError):
        error = TaskError("".join(traceback.format_exception_only(error)).strip())
    code = error.code if _CODE.fullmatch(str(error.code)) else "agent-error"
    failure = {"type": "failure", "error": {"code": code, "message": str(error)[:MAX_MESSAGE_LENGTH]}}
    if not isinstance(error.retry_after, int | float):
        return {**failure, "retryable": bool(error.retryable)}
    delay_ms = math.ceil(min(MAX_DELAY_MS, max(0, error.retry_after * 1000)))
    return {**failure, "retryAfterMs": delay_ms, "holdGate": bool(error.hold_gate)}


class Attempt:
    """Its methods run on the wire's loop. Any thread may read `message`, `stopped` and `reason`."""

    def __init__(self, replies: Replies, route: str, message: JsonObject, headers: dict[str, Any]) -> None:
        self.message = message
        self.headers = headers
        self.loop = asyncio.get_running_loop()
        self.stopped = threading.Event()
        self.reason: Failure | None = None
        self.on_end: Callable[[], None] = lambda: None
        self._replies = replies
        self._route = route
        self._usage: dict[str, float] = {}
        self._ended: asyncio.Future[JsonObject | None] = self.loop.create_future()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._departures = itertools.count(1)
        self._departing = asyncio.Lock()
        self._stop_put_aside: JsonObject | None = None
        self._spending_due_at = 0.0
        self._second_ends_at = 0.0
        self._reports_left = 0
        self._report: JsonObject | None = None

    def __str__(self) -> str:
        return f"step {self.message['step']} of run {self.message['run']}"

    def as_stopped(self) -> Stopped:
        reason = self.reason or Failure("canceled", "The worker has stopped.")
        return Stopped(reason.code, reason.message)

    async def run(self, acked_at: float) -> None:
        """Lasts until it is over and its outcome is answered. The lease may have begun with the ack."""
        timeout = self.message["timeoutMs"] / 1000
        late = TaskError(f"The attempt ran past its timeout of {timeout:g}s.", code="timeout")
        self._after("deadline", timeout, lambda: self.fail(late))
        self._after("heartbeat", acked_at + heartbeat_of(self.message) - self.loop.time(), self._beat)
        if outcome := await self._ended:
            verdict = await self._send({**outcome, **self._spent()})
            if verdict["verdict"] != "accepted" and not ends_attempt(verdict):
                log.warning("The %s of %s was refused: %s", outcome["type"], self, self.loggable(verdict))

    def loggable(self, holder: JsonObject) -> object:
        """A sensitive task's error could quote its input, so it loses its words."""
        return code_of(holder) if self.message.get("sensitive") else holder.get("error")

    async def finish(self, outcome: JsonObject) -> None:
        async with self._departing:
            self._end(failure_in(outcome) or Failure("completed", "The handler has returned."), outcome)

    def fail(self, error: TaskError) -> None:
        """Ends it without waiting for its handler."""
        self._end(Failure(error.code, str(error)), failure_of(error))

    def stop(self, verdict: JsonObject) -> None:
        """While a suspend or a handoff is unanswered, a `stop` may only mean that it was accepted."""
        if self._departing.locked():
            self._stop_put_aside = verdict
            return
        cause = failure_in(verdict)
        is_told = cause is not None and cause.code == "interrupted"
        self._end(cause if cause and is_told else Failure("canceled", "The attempt is no longer wanted."))

    async def ask(self, reply: JsonObject) -> JsonObject | None:
        """Gives the verdict, if the attempt goes on after it."""
        verdict = await self._send_while_open(reply)
        if verdict and ends_attempt(verdict):
            self.stop(verdict)
        return None if self._ended.done() else verdict

    async def depart(self, reply: JsonObject) -> JsonObject | None:
        """Suspends or hands off. Gives the refusal, if the attempt goes on."""
        async with self._departing:
            nonce = str(next(self._departures))
            verdict = await self._send_while_open({**reply, **self._spent(), "nonce": nonce})
        if verdict and verdict["verdict"] == "accepted":
            self._end(Failure(*_DEPARTURES[reply["type"]]))
        elif verdict and (self._stop_put_aside or ends_attempt(verdict)):
            self.stop(self._stop_put_aside or verdict)
        return None if self._ended.done() else verdict

    def spend(self, usage: dict[str, float]) -> None:
        """It is told soon, in case the attempt never gets to say its last word."""
        for measure, amount in usage.items():
            self._usage[measure] = min(MAX_USAGE, self._usage.get(measure, 0) + amount)
        if "spending" not in self._timers:
            self._after("spending", max(0.1, self._spending_due_at - self.loop.time()), self._tell_spending)

    def progress(self, data: object) -> None:
        """Past the rate it keeps the latest report, so that the last word is heard."""
        if self._ended.done():
            return
        now = self.loop.time()
        if now >= self._second_ends_at:
            self._second_ends_at, self._reports_left = now + 1, MAX_REPORTS_PER_SECOND
        self._report = {"type": "progress", "data": data}
        self._reports_left -= 1
        if self._reports_left >= 0:
            self._flush_report()
        elif "report" not in self._timers:
            self._after("report", self._second_ends_at - now, self._flush_report)

    def _end(self, reason: Failure, outcome: JsonObject | None = None) -> None:
        if self._ended.done():
            return
        self._flush_report()
        for timer in self._timers.values():
            timer.cancel()
        self._ended.set_result(outcome)
        self.reason = reason
        self.stopped.set()
        self.on_end()

    def _after(self, name: str, seconds: float, action: Callable[[], None]) -> None:
        def fire() -> None:
            del self._timers[name]
            action()

        if not self._ended.done():
            self._timers[name] = self.loop.call_later(seconds, fire)

    def _beat(self) -> None:
        self._tell({"type": "heartbeat", **self._spent()})
        self._after("heartbeat", heartbeat_of(self.message), self._beat)

    def _tell_spending(self) -> None:
        self._spending_due_at = self.loop.time() + SPENDING_GAP_SECONDS
        self._tell({"type": "heartbeat", **self._spent()})

    def _flush_report(self) -> None:
        report, self._report = self._report, None
        if report:
            self._tell(report)

    def _spent(self) -> JsonObject:
        return present(usage=self._usage or None)

    def _signed(self, reply: JsonObject) -> JsonObject:
        return {**reply, "id": self.message["id"], "token": self.message["token"]}

    def _tell(self, reply: JsonObject) -> None:
        self._replies.tell(self._route, self._signed(reply))

    async def _send(self, reply: JsonObject) -> JsonObject:
        return await self._replies.ask(self._route, self._signed(reply), heartbeat_of(self.message))

    async def _send_while_open(self, reply: JsonObject) -> JsonObject | None:
        if self._ended.done():
            return None
        asking = spawn(self._send(reply))
        await first_of(asking, self._ended)
        return None if asking.cancel() else asking.result()
