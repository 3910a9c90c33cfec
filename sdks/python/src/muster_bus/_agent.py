import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar, get_type_hints, overload

from ._async_task import AsyncTask
from ._messages import WorldModel
from ._payloads import reader_for
from ._settings import LABEL, NAME
from ._task import Task

Handler = Callable[[Any, Task], object] | Callable[[Any, AsyncTask], Awaitable[object]]
H = TypeVar("H", bound=Handler)

MAX_CONCURRENCY = 65_535


class Agent(Generic[H]):
    """A handler under an agent's name. `agent` makes one, and says what each option means."""

    def __init__(
        self,
        handler: H,
        *,
        name: str | None = None,
        concurrency: int = 1,
        build: str | None = None,
        world_model: WorldModel | Callable[[], WorldModel] | None = None,
        on_reload: Callable[[WorldModel], object] | None = None,
    ) -> None:
        self.handler = handler
        self.name: str = name or getattr(handler, "__name__", "").replace("_", "-")
        self.concurrency = concurrency
        self.build = build
        self.on_reload = on_reload
        self._world_model = world_model
        if not NAME.fullmatch(self.name):
            raise ValueError(f"{self.name!r} is no name of at most 63 lowercase letters, digits and hyphens.")
        if not isinstance(concurrency, int) or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise ValueError(f"{self.name}: concurrency must be a whole number from 1 to {MAX_CONCURRENCY}.")
        if build is not None and not LABEL.fullmatch(build):
            raise ValueError(f"{self.name}: build must be one line of 1 to 255 characters.")
        self._read_input = reader_for(self._input_type(), "input")

    def world_model(self) -> WorldModel | None:
        return self._world_model() if callable(self._world_model) else self._world_model

    def _input_type(self) -> object:
        signature = inspect.signature(self.handler)
        try:
            parameter, *_ = signature.bind("input", "task").arguments
        except TypeError:
            raise TypeError(f"{self.name}: a handler takes two arguments, its input and its task.") from None
        annotation = signature.parameters[parameter].annotation
        # Only this one is resolved: the others may name types that are imported for type checkers alone.
        holder = type("Holder", (), {"__annotations__": {"input": annotation}})
        names = getattr(inspect.unwrap(self.handler), "__globals__", {})
        try:
            return get_type_hints(holder, names, names, include_extras=True)["input"]
        except NameError as error:
            raise TypeError(
                f"{self.name}: the type of its input must be defined above it: {error}."
            ) from None


@overload
def agent(handler: H, /) -> Agent[H]: ...


@overload
def agent(
    *,
    name: str | None = None,
    concurrency: int = 1,
    build: str | None = None,
    world_model: WorldModel | Callable[[], WorldModel] | None = None,
    on_reload: Callable[[WorldModel], object] | None = None,
) -> Callable[[H], Agent[H]]: ...


def agent(handler: Handler | None = None, /, **options: Any) -> object:
    """Makes an agent of a function `(input, task)`, plain or async, which returns the output or raises.

    Args:
        name: By default the function's, with hyphens for underscores.
        concurrency: Tasks at once in this process.
        build: The code's version, recorded with each attempt. By default `MUSTER_BUILD`.
        world_model: What it believes. A function must be quick: it is called on the heartbeats' thread.
        on_reload: Brings it up to the world model that it is given.
    """
    return Agent(handler, **options) if handler else lambda handler: Agent(handler, **options)
