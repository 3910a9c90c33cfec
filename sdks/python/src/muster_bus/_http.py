"""HTTP to a coordinator. Each request has a connection of its own, so any thread can make one."""

import http.client
import itertools
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ._backoff import backoff
from ._errors import MusterError, SettingError

T = TypeVar("T")

MAX_ANSWER_BYTES = 256 * 2**20
"""Above the largest trace that a run may have, as escaped JSON."""

Headers = Mapping[str, str | None]


class Transport:
    def __init__(self, url: str, headers: Headers, timeout: float = 60, retry_for: float = 0) -> None:
        self._base = urlsplit(url)
        if self._base.scheme not in ("http", "https") or not self._base.hostname:
            raise SettingError("Muster's URL must look like http://HOST:PORT or https://HOST.")
        self._address = self._base.netloc.rpartition("@")[2]
        self._headers = headers
        self._timeout = timeout
        self._retry_for = retry_for

    def retrying(self, call: Callable[[], T]) -> T:
        """Only for a call that is safe to repeat."""
        first_failed_at: float | None = None
        tries = itertools.count()
        while True:
            try:
                return call()
            except MusterError as error:
                first_failed_at = first_failed_at or time.monotonic()
                pause = max(backoff(next(tries), 0.1, 2), error.details.get("retryAfterMs", 0) / 1000)
                if not error.is_outage or time.monotonic() + pause > first_failed_at + self._retry_for:
                    raise
            time.sleep(pause)

    def json(self, method: str, path: str, body: Any, headers: Headers, held: float = 0) -> Any:
        with self.open(method, path, body, headers, held) as response:
            return None if response.status == 204 else self.parse(response.read(MAX_ANSWER_BYTES), response)

    @contextmanager
    def open(
        self, method: str, path: str, body: Any, headers: Headers, held: float = 0
    ) -> Iterator[http.client.HTTPResponse]:
        """Gives the response if it is a success. `held` is how long the server is asked to wait."""
        is_secure = self._base.scheme == "https"
        connect = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        fields = {name: _field(name, value) for name, value in {**self._headers, **headers}.items() if value}
        with closing(connect(self._address, timeout=self._timeout + held)) as connection:
            try:
                # A server that refuses a body hangs up on the rest of it, and its answer says why.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, self._base.path.rstrip("/") + path, body, fields)
                response = connection.getresponse()
                if response.status >= 300:
                    raise self._problem(response)
                yield response
            except (OSError, http.client.HTTPException) as error:
                raise MusterError(
                    "unreachable", f"Can't reach Muster at {self._address}: {error}."
                ) from error

    def parse(self, text: bytes, response: http.client.HTTPResponse) -> Any:
        if response.length and len(text) < MAX_ANSWER_BYTES:
            raise http.client.IncompleteRead(b"", response.length)
        try:
            return json.loads(text)
        except ValueError:
            raise self._bad_answer(response.status) from None

    def _problem(self, response: http.client.HTTPResponse) -> MusterError:
        problem = self.parse(response.read(MAX_ANSWER_BYTES), response)
        if not isinstance(problem, dict) or not {"code", "detail"} <= problem.keys():
            return self._bad_answer(response.status)
        if (seconds := response.getheader("Retry-After", "")).isdecimal():
            problem.setdefault("retryAfterMs", int(seconds) * 1000)
        return MusterError(problem["code"], problem["detail"], response.status, problem)

    def _bad_answer(self, status: int) -> MusterError:
        message = f"The answer from {self._address}, with the status {status}, is not a Muster coordinator's."
        return MusterError("bad-answer", message, status)


def _field(name: str, value: str) -> bytes:
    """http.client's own complaint would quote the value, which may be the token."""
    if not value.isprintable() or value != value.strip():
        raise MusterError("invalid-request", f"{name} can't hold control characters, or spaces at its ends.")
    return value.encode()
