import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any, NoReturn, TypeVar, overload

from ._blobs import Blobs
from ._briefing import Briefing
from ._http import Transport
from ._messages import Answer, JsonObject, Subtask, failure_in, present, request_for
from ._payloads import reader_for
from ._tools import recordable, timed

T = TypeVar("T")

EXPIRY_NOTICE_SECONDS = 60
"""The wait for a reply outlasts its message by this much, so that the notice of expiry is what ends it."""


class AsyncTask(Briefing):
    """One attempt, as an async handler sees it. Once the attempt is over, the handler is cancelled.

    A request whose key has no answer yet suspends the task. That ends the attempt, and the handler is later
    called again from the top, when the same key gives its answer at once. Wrap what must not be repeated in
    `step`, and make requests outside of steps. A request or a message that is refused raises `TaskError`.
    """

    @overload
    async def step(
        self, key: str, work: Callable[[], Awaitable[T]], *, model: type[T] | None = None
    ) -> T: ...

    @overload
    async def step(self, key: str, work: Callable[[], T], *, model: type[T] | None = None) -> T: ...

    async def step(self, key: str, work: Callable[[], object], *, model: object = None) -> Any:
        """Runs `work` and saves its value, or gives the value that an earlier attempt saved under this key.

        Either way the value has been through JSON. Name a Pydantic `model` to get one back.
        """
        turn, read = self._turn, reader_for(model, f"step({key!r})")
        if not await turn.begin_step(key):
            return read(turn.attempt.message["saved"][key])
        try:
            with turn.inside_step(key):
                value = await _value_of(work)
        except BaseException:
            turn.drop_step(key)
            raise
        return read(await turn.end_step(key, value))

    async def delegate(self, key: str, subtask: Subtask) -> Answer:
        """Has an agent of the roster do a subtask. If that fails, the answer says so: it does not raise."""
        return await self._turn.request(key, request_for(subtask))

    async def delegate_all(self, subtasks: Mapping[str, Subtask]) -> dict[str, Answer]:
        """Has them done side by side, and gives their answers under the same keys."""
        asked = {key: asyncio.ensure_future(self.delegate(key, subtask)) for key, subtask in subtasks.items()}
        try:
            return dict(zip(asked, await asyncio.gather(*asked.values()), strict=True))
        finally:
            for request in asked.values():
                request.cancel()

    async def consult(self, key: str, question: object) -> Answer:
        """Puts a question to the agent's advisor."""
        return await self._turn.request(key, {"type": "consult", "question": question})

    async def ask(self, key: str, question: object, *, ttl: str | None = None) -> Answer:
        """Puts a question to a person, as a review."""
        return await self._turn.request(key, {**present(type="ask", ttl=ttl), "question": question})

    async def authorize(
        self, key: str, grant: str, *, reason: str | None = None, ttl: str | None = None
    ) -> Answer:
        """Asks a person for a grant, unless the task has it. A no does not raise: check `state`."""
        grants = (self.authority or {}).get("grants")
        if grants is None or grant in grants:
            return Answer("completed", True)
        return await self._turn.request(key, present(type="authorize", grant=grant, reason=reason, ttl=ttl))

    async def sleep(self, key: str, duration: str) -> None:
        """Waits for a duration, such as `10m`, without holding a slot."""
        await self._turn.request(key, {"type": "wait", "for": duration})

    async def wait_for(self, key: str, signal: str, *, ttl: str | None = None) -> Answer:
        """Waits for a signal to the run. The answer's `output` is its body."""
        return await self._turn.request(key, present(type="wait", signal=signal, ttl=ttl))

    async def handoff(self, to: str, input: object = None) -> NoReturn:
        """Passes control to another member of the crew. After a refusal, the handler can answer otherwise."""
        await self._turn.handoff(to, input)

    async def call(self, key: str, op: str, args: Mapping[str, object]) -> Any:
        """Makes any call of the wire protocol: once for its key, in all attempts at the task."""
        return await self._turn.call(key, op, dict(args))

    async def send_mail(
        self,
        key: str,
        body: object = None,
        *,
        to: str | None = None,
        in_reply_to: str | None = None,
        act: str | None = None,
        conversation: str | None = None,
        requires_reply: bool | None = None,
        ttl: str | None = None,
    ) -> JsonObject:
        """Sends a message `to` an agent, or answers the one with the id `in_reply_to`. Gives the message."""
        draft = present(to=to, inReplyTo=in_reply_to, act=act, conversation=conversation, body=body, ttl=ttl)
        message: JsonObject = await self.call(
            key, "mail.send", present(**draft, requiresReply=requires_reply)
        )
        return message

    async def request_by_mail(
        self, key: str, body: object = None, *, to: str, ttl: str | None = None
    ) -> Answer:
        """Sends a request, and waits for the reply, which is the answer's `output`."""

        async def send() -> JsonObject:
            draft = present(to=to, act="request", body=body, ttl=ttl, requiresReply=True, awaited=True)
            sent = await self._turn.send_call(key, "mail.send", draft)
            lifetime = _time_of(sent.get("expiresAt", sent["sentAt"])) - _time_of(sent["sentAt"])
            seconds = round(lifetime.total_seconds()) + EXPIRY_NOTICE_SECONDS
            return {"type": "wait", "signal": f"reply.{sent['id']}", "ttl": f"{seconds}s"}

        answer = await self._turn.request(key, send)
        expiry = failure_in(answer.output or {})
        return Answer("failed", error=expiry) if expiry else answer

    async def publish(self, key: str, topic: str, body: object = None) -> str:
        """Publishes to a topic, and gives the message's id."""
        return str((await self.call(key, "topic.publish", {"topic": topic, "body": body}))["id"])

    @overload
    async def tool(
        self, name: str, args: object, work: Callable[[], Awaitable[T]], *, poll: bool = False
    ) -> T: ...

    @overload
    async def tool(self, name: str, args: object, work: Callable[[], T], *, poll: bool = False) -> T: ...

    async def tool(self, name: str, args: object, work: Callable[[], object], *, poll: bool = False) -> Any:
        """Calls a tool or makes a query, and records that. It gives or raises what `work` does."""
        record = {"tool": name, "poll": poll, **recordable(self._turn.limits, args=args)}
        try:
            with timed(record):
                result = await _value_of(work)
            record.update(recordable(self._turn.limits, result=result))
            return result
        finally:
            await self._turn.record_tool(record)

    async def record_tool(
        self,
        name: str,
        args: object,
        result: object = None,
        *,
        error: str | None = None,
        poll: bool = False,
    ) -> JsonObject | None:
        """Records a call that has ended, and gives a pointer to it, unless the record is refused."""
        record = present(tool=name, poll=poll, error=error and {"message": error})
        return await self._turn.record_tool(
            {**record, **recordable(self._turn.limits, args=args, result=result)}
        )

    async def note(self, key: str, note: object) -> JsonObject:
        """Adds any JSON to the trace, once for its key, and gives a pointer to it."""
        pointer: JsonObject = await self.call(key, "note.add", {"note": note})
        return pointer

    async def resolve(self, pointer: Mapping[str, object] | str) -> JsonObject:
        """Gives what a pointer names as `value`, beside where it stands."""
        resolved: JsonObject = await self._turn.call_afresh("trace.resolve", {"pointer": pointer})
        return resolved

    async def search(
        self, text: str, *, by: str = "text", scope: str = "run", limit: int = 10
    ) -> list[JsonObject]:
        """Finds notes, tool calls and tasks in the trace, the best first."""
        query = {"text": text, "by": by, "scope": scope, "limit": limit}
        return list((await self._turn.call_afresh("trace.search", query))["items"])

    async def blobs(self) -> Blobs:
        """The way to files, for as long as the attempt lasts."""
        address = await self._turn.call_afresh("blobs.address", {})
        return Blobs(Transport(address["url"], {"Authorization": f"Bearer {address['token']}"}))


async def _value_of(work: Callable[[], object]) -> object:
    value = work()
    return await value if inspect.isawaitable(value) else value


def _time_of(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00"))
