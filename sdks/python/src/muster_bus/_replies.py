"""Replies, and the verdicts on them. It runs on the wire's loop."""

import asyncio
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass

from ._backoff import backoff
from ._messages import JsonObject
from ._payloads import encode

FIRST_RESEND_SECONDS = 1
SLOWEST_RESEND_SECONDS = 30
"""A copy that was published waits in the broker, where more would only lengthen the coordinator's backlog."""

_TOLD_APART_BY = {"ack": "nonce", "suspend": "nonce", "handoff": "nonce", "checkpoint": "key", "call": "key"}
_ENDING_CODES = ("stale-attempt", "unknown-attempt", "interrupted", "drift")


def code_of(verdict: JsonObject) -> str | None:
    code: str | None = (verdict.get("error") or {}).get("code")
    return code


def ends_attempt(verdict: JsonObject) -> bool:
    """Whether it says that the attempt is over, and not just that one reply was no good."""
    return verdict["verdict"] == "stop" or code_of(verdict) in _ENDING_CODES


def verdicts_in(body: bytes) -> list[JsonObject]:
    """Leaves out what it can't read: a reply that needs an answer is sent again until it has one."""
    try:
        found = json.loads(body)
        return [one for one in found if all(isinstance(one[name], str) for name in ("id", "type", "verdict"))]
    except (ValueError, TypeError, KeyError):
        return []


def _subject(message: JsonObject) -> tuple[object, ...]:
    """The same for a reply and for the verdict on it, and for nothing else."""
    return message["type"], message["id"], message.get(_TOLD_APART_BY.get(message["type"], ""))


@dataclass
class _Question:
    route: str
    body: bytes
    verdict: asyncio.Future[JsonObject]
    is_urgent: bool


class Replies:
    def __init__(self, publish: Callable[[str, bytes], None]) -> None:
        self._publish = publish
        self._open: dict[tuple[object, ...], _Question] = {}

    def tell(self, route: str, reply: JsonObject) -> None:
        self._publish(route, encode(reply))

    async def ask(self, route: str, reply: JsonObject, heartbeat: float) -> JsonObject:
        """Sends it until it is answered, or until this is cancelled."""
        subject = _subject(reply)
        verdict = asyncio.get_running_loop().create_future()
        # A lost `go` has to be made good before the lease lapses.
        question = self._open[subject] = _Question(route, encode(reply), verdict, reply["type"] == "ack")
        try:
            for tries in itertools.count():
                self._publish(route, question.body)
                longest = heartbeat if question.is_urgent else SLOWEST_RESEND_SECONDS
                pause = backoff(tries, min(FIRST_RESEND_SECONDS, heartbeat), longest)
                await asyncio.wait([question.verdict], timeout=pause)
                if question.verdict.done():
                    break
            return question.verdict.result()
        finally:
            if self._open.get(subject) is question:
                del self._open[subject]

    def answer(self, verdict: JsonObject) -> None:
        """Ignores a verdict on anything that is not open here, such as an ack with another nonce."""
        question = self._open.get(_subject(verdict))
        if not question or question.verdict.done():
            return
        if code_of(verdict) == "key-unavailable":
            question.is_urgent = True
        else:
            question.verdict.set_result(verdict)

    def resend_all(self) -> None:
        """For after a reconnect: the verdicts on the old connection are lost."""
        for question in self._open.values():
            self._publish(question.route, question.body)
