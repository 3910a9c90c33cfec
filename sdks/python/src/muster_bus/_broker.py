"""The connection to RabbitMQ. All that knows of pika is here, and all of it runs on the wire's loop."""

import asyncio
import itertools
import logging
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import parse_qs, unquote, urlsplit

import pika
from pika.adapters.asyncio_connection import AsyncioConnection

from ._backoff import backoff
from ._errors import SettingError

log = logging.getLogger("muster_bus")

VERDICTS = "amq.rabbitmq.reply-to"
HEARTBEAT_SECONDS = 5
LONGEST_PAUSE_SECONDS = 5
QUEUE_RETRY_SECONDS = 1


def endpoint_of(address: str, ca_file: str | None) -> Any:
    """Reads a URL as the services do. pika's own reading refuses their options, and differs on the vhost."""
    try:
        url = urlsplit(address)
        default_port = {"amqp": 5672, "amqps": 5671}[url.scheme]
        endpoint = pika.ConnectionParameters(
            host=url.hostname or None,
            port=url.port or default_port,
            virtual_host=unquote(url.path[1:]) or "/",
            heartbeat=int(parse_qs(url.query).get("heartbeat", [HEARTBEAT_SECONDS])[0]),
        )
    except (KeyError, TypeError, ValueError):
        # The cause could quote the password.
        raise SettingError(
            "A broker's address must look like amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://…. "
            "Percent-encode any / ? or # in the password."
        ) from None
    if url.username or url.password:
        endpoint.credentials = pika.PlainCredentials(unquote(url.username or ""), unquote(url.password or ""))
    if url.scheme == "amqps":
        try:
            endpoint.ssl_options = pika.SSLOptions(ssl.create_default_context(cafile=ca_file), url.hostname)
        except OSError as error:
            raise SettingError(f"MUSTER_TLS_CA_FILE can't be read: {error}") from None
    return endpoint


class Listener(Protocol):
    def connected(self) -> None: ...
    def heard(self, verdicts: bytes) -> None: ...


class Broker:
    """Keeps a connection, to each address in turn. What is published while there is none is dropped."""

    def __init__(self, endpoints: list[Any], listener: Listener) -> None:
        self._endpoints = endpoints
        self._listener = listener
        self._connection: Any = None
        self._replies: Any = None
        self._properties: Any = None
        self._is_blocked = False
        self._is_closed = False
        self._failures = 0

    @property
    def is_open(self) -> bool:
        return bool(self._replies and self._replies.is_open and not self._is_blocked)

    async def run(self) -> None:
        for endpoint in itertools.cycle(self._endpoints):
            cause = await self._connect(endpoint)
            if self._is_closed:
                return
            if self._failures == 0:
                log.warning("No connection to %s:%s. Trying again. %r", endpoint.host, endpoint.port, cause)
            await asyncio.sleep(backoff(self._failures, 0.1, LONGEST_PAUSE_SECONDS))
            self._failures += 1

    def close(self) -> bool:
        """Answers whether `run` is worth waiting for, because there is a connection to flush."""
        self._is_closed = True
        return self._disconnect()

    def publish(self, route: str, body: bytes) -> None:
        if self.is_open:
            self._replies.basic_publish("muster.replies", route, body, self._properties)

    def open_channel(self, on_open: Callable[[Any], None]) -> Any:
        is_open = self._connection and self._connection.is_open
        return self._connection.channel(on_open_callback=on_open) if is_open else None

    async def _connect(self, endpoint: Any) -> object:
        """Lasts as long as the connection, and answers why that ended."""
        ended: asyncio.Queue[object] = asyncio.Queue()
        user = endpoint.credentials.username
        self._properties = pika.BasicProperties(
            content_type="application/json", delivery_mode=2, reply_to=VERDICTS, user_id=user
        )
        self._is_blocked = False
        self._connection = AsyncioConnection(
            endpoint,
            on_open_callback=lambda _: self.open_channel(self._opened),
            on_open_error_callback=lambda _, cause: ended.put_nowait(cause),
            on_close_callback=lambda _, cause: ended.put_nowait(cause),
            custom_ioloop=asyncio.get_running_loop(),
        )
        # Under a memory or disk alarm the broker reads nothing, and pika would buffer without limit.
        self._connection.add_on_connection_blocked_callback(lambda *_: self._block(True))
        self._connection.add_on_connection_unblocked_callback(lambda *_: self._block(False))
        return await ended.get()

    def _opened(self, channel: Any) -> None:
        channel.add_on_close_callback(self._lost_replies)
        channel.basic_consume(VERDICTS, self._heard, auto_ack=True)
        self._replies = channel
        self._listener.connected()

    def _heard(self, _channel: Any, _method: Any, _properties: Any, body: bytes) -> None:
        self._failures = 0
        self._listener.heard(body)

    def _block(self, is_blocked: bool) -> None:
        self._is_blocked = is_blocked
        if not is_blocked:
            self._listener.connected()

    def _lost_replies(self, _channel: Any, cause: object) -> None:
        if self._disconnect() and self._failures == 0:
            log.warning("The broker closed the channel for replies. %r", cause)

    def _disconnect(self) -> bool:
        if not (self._connection and self._connection.is_open):
            return False
        self._connection.close()
        return True


@dataclass(eq=False, repr=False)
class Delivery:
    body: bytes
    headers: dict[str, Any]
    route: str | None
    channel: Any
    tag: int | None

    def settle(self, *, requeue: bool = False) -> None:
        """Does nothing the second time, or once the channel has closed: the broker has taken it back."""
        tag, self.tag = self.tag, None
        if tag is None or not self.channel.is_open:
            return
        if requeue:
            self.channel.basic_reject(tag, requeue=True)
        else:
            self.channel.basic_ack(tag)


class Consumer:
    """Consumes one queue on a channel of its own, and keeps trying while the queue is missing."""

    def __init__(
        self,
        broker: Broker,
        queue: str,
        window: int,
        receive: Callable[[Delivery], None],
        on_open: Callable[[], None],
        *,
        is_own: bool = False,
    ) -> None:
        self.window = window
        self.is_active = False
        self._broker = broker
        self._queue = queue
        self._receive = receive
        self._on_open = on_open
        self._is_own = is_own
        self._channel: Any = None
        self._tag: str | None = None
        self._complaint = ""
        self._is_ended = False

    def open(self) -> None:
        if self._is_ended or (self._channel and not self._channel.is_closed):
            return
        self._channel = self._broker.open_channel(self._opened)

    def resize(self, window: int) -> None:
        """A consumer keeps the prefetch that it began with, so this starts another. 0 takes nothing."""
        self.window = window
        if not (self._channel and self._channel.is_open):
            return
        if self._tag:
            self._channel.basic_cancel(self._tag, callback=lambda _: None)
            self._tag = None
        if window:
            self._channel.basic_qos(prefetch_count=window)
            self._tag = self._channel.basic_consume(self._queue, self._deliver, callback=self._consuming)

    def end(self) -> None:
        self._is_ended = True
        self.is_active = False
        self.resize(0)
        if self._is_own and self._channel and self._channel.is_open:
            self._channel.queue_delete(self._queue)

    def _opened(self, channel: Any) -> None:
        self._tag = None
        channel.add_on_close_callback(self._closed)
        # The broker cancels a consumer whose queue is deleted.
        channel.add_on_cancel_callback(lambda _: channel.close())
        if self._is_own and not self._is_ended:
            channel.queue_declare(self._queue, exclusive=True)
        self.resize(self.window)

    def _consuming(self, _frame: Any) -> None:
        self._complaint = ""
        if not self.is_active and not self._is_ended:
            self.is_active = True
            self._on_open()

    def _deliver(self, channel: Any, method: Any, properties: Any, body: bytes) -> None:
        self._receive(
            Delivery(body, properties.headers or {}, properties.reply_to, channel, method.delivery_tag)
        )

    def _closed(self, _channel: Any, cause: object) -> None:
        self.is_active = False
        if isinstance(cause, pika.exceptions.ChannelClosedByBroker) and cause.reply_text != self._complaint:
            self._complaint = cause.reply_text
            advice = (
                "An agent has a queue once it is applied." if cause.reply_code == 404 else cause.reply_text
            )
            log.warning("Not consuming %s. %s", self._queue, advice)
        asyncio.get_running_loop().call_later(QUEUE_RETRY_SECONDS, self.open)
