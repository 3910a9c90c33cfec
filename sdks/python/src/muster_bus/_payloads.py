"""Between Python's values and JSON. Pydantic is used only if the program has imported it."""

import dataclasses
import json
import math
import sys
from collections.abc import Callable, Mapping
from datetime import date
from enum import Enum
from functools import partial
from typing import Any, get_args
from uuid import UUID

from ._errors import TaskError

MAX_SAFE_INTEGER = 2**53 - 1
MAX_PLACE_LENGTH = 120
MAX_MISTAKES = 10


@dataclasses.dataclass(frozen=True)
class Limits:
    max_bytes: int = 4 * 2**20
    max_depth: int = 128


def encode(value: object) -> bytes:
    # Only a lone surrogate needs the replacement, which is also how JSON escapes it.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def to_payload(value: object, place: str, limits: Limits) -> Any:
    """A copy made of JSON's own types. What JSON would spoil in silence is refused, with its place."""
    payload = _plain(value, place, limits.max_depth)
    if (size := len(encode(payload))) > limits.max_bytes:
        raise _refusal("payload-too-large", place, f"is {size} bytes, and the limit is {limits.max_bytes}.")
    return payload


def _plain(value: object, place: str, depth_left: int) -> object:
    if isinstance(value, Enum):
        return _plain(value.value, place, depth_left)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return _number(value, place)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if _is_model(type(value)):
        return _plain(_dump(value), place, depth_left)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, Mapping | list | tuple):
        raise _refusal("invalid-reply", place, f"is a {type(value).__name__}, which JSON cannot carry.")
    if depth_left == 0:
        raise _refusal("payload-too-deep", place, "is nested too deep, or is circular.")
    if not isinstance(value, Mapping):
        return [_plain(item, f"{place}[{index}]", depth_left - 1) for index, item in enumerate(value)]
    if not all(isinstance(key, str) for key in value):
        raise _refusal("invalid-reply", place, "has a key that is no string, which JSON cannot carry.")
    return {
        key: _plain(item, f"{place}.{key}"[:MAX_PLACE_LENGTH], depth_left - 1) for key, item in value.items()
    }


def _number(value: float, place: str) -> float:
    if isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER:
        raise _refusal("unsafe-number", place, "is an integer beyond 2^53. Send it as a string.")
    if not math.isfinite(value):
        raise _refusal("invalid-reply", place, f"is {value}, which JSON cannot carry.")
    return value


def _refusal(code: str, place: str, flaw: str) -> TaskError:
    return TaskError(f"{place[:MAX_PLACE_LENGTH]} {flaw}", code=code, retryable=False)


def _is_model(kind: object) -> bool:
    pydantic = sys.modules.get("pydantic")
    return pydantic is not None and pydantic.BaseModel in getattr(kind, "__mro__", ())


def _holds_model(annotation: object) -> bool:
    return _is_model(annotation) or any(_holds_model(part) for part in get_args(annotation))


def _dump(model: Any) -> object:
    if hasattr(model, "model_dump"):
        return model.model_dump(mode="json", by_alias=True)
    return json.loads(model.json(by_alias=True))


def reader_for(annotation: object, place: str) -> Callable[[object], Any]:
    """Validates JSON as a type that is, or holds, a Pydantic model. For any other type it changes nothing."""
    if not _holds_model(annotation):
        return lambda value: value
    pydantic = sys.modules["pydantic"]
    is_version_1 = not hasattr(pydantic, "TypeAdapter")
    parse = (
        partial(pydantic.parse_raw_as, annotation)
        if is_version_1
        else pydantic.TypeAdapter(annotation).validate_json
    )

    def read(value: object) -> Any:
        try:
            return parse(encode(value))
        except pydantic.ValidationError as error:
            # Not the error's own text, which quotes the value.
            mistakes = [
                f"{_path(place, mistake['loc'])}: {mistake['msg']}"
                for mistake in error.errors()[:MAX_MISTAKES]
            ]
            raise TaskError("; ".join(mistakes), code="invalid-input", retryable=False) from None

    return read


def _path(place: str, keys: tuple[object, ...]) -> str:
    return ".".join([place, *(str(key) for key in keys if key != "__root__")])
