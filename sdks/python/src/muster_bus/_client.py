import time
import uuid
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from ._blobs import Blobs
from ._errors import MusterError, SettingError, TaskError
from ._http import MAX_ANSWER_BYTES, Headers, Transport
from ._messages import JsonObject, Run, present, run_of
from ._payloads import encode, to_payload
from ._settings import local_dev, read_limits, variable

LONGEST_WAIT_SECONDS = 60
RESUME_PAUSE_SECONDS = 0.1


def _path(*parts: str) -> str:
    if any(part in ("", ".", "..") for part in parts):
        raise MusterError("invalid-request", "An id or a name can't be empty, or only dots.")
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


class Client:
    """The HTTP API. Each method raises `MusterError` if its call is refused or gets no answer.

    `url`, `token` and `namespace` default to their `MUSTER_` variables, and then to the local `muster dev`.
    `timeout` is how long the server may stay silent. Through an outage, a call that is safe to repeat is
    tried again for `retry_for` seconds. Threads can share a client: from async code use `asyncio.to_thread`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        namespace: str | None = None,
        timeout: float = 30,
        retry_for: float = 30,
    ) -> None:
        url, token = url or variable("MUSTER_URL"), token or variable("MUSTER_TOKEN")
        # A local token goes to no other address than its own.
        dev = {} if url else local_dev()
        url, token = url or dev.get("url"), token or dev.get("token")
        if not url or not token:
            raise SettingError("Set MUSTER_URL and MUSTER_TOKEN, or start `muster dev` in this folder.")
        headers = {
            "Authorization": f"Bearer {token}",
            "Muster-Namespace": namespace or variable("MUSTER_NAMESPACE") or dev.get("namespace"),
        }
        self._transport = Transport(url, headers, timeout, retry_for)
        self.blobs = Blobs(self._transport, "/v1/blobs")
        self._limits = read_limits()

    def apply(self, definitions: str) -> JsonObject:
        """Applies YAML or JSON: all of it or none. Gives `{ items, warnings }`."""
        headers = {"Content-Type": "application/yaml"}
        applied: JsonObject = self._repeat("POST", "/v1/definitions", definitions.encode(), headers)
        return applied

    def start(
        self,
        *,
        workflow: str | None = None,
        agent: str | None = None,
        input: object = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        ttl: str | None = None,
        delay: str | None = None,
        start_at: str | None = None,
        priority: int | None = None,
        fairness_key: str | None = None,
        budget: Mapping[str, float] | None = None,
        thread: str | None = None,
        affinity: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Run:
        """Starts a workflow or an agent, and returns once the run is on disk. A retry starts no other."""
        request = present(
            workflow=workflow,
            agent=agent,
            input=self._payload(input, "input"),
            ttl=ttl,
            delay=delay,
            startAt=start_at,
            priority=priority,
            fairnessKey=fairness_key,
            budget=self._payload(budget, "budget"),
            thread=thread,
            affinity=affinity,
            labels=self._payload(labels, "labels"),
        )
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4()), "traceparent": traceparent}
        return run_of(self._repeat("POST", "/v1/runs", encode(request), headers))

    def run(self, id: str) -> Run:
        return run_of(self._repeat("GET", _path("runs", id)))

    def wait(self, id: str, timeout: float | None = None) -> Run:
        """Returns once the run is closed or needs a person. Or after `timeout` seconds, as it is then."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            held = max(0, min(LONGEST_WAIT_SECONDS, deadline - time.monotonic()))
            run = run_of(self._repeat("GET", f"{_path('runs', id)}?wait={round(held * 1000)}ms", held=held))
            if run.state not in ("submitted", "working") or time.monotonic() >= deadline:
                return run

    def cancel(self, id: str, reason: str | None = None) -> Run:
        return run_of(self._repeat("POST", _path("runs", id, "cancel"), encode(present(reason=reason))))

    def signal(self, id: str, name: str, body: object = None, *, idempotency_key: str | None = None) -> Run:
        """It is kept if it comes before its wait."""
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        path = _path("runs", id, "signals", name)
        return run_of(self._repeat("POST", path, encode(self._payload(body, "body")), headers))

    def reviews(self, run: str | None = None) -> Iterator[JsonObject]:
        """The open reviews."""
        return self.items("/v1/reviews", **present(run=run))

    def decide(self, review: str, verdict: str, *, output: object = None, reason: str | None = None) -> Run:
        """The verdict is `approve`, `reject` or `correct`."""
        decision = present(verdict=verdict, output=output, reason=reason)
        return run_of(self.request("POST", _path("reviews", review, "decision"), decision))

    def follow_events(self, id: str, after: int = 0) -> Iterator[JsonObject]:
        """The trace as it grows, until the run closes. It resumes after a cut, and misses nothing."""
        return self._follow(id, "events", after)

    def follow_progress(self, id: str, after: int = 0) -> Iterator[JsonObject]:
        """What agents report, until the run closes. It resumes as far as the run still keeps the reports."""
        return self._follow(id, "stream", after)

    def items(self, path: str, **query: str | int) -> Iterator[JsonObject]:
        """Every item of a list, page after page: `client.items("/v1/runs", state="failed")`."""
        while True:
            page = self.request("GET", f"{path}?{urlencode(query)}")
            yield from page["items"]
            if not page.get("next"):
                return
            query["after"] = page["next"]

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Calls any route, with JSON both ways. Only a GET is tried again."""
        if method == "GET":
            return self._repeat(method, path)
        return self._transport.json(
            method, path, None if body is None else encode(self._payload(body, "body")), {}
        )

    def _repeat(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Headers | None = None,
        held: float = 0,
    ) -> Any:
        return self._transport.retrying(lambda: self._transport.json(method, path, body, headers or {}, held))

    def _payload(self, value: object, place: str) -> Any:
        try:
            return to_payload(value, place, self._limits)
        except TaskError as error:
            raise MusterError(error.code.replace("-reply", "-request"), str(error)) from None

    def _follow(self, id: str, stream: str, after: int) -> Iterator[JsonObject]:
        # A coordinator that stops ends its streams too, so only an end after the run's is the last.
        was_closed = False
        while True:
            try:
                for item in self._read_stream(_path("runs", id, stream), after):
                    after = item["seq"]
                    yield item
                if was_closed:
                    return
            except MusterError as error:
                if not error.is_outage:
                    raise
            # This is also what waits out an outage, or gives up on it.
            was_closed = self.run(id).is_closed
            time.sleep(RESUME_PAUSE_SECONDS)

    def _read_stream(self, path: str, after: int) -> Iterator[JsonObject]:
        headers = {"Accept": "text/event-stream", "Last-Event-ID": str(after) if after else None}
        with self._transport.open("GET", path, None, headers) as response:
            while line := response.readline(MAX_ANSWER_BYTES):
                if line.startswith(b"data:") and line.endswith(b"\n"):
                    yield self._transport.parse(line.removeprefix(b"data:"), response)
