"""The part of a task that never waits, and so is the same for plain and async handlers."""

import logging
import threading
from dataclasses import replace
from datetime import datetime
from typing import Any

from ._attempt import MAX_USAGE
from ._errors import TaskError
from ._messages import Failure, JsonObject, WorldModel, present
from ._payloads import to_payload
from ._threads import post
from ._turn import Turn, misuse

log = logging.getLogger("muster_bus")

MAX_PROGRESS_BYTES = 16 * 1024


class Briefing:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._has_dropped_progress = False
        message, headers = turn.attempt.message, turn.attempt.headers
        self.id: str = message["id"]
        self.run: str = message["run"]
        self.step_name: str = message["step"]
        self.attempt: int = message["attempt"]
        self.idempotency_key: str = message["idempotencyKey"]
        """The same for every attempt. Pass it to whatever must not act twice."""
        self.timeout: float = message["timeoutMs"] / 1000
        """How long this attempt may take, in seconds."""
        self.traceparent: str | None = headers.get("traceparent")
        self.hlc: str | None = headers.get("muster-hlc")
        self.sensitive: bool = message.get("sensitive", False)
        """It belongs to a private run, so log nothing of it."""
        self.shadow: bool = message.get("shadow", False)
        """Its result is only compared with another agent's, so it must have no side effects."""
        self.contract: str | None = message.get("contract")
        self.authority: JsonObject | None = message.get("authority")
        self.brief: JsonObject | None = message.get("brief")
        self.roster: list[JsonObject] = message.get("roster", [])
        self.has_advisor: bool = message.get("hasAdvisor", False)
        self.crew: JsonObject | None = message.get("crew")
        self.needs: JsonObject = message.get("needs", {})
        self.feedback: JsonObject | None = message.get("feedback")
        self.instructions: list[Any] = message.get("instructions", [])
        self.history: list[JsonObject] = message.get("history", [])
        self.promised: JsonObject | None = message.get("promised")
        self.retrospective: JsonObject | None = message.get("retrospective")
        self.mail: list[JsonObject] = message.get("mail", [])
        self.topics: list[JsonObject] = message.get("topics", [])
        self.stopped: threading.Event = turn.attempt.stopped
        """Set once the attempt is over. What the handler returns after that is ignored."""

    @property
    def stop_reason(self) -> Failure | None:
        return self._turn.attempt.reason

    def raise_if_stopped(self) -> None:
        """Raises `Stopped` once the attempt is over. Call it between the parts of long work."""
        self._turn.check()

    def progress(self, data: object) -> None:
        """Tells those who follow the run. Best effort: up to 16 KiB, and past 50 a second the latest."""
        attempt = self._turn.attempt
        try:
            payload = to_payload(data, "progress", replace(self._turn.limits, max_bytes=MAX_PROGRESS_BYTES))
        except TaskError as error:
            if not self._has_dropped_progress:
                log.warning("Dropped a report of %s: %s", attempt, error.code if self.sensitive else error)
            self._has_dropped_progress = True
        else:
            post(attempt.loop, lambda: attempt.progress(payload))

    def spend(self, *, input_tokens: int = 0, output_tokens: int = 0, cost_usd: float = 0) -> None:
        """Adds to what this attempt has used. It counts against the run's budget, even after a failure."""
        usage = {"inputTokens": input_tokens, "outputTokens": output_tokens, "costUsd": cost_usd}
        if not all(isinstance(amount, int | float) and 0 <= amount <= MAX_USAGE for amount in usage.values()):
            raise misuse(f"Each figure of usage must be a number from 0 to 10^12, unlike in {usage}.")
        attempt = self._turn.attempt
        post(attempt.loop, lambda: attempt.spend(usage))

    def declare(
        self,
        *,
        confidence_score: float | None = None,
        source_version: str | None = None,
        expiration_timestamp: datetime | str | None = None,
    ) -> None:
        """Says how far the result can be trusted. A later call overrides what it names."""
        if confidence_score is not None and not 0 <= confidence_score <= 1:
            raise misuse(f"confidence_score must be from 0 to 1, not {confidence_score}.")
        if isinstance(expiration_timestamp, datetime) and expiration_timestamp.utcoffset() is None:
            raise misuse("expiration_timestamp needs a time zone, as from datetime.now(timezone.utc).")
        declared = present(
            confidenceScore=confidence_score,
            sourceVersion=source_version,
            expirationTimestamp=expiration_timestamp,
        )
        self._turn.declaration.update(to_payload(declared, "declaration", self._turn.limits))

    def believe(self, world_model: WorldModel) -> None:
        """Gives this result a world model in place of the agent's."""
        self._turn.world_model = to_payload(world_model, "world_model", self._turn.limits)
