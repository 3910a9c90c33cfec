"""One call of a handler. On the handlers' loop, it keeps steps, calls, suspends and handoffs apart."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from ._attempt import Attempt
from ._errors import TaskError
from ._messages import Answer, Failure, JsonObject, WorldModel, failure_in, present
from ._payloads import Limits, encode, to_payload
from ._threads import on_loop, spawn

log = logging.getLogger("muster_bus")

MAX_KEY_LENGTH = 255

_current_step: ContextVar[tuple["Turn", str] | None] = ContextVar("current_step", default=None)


def misuse(message: str) -> TaskError:
    return TaskError(message, retryable=False)


class Turn:
    def __init__(self, attempt: Attempt, limits: Limits) -> None:
        self.attempt = attempt
        self.limits = limits
        self.loop = asyncio.get_running_loop()
        self.declaration: JsonObject = {}
        self.world_model: WorldModel | None = None
        self._keys: set[tuple[str, str]] = set()
        self._steps: set[str] = set()
        self._calls = 0
        self._numbers = itertools.count(1)
        self._has_lost_record = False
        self._requests: dict[str, tuple[object, asyncio.Future[JsonObject | None]]] = {}
        self._suspender: asyncio.Task[None] | None = None
        self._is_departing = False
        self._changed = asyncio.Event()

    def check(self) -> None:
        if self.attempt.stopped.is_set():
            raise self.attempt.as_stopped()

    def close(self) -> None:
        """Wakes whatever waits, to find that the attempt is over."""
        self._refuse(list(self._requests), None)
        self._notify()

    async def begin_step(self, key: str) -> bool:
        """Answers whether there is work to do. If so, `end_step` or `drop_step` must follow."""
        await self._until(lambda: not self._is_departing)
        self._claim("step", key)
        if key in self.attempt.message.get("saved", {}):
            return False
        self._steps.add(key)
        return True

    @contextmanager
    def inside_step(self, key: str) -> Iterator[None]:
        token = _current_step.set((self, key))
        try:
            yield
        finally:
            _current_step.reset(token)

    async def end_step(self, key: str, value: object) -> Any:
        try:
            payload = to_payload(value, f"step({key!r})", self.limits)
            await self._ask({"type": "checkpoint", "key": key, "value": payload})
            return payload
        finally:
            self._steps.discard(key)
            self._notify()

    def drop_step(self, key: str) -> None:
        """For work that raised. It saved nothing, so its key can be used again."""
        self._keys.discard(("step", key))
        self._steps.discard(key)
        self._notify()

    async def call(self, key: str, op: str, args: JsonObject) -> Any:
        with self._claimed(key):
            return await self.send_call(key, op, args)

    async def call_afresh(self, op: str, args: JsonObject) -> Any:
        """For a call that each attempt makes anew, and that so needs no key from the handler."""
        return await self.send_call(f"#{op}-{next(self._numbers)}", op, args)

    async def record_tool(self, record: JsonObject) -> JsonObject | None:
        """A record that is refused must not fail the task."""
        try:
            pointer: JsonObject = await self.call_afresh("tool.record", record)
        except TaskError as refusal:
            if not self._has_lost_record:
                log.warning("A tool call of %s was not recorded: %s", self.attempt, refusal.code)
            self._has_lost_record = True
            return None
        return pointer

    async def send_call(self, key: str, op: str, args: JsonObject) -> Any:
        payload = to_payload(args, f"{op}({key!r})", self.limits)
        await self._until(lambda: not self._is_departing)
        self._calls += 1
        try:
            return (await self._ask({"type": "call", "key": key, "op": op, "args": payload})).get("result")
        finally:
            self._calls -= 1
            self._notify()

    async def request(self, key: str, request: JsonObject | Callable[[], Awaitable[JsonObject]]) -> Answer:
        """Gives an earlier turn's answer. Without one it suspends the task, and so can only raise."""
        self.check()
        turn, step = _current_step.get() or (None, "")
        if turn is self and step in self._steps:
            raise misuse(
                f"The request {key!r} is made inside the step {step!r}. A task suspends only between steps, "
                "so make it outside: its answer is recorded anyway."
            )
        with self._claimed(key):
            if answer := self.attempt.message.get("answers", {}).get(key):
                return Answer(answer["state"], answer.get("output"), failure_in(answer))
            raise await self._suspend_for(key, await request() if callable(request) else request)

    async def handoff(self, to: str, input: object) -> NoReturn:
        payload = to_payload(input, "The handoff's input", self.limits)
        await self._until(lambda: not self._calls and not self._is_departing)
        raise self._setback(
            await self._depart(present(type="handoff", to=to, input=payload, worldModel=self.world_model))
        )

    async def _suspend_for(self, key: str, request: JsonObject) -> BaseException:
        refusal: asyncio.Future[JsonObject | None] = self.loop.create_future()
        self._requests[key] = (to_payload(request, f"request({key!r})", self.limits), refusal)
        if not self._suspender or self._suspender.done():
            self._suspender = spawn(self._suspend())
        try:
            return self._setback(await refusal)
        finally:
            self._requests.pop(key, None)

    async def _suspend(self) -> None:
        """It starts only once the handler has paused, so requests that are made together go together."""
        while self._requests:
            await self._until(lambda: not (self._steps or self._calls or self._is_departing))
            if batch := self._next_batch():
                verdict = await self._depart({"type": "suspend", "requests": batch})
                at_fault = (verdict or {}).get("key")
                self._refuse([at_fault] if at_fault in batch else list(batch), verdict)
                # The handler may raise on hearing of it, and then wants none of the others.
                await asyncio.sleep(0)

    def _next_batch(self) -> JsonObject:
        """As many as fit in one reply. The next turn asks for the others again."""
        batch: JsonObject = {}
        size = 0
        for key, (request, _) in self._requests.items():
            size += len(encode({key: request}))
            if batch and size > self.limits.max_bytes:
                break
            batch[key] = request
        return batch

    def _refuse(self, keys: list[str], verdict: JsonObject | None) -> None:
        for key in self._requests.keys() & keys:
            _, refusal = self._requests.pop(key)
            if not refusal.done():
                refusal.set_result(verdict)

    async def _depart(self, reply: JsonObject) -> JsonObject | None:
        self._is_departing = True
        try:
            return await on_loop(self.attempt.loop, self.attempt.depart(reply))
        finally:
            self._is_departing = False
            self._notify()

    async def _ask(self, reply: JsonObject) -> JsonObject:
        self.check()
        verdict = await on_loop(self.attempt.loop, self.attempt.ask(reply))
        if not verdict or verdict["verdict"] != "accepted":
            raise self._setback(verdict)
        return verdict

    def _setback(self, refusal: JsonObject | None) -> BaseException:
        """What to raise for a refusal. Without one, the attempt is over."""
        if not refusal:
            return self.attempt.as_stopped()
        error = failure_in(refusal) or Failure("agent-error", "It was refused.")
        return TaskError(error.message, code=error.code, retryable=False)

    def _claim(self, kind: str, key: str) -> None:
        if not isinstance(key, str) or not 1 <= len(key.encode("utf-16-le")) // 2 <= MAX_KEY_LENGTH:
            raise misuse(f"A {kind}'s key must be a string of 1 to {MAX_KEY_LENGTH} characters.")
        if (kind, key) in self._keys:
            raise misuse(f"The {kind} key {key!r} is used twice in one attempt. Give each {kind} its own.")
        self._keys.add((kind, key))

    @contextmanager
    def _claimed(self, key: str) -> Iterator[None]:
        self._claim("request", key)
        try:
            yield
        except TaskError:
            self._keys.discard(("request", key))
            raise

    async def _until(self, condition: Callable[[], bool]) -> None:
        self.check()
        while not condition():
            await self._changed.wait()
            self.check()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
