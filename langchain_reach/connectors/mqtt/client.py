"""aiomqtt's client, with what it hides: why a broker refused, and acknowledging a message later than on arrival."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from typing import Any

import aiomqtt
from paho.mqtt.client import MQTTMessage
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from langchain_reach.runtime.threads import in_thread

# Every failure is raised to a call, so the library's own log would only repeat it on stderr.
_SILENT = logging.Logger("langchain_reach.mqtt", logging.CRITICAL + 1)


class _TidySocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()  # paho would leave it open
            raise


class Client(aiomqtt.Client):
    """Connects once, so that nothing unacknowledged is ever sent again. It lives on the loop that made it.

    Attributes:
        granted: The limits that the broker announced.
    """

    def __init__(self, host: str, port: int, on_message: Callable[[MQTTMessage], None], **options: Any) -> None:
        if context := options["tls_context"]:
            context.sslsocket_class = _TidySocket
        super().__init__(host, port, logger=_SILENT, max_inflight_messages=0, **options)
        self._client.manual_ack_set(True)
        self._client.on_message = lambda _client, _data, message: on_message(message)
        self._acks: dict[int, asyncio.Future[ReasonCode | None]] = {}
        self.granted: Properties | None = None
        self.is_v5 = options["protocol"] is aiomqtt.ProtocolVersion.V5
        for future in (self._connected, self._disconnected):
            future.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def connect(self) -> None:
        # Not `async with`: that connects in the loop's executor, whose threads keep a finished script alive.
        await in_thread(self._client_connect)
        if isinstance(connection := self._client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.wait((self._connected, self._disconnected), return_when=asyncio.FIRST_COMPLETED)
        if not self._connected.done():
            raise aiomqtt.MqttError("the connection was closed before the login was answered")
        self._connected.result()

    @property
    def ended(self) -> asyncio.Future[None]:
        return self._disconnected

    @property
    def is_open(self) -> bool:
        return self._client.socket() is not None and not self._disconnected.done()

    @property
    def has_unsent(self) -> bool:
        return self._client.want_write()

    def post(self, topic: str, payload: bytes, retain: bool) -> asyncio.Future[ReasonCode | None]:
        """Publish at QoS 1. The future holds the broker's answer, or None if the connection ended first."""
        answer = self._acks[self._client.publish(topic, payload, 1, retain).mid] = self._loop.create_future()
        return answer

    def acknowledge(self, messages: list[MQTTMessage]) -> None:
        for message in messages:
            self._client.ack(message.mid, message.qos)

    def say_goodbye(self) -> None:
        self._client.disconnect()

    def drop(self) -> None:
        """Close the socket, with whatever is still unsent."""
        self._client._sock_close()
        if not self._disconnected.done():
            self._disconnected.set_result(None)
        while self._acks:
            self._answer(next(iter(self._acks)), None)

    def _answer(self, mid: int, reason: ReasonCode | None) -> None:
        if (answer := self._acks.pop(mid, None)) and not answer.done():
            answer.set_result(reason)

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: ReasonCode, properties: Any) -> None:
        self._answer(mid, reason_code)

    def _on_connect(self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None) -> None:
        self.granted = properties
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_disconnect(self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None) -> None:
        super()._on_disconnect(client, userdata, flags, reason_code, properties)
        # aiomqtt overlooks an end that comes before the login is answered. Later, as paho holds a lock now.
        self._loop.call_soon_threadsafe(self.drop)

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        # aiomqtt would watch the socket a turn later, when it may be closed and its number another socket's.
        self._loop.call_soon_threadsafe(self._write)

    def _write(self) -> None:
        self._client.loop_write()
        if (connection := self._client.socket()) and self._client.want_write():
            self._loop.add_writer(connection.fileno(), self._write)
