"""One agent's queues and slots: decides what starts, and when each delivery is settled."""

import asyncio
import hashlib
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from ._broker import Broker, Consumer, Delivery
from ._threads import spawn

log = logging.getLogger("muster_bus")

MAX_WAIT_SECONDS = 2
"""How long a delivery waits for a slot here, before it is left to other instances."""


class Intake:
    """A task holds its delivery while it runs, so the prefetch alone keeps deliveries in step with slots.

    Three kinds of task have a slot and no place in that window: very long ones, those that outlived a
    connection, and those from the instance's own queue. A delivery can then find no slot. If it waits too
    long it is given back, and the window shuts. It opens again with the next free slot, and doubles whenever
    it is full while a slot is idle.
    """

    def __init__(
        self,
        broker: Broker,
        queue: str,
        instance: str,
        slots: int,
        serve: Callable[[Delivery], Coroutine[Any, Any, None]],
        on_own_queue: Callable[[], None],
    ) -> None:
        self.is_draining = False
        self.running: set[asyncio.Task[None]] = set()
        self._slots = slots
        self._serve = serve
        self._waiting: deque[tuple[Delivery, asyncio.TimerHandle]] = deque()
        self._waiting_own: deque[Delivery] = deque()
        self._in_window: set[Delivery] = set()
        own_queue = f"{queue}.{hashlib.sha256(instance.encode()).hexdigest()[:32]}"
        self.shared = Consumer(broker, queue, slots, self._receive, lambda: log.info("Consuming %s.", queue))
        self.own = Consumer(broker, own_queue, 1, self._receive_own, on_own_queue, is_own=True)

    def open(self) -> None:
        self.shared.open()
        self.own.open()

    def drain(self) -> None:
        """Takes nothing new, and gives back what waits. Muster sends again what the own queue held."""
        if self.is_draining:
            return
        self.is_draining = True
        self.shared.end()
        self.own.end()
        self._give_back()
        self._waiting_own.clear()

    def _receive(self, delivery: Delivery) -> None:
        self._in_window.add(delivery)
        self._waiting.append((delivery, asyncio.get_running_loop().call_later(MAX_WAIT_SECONDS, self._shut)))
        self._fill_slots()

    def _receive_own(self, delivery: Delivery) -> None:
        self._waiting_own.append(delivery)
        self._fill_slots()

    def _fill_slots(self) -> None:
        while len(self.running) < self._slots and (self._waiting_own or self._waiting):
            if self._waiting_own:
                delivery = self._waiting_own.popleft()
                delivery.settle()
            else:
                delivery, patience = self._waiting.popleft()
                patience.cancel()
            self._start(delivery)
        window, idle_slots = self.shared.window, self._slots - len(self.running)
        if idle_slots and len(self._in_window) >= window and window < self._slots and not self.is_draining:
            self._resize(min(self._slots, max(idle_slots, 2 * window)))

    def _start(self, delivery: Delivery) -> None:
        def vacate(task: asyncio.Task[None]) -> None:
            self.running.discard(task)
            self._in_window.discard(delivery)
            self._fill_slots()

        task = spawn(self._serve(delivery))
        self.running.add(task)
        task.add_done_callback(vacate)

    def _shut(self) -> None:
        self._resize(0)
        self._give_back()

    def _resize(self, window: int) -> None:
        self._in_window.clear()
        self.shared.resize(window)

    def _give_back(self) -> None:
        while self._waiting:
            delivery, patience = self._waiting.popleft()
            patience.cancel()
            delivery.settle(requeue=True)
