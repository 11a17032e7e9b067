"""One connection to a broker, on the background loop: for publishing, or for one subscription."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.subscribeoptions import SubscribeOptions

from langchain_reach.connectors.addresses import Address
from langchain_reach.connectors.links import Link
from langchain_reach.connectors.messaging.declared import Outgoing
from langchain_reach.connectors.messaging.inbox import Inbox, readable
from langchain_reach.connectors.mqtt import reasons
from langchain_reach.connectors.mqtt.client import Client
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background, threads

_CONNECT_SECONDS = 10
_GOODBYE_SECONDS = 1
_PACKET_OVERHEAD = 10
# A broker holds back messages at QoS 1 until earlier ones are acknowledged. Nothing holds back those at QoS 0.
_MOST_HELD = 20_000
_MOST_HELD_BYTES = 100_000_000


class Connection(Link):
    """
    Args:
        options: Gives aiomqtt's keywords. It may block.
        topic: The filter to subscribe to, if any.
    """

    def __init__(self, address: Address, options: Callable[[], dict[str, Any]], topic: str | None = None) -> None:
        super().__init__()
        self._address, self._topic = address, topic
        self._inbox = Inbox(_describe, self._acknowledge)
        self._held_bytes = 0
        self._stop: Future[None] = Future()
        self._stop.set_running_or_notify_cancel()
        self._stops = iter([True])  # one thread gets its item, without a lock
        background.start(self._live(options), contextvars.Context())

    def close(self) -> None:
        if next(self._stops, False):
            self._stop.set_result(None)

    async def opened(self) -> Inbox[MQTTMessage]:
        await threads.wait(self._inbox.ready)
        if failure := self._inbox.failure:
            raise ToolFailure(failure.kind, failure.message)
        return self._inbox

    async def _live(self, options: Callable[[], dict[str, Any]]) -> None:
        self._loop = asyncio.get_running_loop()
        failure = ToolFailure(ErrorKind.UNAVAILABLE, f"The connection to the broker at {self._address} has ended.")
        client = None
        try:
            host, port, _ = self._address
            self._client = client = Client(host, port, self._arrive, **await threads.in_thread(options))
            self._stop.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._leave))
            await self._begin(client)
            await asyncio.wait([client.ended])
        except Exception as error:
            failure = reasons.not_connected(str(self._address), error)
        finally:
            self.usable = False
            self._inbox.end(failure)
            if client:
                client.drop()
            self.closed.set_result(None)

    async def _begin(self, client: Client) -> None:
        # The timer only closes: a thread that is still connecting cannot be cancelled, and has its own limit.
        timer = self._loop.call_later(_CONNECT_SECONDS, client.drop)
        try:
            await client.connect()
        finally:
            timer.cancel()
        self._window = asyncio.Semaphore(getattr(client.granted, "ReceiveMaximum", 65_535))
        if self._topic:
            # A retained message is delivered when the subscription is new, and not again with each connection.
            how = SubscribeOptions(1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
            (answer,) = await client.subscribe([(self._topic, how)] if client.is_v5 else [(self._topic, 1)])
            if not isinstance(answer, int) and answer.is_failure:
                raise reasons.refused(f"the subscription to {self._topic}", answer)
        self._inbox.open()

    def _leave(self) -> None:
        self._inbox.end(ToolFailure(ErrorKind.UNAVAILABLE, "The connection to the broker was closed."))
        if self._client.is_open:
            self._loop.call_soon(self._client.say_goodbye)  # behind the acknowledgements of the last batch
            self._loop.call_later(_GOODBYE_SECONDS, self._client.drop)
        else:
            self._client.drop()

    def _arrive(self, message: MQTTMessage) -> None:
        if message.qos == 0 and (len(self._inbox) >= _MOST_HELD or self._held_bytes > _MOST_HELD_BYTES):
            self._inbox.note_dropped()
        else:
            self._held_bytes += len(message.payload)
            self._inbox.put(message)

    def _acknowledge(self, messages: list[MQTTMessage]) -> None:
        def tell() -> None:
            self._held_bytes -= sum(len(message.payload) for message in messages)
            self._client.acknowledge(messages)

        self._loop.call_soon_threadsafe(tell)

    async def publish(self, message: Outgoing) -> Reply:
        """For the background loop, once the connection is open."""
        client = self._client
        most = getattr(client.granted, "MaximumPacketSize", 268_435_455)
        if len(message.payload) + len(message.topic.encode()) + _PACKET_OVERHEAD > most:
            raise ToolFailure(ErrorKind.REJECTED, f"The broker takes no message of over {most:,} bytes.")
        async with self._window:
            if not client.is_open or self._inbox.failure:
                raise ToolFailure(ErrorKind.UNAVAILABLE, f"The connection to the broker at {self._address} has ended.")
            try:
                answer = await client.post(message.topic, message.payload, message.extras["retain"])
            except asyncio.CancelledError:
                self.usable = False  # it may be dead without knowing it
                if client.has_unsent:
                    client.drop()
                raise
        if answer is None:
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The connection ended before the broker answered.", sent=True)
        if answer.is_failure:
            raise reasons.refused(f"the message to {message.topic}", answer)
        unheard = answer.value == reasons.NO_SUBSCRIBERS and not message.extras["retain"]
        warnings = ("The broker took the message, but no one is subscribed to this topic.",) if unheard else ()
        return Reply({"topic": message.topic}, warnings=warnings)


def _describe(message: MQTTMessage) -> dict[str, Any]:
    flags = {name: True for name, flag in (("retained", message.retain), ("redelivered", message.dup)) if flag}
    return {"topic": message.topic, **readable("payload", bytes(message.payload), structured=True), **flags}
