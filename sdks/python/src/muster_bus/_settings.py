"""The `MUSTER_` variables, and the local `muster dev` that stands in for those that are not set."""

import json
import os
import re
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from ._errors import SettingError
from ._messages import JsonObject
from ._payloads import Limits

T = TypeVar("T")

NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
LABEL = re.compile(r"[^\x00-\x1f\x7f-\x9f]{1,255}")
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile("".join(rf"(?:(\d+(?:\.\d+)?){unit})?" for unit in _SECONDS))
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def seconds_in(text: str) -> float:
    if not (found := _DURATION.fullmatch(text)):
        raise ValueError("a duration such as 500ms, 30s or 1h30m")
    amounts = zip(found.groups(), _SECONDS.values(), strict=True)
    return sum(float(amount) * unit for amount, unit in amounts if amount)


def bytes_in(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text.lower())
    if not found or found[2] not in _BYTES:
        raise ValueError("a size such as 512KiB or 4MiB")
    return int(float(found[1]) * _BYTES[found[2]])


def _count_in(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ValueError("a whole number above 0")
    return int(text)


def _read(name: str, parse: Callable[[str], T], default: T) -> T:
    text = variable(name)
    try:
        return default if text is None else parse(text)
    except ValueError as expected:
        raise SettingError(f"{name} must be {expected}, not {text!r}.") from None


def read_limits() -> Limits:
    return Limits(
        _read("MUSTER_MAX_PAYLOAD_BYTES", bytes_in, Limits.max_bytes),
        _read("MUSTER_MAX_PAYLOAD_DEPTH", _count_in, Limits.max_depth),
    )


@dataclass(frozen=True, repr=False)
class WorkerSettings:
    amqp_urls: list[str]
    namespace: str
    instance: str
    build: str | None
    grace: float
    ca_file: str | None
    limits: Limits


def worker_settings(amqp_url: str | None, namespace: str | None, instance: str | None) -> WorkerSettings:
    amqp_url = amqp_url or variable("MUSTER_AMQP_URL")
    dev = {} if amqp_url else local_dev()
    urls = [url.strip() for url in amqp_url.split(",")] if amqp_url else dev.get("amqpUrls")
    if not urls:
        raise SettingError("Set MUSTER_AMQP_URL, or start `muster dev` in this folder, without --memory.")
    settings = WorkerSettings(
        amqp_urls=urls,
        namespace=namespace or variable("MUSTER_NAMESPACE") or dev.get("namespace", "default"),
        instance=instance or variable("MUSTER_INSTANCE") or f"{socket.gethostname()}-{secrets.token_hex(3)}",
        build=variable("MUSTER_BUILD"),
        grace=_read("MUSTER_SHUTDOWN_GRACE", seconds_in, 30.0),
        ca_file=variable("MUSTER_TLS_CA_FILE"),
        limits=read_limits(),
    )
    if not NAME.fullmatch(settings.namespace):
        raise SettingError("The namespace must be at most 63 lowercase letters, digits and hyphens.")
    if not all(LABEL.fullmatch(label) for label in (settings.instance, settings.build) if label):
        raise SettingError("The instance and the build must each be one line of at most 255 characters.")
    return settings


def local_dev() -> JsonObject:
    """The record of the `muster dev` in this folder or nearest above it, or else of the only one."""
    state = Path(variable("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "muster" / "dev"
    folders = [Path.cwd(), *Path.cwd().parents]
    files = [*state.glob("*.json"), *(folder / ".muster" / "dev.json" for folder in folders)]
    records = sorted(filter(None, map(_live_record, files)), key=lambda record: record["startedAtMs"])
    devs = list({record["url"]: record for record in records}.values())
    groups = ([dev for dev in devs if Path(dev["folder"]) == folder] for folder in folders)
    nearest = next(filter(None, groups), devs)
    return nearest[0] if len(nearest) == 1 else {}


def _live_record(file: Path) -> JsonObject | None:
    # `muster dev` needs Linux or macOS, and on Windows `os.kill` would end the process.
    if os.name != "posix":
        return None
    with suppress(OSError, ValueError, KeyError, TypeError):
        # Anyone can leave a file in a shared folder such as /tmp.
        if file.stat().st_uid == os.getuid():
            record: JsonObject = json.loads(file.read_bytes())
            os.kill(record["pid"], 0)
            url = urlsplit(record["url"])
            socket.create_connection((url.hostname, url.port or 80), timeout=1).close()
            return record
    return None
