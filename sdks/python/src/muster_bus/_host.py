"""One agent on the wire: the handshake for each of its tasks, and its hellos. It runs on the wire's loop."""

import asyncio
import hashlib
import json
import logging
import secrets
import time
from typing import Any

from ._agent import Agent
from ._attempt import Attempt, failure_of, heartbeat_of
from ._broker import Broker, Delivery
from ._errors import TaskError
from ._handling import handle, reload, world_model_of
from ._intake import Intake
from ._messages import JsonObject, WorldModel, present
from ._replies import Replies
from ._settings import WorkerSettings
from ._threads import first_of, on_loop, spawn

log = logging.getLogger("muster_bus")

MAX_HOLD_SECONDS = 60
"""A longer task's delivery is settled early, well before RabbitMQ's `consumer_timeout` closes its channel."""

_NUMBER = (int, float)
_TASK_FIELDS: dict[str, Any] = {
    "run": str,
    "step": str,
    "attempt": int,
    "idempotencyKey": str,
    "leaseMs": _NUMBER,
    "timeoutMs": _NUMBER,
}
_HANDED_BACK = TaskError(
    "The instance shut down before the task was done.", code="unavailable", retry_after=0
)


def _answerable(delivery: Delivery) -> JsonObject | None:
    try:
        message: JsonObject = json.loads(delivery.body)
        return message if isinstance(message["id"], str) and isinstance(message["token"], str) else None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _flaw_in(message: JsonObject, delivery: Delivery, digest: str) -> JsonObject | None:
    if delivery.headers.get("muster-hash") != digest:
        return {"code": "hash-mismatch", "message": f"The task's bytes hash to {digest}, unlike its header."}
    invalid = [name for name, kind in _TASK_FIELDS.items() if not isinstance(message.get(name), kind)]
    return {"code": "undeliverable", "message": f"The task has no valid {invalid[0]}."} if invalid else None


class Host:
    def __init__(
        self,
        agent: Agent[Any],
        settings: WorkerSettings,
        broker: Broker,
        replies: Replies,
        handlers_loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.agent = agent
        self.attempts: dict[str, Attempt] = {}
        self._settings = settings
        self._replies = replies
        self._handlers_loop = handlers_loop
        self._identity = present(instance=settings.instance, build=agent.build or settings.build)
        self._handing_back: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._is_reloading = False
        self._reload_error: str | None = None
        self._last_unreadable = b""
        queue = f"muster.{settings.namespace}.agent.{agent.name}"
        self.intake = Intake(broker, queue, settings.instance, agent.concurrency, self._serve, self._reopened)

    def drain(self) -> None:
        self.intake.drain()
        self.say_hello()

    def hand_back(self) -> None:
        """Ends what is still under way, at no cost in attempts."""
        self._handing_back.set_result(None)
        for attempt in self.attempts.values():
            attempt.fail(_HANDED_BACK)

    def say_hello(self, *, has_affinity: bool = True) -> None:
        """Once it drains, this is a goodbye."""
        try:
            world_model = world_model_of(self.agent)
        except Exception as error:
            log.warning("%s could not tell its world model: %r", self.agent.name, error)
            world_model = None
        hello = present(
            type="hello",
            namespace=self._settings.namespace,
            agent=self.agent.name,
            slots=0 if self.intake.is_draining else self.agent.concurrency,
            affinity=has_affinity and self.intake.own.is_active,
            worldModel=world_model,
            reloadError=self._reload_error,
            clockMs=time.time_ns() // 1_000_000,
        )
        self._replies.tell("hello", {**hello, **self._identity})

    def obey(self, verdict: JsonObject) -> None:
        if self.intake.is_draining:
            return
        if verdict["verdict"] == "drain":
            log.warning("This build of %s is retired, and takes no more tasks.", self.agent.name)
            self.drain()
        elif verdict["verdict"] == "reload" and not self._is_reloading:
            self._is_reloading = True
            spawn(self._reload(verdict["result"]))

    async def _reload(self, wanted: WorldModel) -> None:
        had_failed = self._reload_error is not None
        self._reload_error = await on_loop(self._handlers_loop, reload(self.agent, wanted))
        self._is_reloading = False
        # The same failure again is no news, or the two would never rest.
        if not (had_failed and self._reload_error):
            self.say_hello()

    def _reopened(self) -> None:
        """The first hello has whatever was in a former queue sent again."""
        self.say_hello(has_affinity=False)
        self.say_hello()

    async def _serve(self, delivery: Delivery) -> None:
        message = _answerable(delivery)
        if not message or not delivery.route:
            if delivery.body != self._last_unreadable:
                log.error(
                    "%s got a message of %d bytes that is no task.", self.agent.name, len(delivery.body)
                )
            self._last_unreadable = delivery.body
            # Nobody can be told. It comes back until the broker's delivery limit has it parked.
            delivery.settle(requeue=True)
            return
        about = {"id": message["id"], "token": message["token"]}
        digest = f"sha256:{hashlib.sha256(delivery.body).hexdigest()}"
        if flaw := _flaw_in(message, delivery, digest):
            log.warning("%s refused a task: %s", self.agent.name, flaw["message"])
            await self._replies.ask(delivery.route, {**about, "type": "nack", "error": flaw}, heartbeat=5)
        elif message["id"] not in self.attempts:
            acked_at = asyncio.get_running_loop().time()
            ack = {**about, **self._identity, "type": "ack", "nonce": secrets.token_hex(12), "hash": digest}
            if await self._is_cleared(delivery, delivery.route, ack, heartbeat_of(message)):
                await self._run(
                    Attempt(self._replies, delivery.route, message, delivery.headers), delivery, acked_at
                )
        delivery.settle()

    async def _is_cleared(self, delivery: Delivery, route: str, ack: JsonObject, heartbeat: float) -> bool:
        asking = spawn(self._replies.ask(route, ack, heartbeat))
        await first_of(asking, self._handing_back)
        if not self._handing_back.done():
            return bool(asking.result()["verdict"] == "go")
        # The ack may have been committed. If it was not, the requeued delivery serves as well as the nack.
        asking.cancel()
        delivery.settle(requeue=True)
        own = {name: ack[name] for name in ("id", "token", "nonce")}
        await self._replies.ask(route, {**failure_of(_HANDED_BACK), **own, "type": "nack"}, heartbeat)
        return False

    async def _run(self, attempt: Attempt, delivery: Delivery, acked_at: float) -> None:
        self.attempts[attempt.message["id"]] = attempt
        release = attempt.loop.call_later(MAX_HOLD_SECONDS, delivery.settle)
        handling = spawn(on_loop(self._handlers_loop, handle(self.agent, attempt, self._settings.limits)))
        await attempt.run(acked_at)
        del self.attempts[attempt.message["id"]]
        if not (await asyncio.wait([handling], timeout=1))[0]:
            log.warning("%s is still at %s, which is over. It keeps its slot.", self.agent.name, attempt)
            await first_of(handling, self._handing_back)
        release.cancel()
