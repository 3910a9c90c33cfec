"""What handlers and clients give and get. A dict keeps the wire's camelCase keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

JsonObject = dict[str, Any]


def present(**fields: object) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


class WorldModel(TypedDict, total=False):
    """What an agent believes: its rules, and the version of each source."""

    rules: str
    sources: dict[str, str]


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True)
class Answer:
    """How a request ended: `completed` with an `output`, or in another state with an `error`."""

    state: str
    output: Any = None
    error: Failure | None = None


@dataclass(frozen=True, kw_only=True)
class Subtask:
    """Work for an agent of the roster, with its brief. The brief's lists must be stated, but may be empty."""

    agent: str
    objective: str
    output_format: str | Mapping[str, Any]
    """In words, or a JSON Schema, against which the answer is then checked."""
    tools: Sequence[str]
    sources: Sequence[str]
    boundaries: Sequence[str]
    call_budget: int
    input: object = None
    max_answer_bytes: int | None = None
    thread: str | None = None
    affinity: str | None = None
    ttl: str | None = None
    grants: Sequence[str] | None = None


@dataclass(frozen=True)
class Run:
    id: str
    state: str
    output: Any
    error: Failure | None
    view: JsonObject = field(repr=False)
    """All that the API says of it, such as `steps` and `usage`."""

    @property
    def is_closed(self) -> bool:
        return self.state in ("completed", "failed", "canceled", "rejected")


def failure_in(message: Mapping[str, Any]) -> Failure | None:
    error = message.get("error")
    return Failure(error.get("code", "agent-error"), error.get("message", "")) if error else None


def run_of(view: JsonObject) -> Run:
    return Run(view["id"], view["state"], view.get("output"), failure_in(view), view)


def request_for(subtask: Subtask) -> JsonObject:
    return present(type="delegate", **{camel_case(name): value for name, value in vars(subtask).items()})


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
