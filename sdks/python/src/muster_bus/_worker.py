import asyncio
import logging
import signal
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from ._agent import Agent
from ._broker import Broker, endpoint_of
from ._errors import SettingError
from ._host import Host
from ._replies import Replies, code_of, ends_attempt, verdicts_in
from ._settings import WorkerSettings, variable, worker_settings
from ._threads import in_thread, spawn

log = logging.getLogger("muster_bus")

HELLO_INTERVAL_SECONDS = 5
LAST_REPLIES_SECONDS = 2
"""How long a shutdown may take beyond its grace period, to see its last replies off."""

_LOG_LEVELS = {"debug": 10, "info": 20, "warn": 30, "error": 40, "silent": 100}


class Worker:
    """Serves agents from within a program that has its own event loop and signals. Otherwise use `serve`.

    Each option defaults to its `MUSTER_` variable. Raises `SettingError` if one is missing or unreadable.
    """

    def __init__(
        self,
        *agents: Agent[Any],
        amqp_url: str | None = None,
        namespace: str | None = None,
        instance: str | None = None,
    ) -> None:
        names = [agent.name for agent in agents]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"There are two agents named {twice[0]!r}.")
        self._agents = agents
        self._settings = worker_settings(amqp_url, namespace, instance)
        self._endpoints = [endpoint_of(url, self._settings.ca_file) for url in self._settings.amqp_urls]
        self._grace: Future[float] = Future()
        self._wire: _Wire | None = None

    @property
    def is_ready(self) -> bool:
        """Whether every agent's queue is being consumed."""
        return self._wire is not None and self._wire.is_ready

    async def run(self) -> None:
        """Serves until it has stopped. Async handlers run on the caller's loop. A cancel is `stop(0)`."""
        handlers_loop = asyncio.get_running_loop()

        async def run_wire() -> None:
            self._wire = _Wire(self._agents, self._settings, self._endpoints, handlers_loop)
            await self._wire.run(self._grace)

        running = spawn(in_thread(lambda: asyncio.run(run_wire()), "muster-wire"))
        try:
            await asyncio.shield(running)
        finally:
            self.stop(0)
            await running

    def stop(self, grace: float | None = None) -> None:
        """Takes nothing new, gives running tasks `grace` seconds, and hands back the rest at no cost.

        It returns at once, and any thread may call it. The default is `MUSTER_SHUTDOWN_GRACE`.
        """
        with suppress(InvalidStateError):
            self._grace.set_result(self._settings.grace if grace is None else grace)


def serve(
    *agents: Agent[Any],
    amqp_url: str | None = None,
    namespace: str | None = None,
    instance: str | None = None,
) -> None:
    """Serves agents until SIGTERM or SIGINT, and then drains. A second signal ends the process at once."""
    worker = Worker(*agents, amqp_url=amqp_url, namespace=namespace, instance=instance)
    _set_up_logging()
    signals = (signal.SIGTERM, signal.SIGINT)

    def drain(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        worker.stop()

    former = {number: signal.signal(number, drain) for number in signals}
    try:
        asyncio.run(worker.run())
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)


def _set_up_logging() -> None:
    level = variable("MUSTER_LOG_LEVEL") or "info"
    if level not in _LOG_LEVELS:
        raise SettingError(f"MUSTER_LOG_LEVEL must be one of {', '.join(_LOG_LEVELS)}, not {level!r}.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    log.setLevel(_LOG_LEVELS[level])
    # It logs a page for each failed connection, and when debugging, tasks with their tokens.
    logging.getLogger("pika").setLevel(logging.CRITICAL)


class _Wire:
    """All that happens on the wire's loop."""

    def __init__(
        self,
        agents: Iterable[Agent[Any]],
        settings: WorkerSettings,
        endpoints: list[Any],
        handlers_loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._broker = Broker(endpoints, self)
        self._replies = Replies(self._broker.publish)
        self._hosts = [Host(agent, settings, self._broker, self._replies, handlers_loop) for agent in agents]
        self._denials: set[str] = set()

    @property
    def is_ready(self) -> bool:
        return self._broker.is_open and all(host.intake.shared.is_active for host in self._hosts)

    async def run(self, stop: Future[float]) -> None:
        connecting, greeting = spawn(self._broker.run()), spawn(self._keep_saying_hello())
        grace = await asyncio.wrap_future(stop)
        log.info("Stopping. Running tasks have %gs to finish.", grace)
        greeting.cancel()
        for host in self._hosts:
            host.drain()
        await self._emptied(grace)
        for host in self._hosts:
            host.hand_back()
        await self._emptied(LAST_REPLIES_SECONDS)
        if self._broker.close():
            await asyncio.wait([connecting], timeout=LAST_REPLIES_SECONDS)

    def connected(self) -> None:
        self._replies.resend_all()
        for host in self._hosts:
            host.intake.open()

    def heard(self, verdicts: bytes) -> None:
        for verdict in verdicts_in(verdicts):
            self._replies.answer(verdict)
            for host in self._hosts:
                # A `stop` for an ack is about one delivery, which may not be the one that runs.
                attempt = verdict["type"] in ("heartbeat", "progress") and host.attempts.get(verdict["id"])
                if attempt and ends_attempt(verdict):
                    attempt.stop(verdict)
                if verdict["type"] == "hello" and verdict.get("key") == host.agent.name:
                    host.obey(verdict)
                if code_of(verdict) == "drift":
                    # To hear what is wanted, once the coordinator has had time to pause the agent.
                    asyncio.get_running_loop().call_later(0.1, host.say_hello)
            if verdict["type"] == "hello" and code_of(verdict) == "forbidden":
                self._denied(verdict["error"]["message"])

    def _denied(self, cause: str) -> None:
        if cause not in self._denials:
            self._denials.add(cause)
            log.error("The coordinator does not hear this instance. Check MUSTER_AMQP_URL. %s", cause)

    async def _keep_saying_hello(self) -> None:
        while True:
            await asyncio.sleep(HELLO_INTERVAL_SECONDS)
            for host in self._hosts:
                host.say_hello()

    async def _emptied(self, seconds: float) -> None:
        if running := [task for host in self._hosts for task in host.intake.running]:
            await asyncio.wait(running, timeout=seconds)
