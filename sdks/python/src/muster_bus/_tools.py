"""What is recorded of a tool call."""

import hashlib
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ._attempt import failure_of
from ._errors import TaskError
from ._messages import JsonObject
from ._payloads import Limits, encode, to_payload


def recordable(limits: Limits, **values: object) -> JsonObject:
    """Copies of those that JSON can carry. Of one that would not fit in a reply, only a digest."""
    record: JsonObject = {}
    for name, value in values.items():
        try:
            payload = to_payload(
                value, name, replace(limits, max_bytes=sys.maxsize, max_depth=limits.max_depth - 1)
            )
        except TaskError:
            continue
        if (size := len(encode(payload))) > limits.max_bytes // 3:
            digest = hashlib.sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest()
            payload = {"$digest": f"sha256:{digest}", "bytes": size}
        record[name] = payload
    return record


@contextmanager
def timed(record: JsonObject) -> Iterator[None]:
    """Adds how long the block took, and what it raised."""
    began_at = time.monotonic()
    try:
        yield
    except Exception as error:
        record["error"] = failure_of(error)["error"]
        raise
    finally:
        record["durationMs"] = round((time.monotonic() - began_at) * 1000)
