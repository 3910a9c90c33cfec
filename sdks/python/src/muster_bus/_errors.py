import asyncio
from collections.abc import Mapping
from typing import Any


class TaskError(Exception):
    """Raise it from a handler to say how the task failed.

    `code` is a stable kebab-case word. `retryable=False` ends the task, whatever attempts it has left.
    `retry_after`, in seconds, means "later": the task comes back, and this attempt is not counted.
    With it, `hold_gate` holds all of the agent's tasks for that long, as a provider's 429 calls for.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str = "agent-error",
        retryable: bool = True,
        retry_after: float | None = None,
        hold_gate: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.hold_gate = hold_gate


class Stopped(asyncio.CancelledError):
    """The attempt is over, and `code` says why. `except Exception` lets it pass, as it should."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class MusterError(Exception):
    """A call of the HTTP API that was refused, or that got no answer.

    `code` is the problem document's, `unreachable` if no answer came, or `bad-answer` if it was not Muster's.
    """

    def __init__(
        self, code: str, message: str, status: int | None = None, details: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.details = dict(details or {})

    @property
    def is_outage(self) -> bool:
        """Whether the server or the way to it is down, so that the same call may work in a moment."""
        return self.code == "unreachable" or self.status in (502, 503, 504)


class SettingError(ValueError):
    """A setting is missing, or can't be read."""
