"""The client that publishes to a cluster, and that tells whether the cluster is there."""

import asyncio
import contextlib
import threading
from concurrent.futures import Future
from time import monotonic
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from langchain_reach.connectors.base import Attempt
from langchain_reach.connectors.kafka.failures import ends_calls, failure_of
from langchain_reach.connectors.kafka.properties import PRODUCER
from langchain_reach.connectors.links import Link
from langchain_reach.connectors.messaging.declared import Outgoing, encoded
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads

_POLL_SECONDS = 0.1
_METADATA_SECONDS = 10
# A new client asks for its producer id only after half a second. A call that ends while it waits here is surely unsent.
_START_SECONDS = 0.5


class Publisher(Link):
    """It ends when it loses the cluster, so no message waits in it for the cluster to come back."""

    def __init__(self, properties: dict[str, Any]) -> None:
        super().__init__()
        self._known: set[str] = set()  # topics that the cluster has confirmed
        self._asking: set[Future[Any]] = set()
        self._cause = ""
        self._failure: ToolFailure | None = None
        self._stopping = False
        self._producer: Any = Producer({**properties, **PRODUCER, "error_cb": self._on_error})
        self._ready_at = monotonic() + _START_SECONDS
        threading.Thread(target=self._serve, name="reach-kafka", daemon=True).start()

    def close(self) -> None:
        self._stopping = True

    def _serve(self) -> None:
        producer = self._producer
        try:
            while not self._stopping:
                with contextlib.suppress(KafkaException):  # a fatal error, which is raised instead of reported
                    producer.poll(_POLL_SECONDS)
                    continue
                self._end(ToolFailure(ErrorKind.UNAVAILABLE, "Kafka: the client has failed."))
            self._end(ToolFailure(ErrorKind.UNAVAILABLE, "The connection to Kafka was closed."))
            producer.purge()
            producer.poll(0)
        finally:
            self._producer = None  # it is destroyed with its last reference, so never under a thread that uses it
            self.closed.set_result(None)

    def _on_error(self, error: KafkaError) -> None:
        if not ends_calls(error):
            self._cause = error.str()
        elif not self._failure:
            failure = failure_of(error)
            self._end(ToolFailure(failure.kind, f"{failure.message}. {self._cause}".strip()))
            if not self.users:
                self.close()

    def _end(self, failure: ToolFailure) -> None:
        self.usable = False
        self._failure = self._failure or failure
        self._withdraw()
        for asking in list(self._asking):
            threads.settle(asking, None)

    def _withdraw(self) -> None:
        """Take back what waits to leave. The library can do so only for all messages."""
        if (producer := self._producer) is not None:
            producer.purge(in_queue=True, in_flight=False, blocking=False)

    def _client(self) -> Any:
        producer = self._producer
        if self._failure:
            raise ToolFailure(self._failure.kind, self._failure.message)
        return producer

    async def check(self, topic: str | None = None) -> None:
        """Raise `ToolFailure` unless the cluster answers now, and has the topic."""
        answered: Future[None] = Future()
        self._asking.add(answered)
        try:
            asked = threads.start(self._client().list_topics, topic, _METADATA_SECONDS)
            asked.add_done_callback(lambda _: threads.settle(answered, None))
            await threads.wait(answered)
            self._client()
            if topic and (error := asked.result().topics[topic].error):
                raise KafkaException(error)
            asked.result()
        except KafkaException as error:
            failure = failure_of(error.args[0])
            raise ToolFailure(failure.kind, f"{failure.message} ({topic or self._cause})") from None
        finally:
            self._asking.discard(answered)

    async def publish(self, attempt: Attempt, message: Outgoing, until: float) -> Reply:
        if message.topic not in self._known:
            await self.check(message.topic)
            self._known.add(message.topic)
        if (early := self._ready_at - monotonic()) > 0:
            await asyncio.sleep(early)
        report = self._produce(message)
        attempt.sent = True
        timer = asyncio.get_running_loop().call_later(until - monotonic(), self._withdraw)
        try:
            if self._failure:  # it ended just now, and may have missed this message
                self._withdraw()
            error, stored = await threads.wait(report)
        except asyncio.CancelledError:
            self.usable = False
            self._withdraw()
            raise
        finally:
            timer.cancel()
        if error:
            self.usable = False  # the gap in its numbers could get a later message refused
            raise failure_of(error, produced=True)
        return Reply({"topic": message.topic, "partition": stored.partition(), "offset": stored.offset()})

    def _produce(self, message: Outgoing) -> Future[tuple[KafkaError | None, Message]]:
        key, headers = message.extras.get("message_key"), message.extras["headers"]
        report: Future[tuple[KafkaError | None, Message]] = Future()
        try:
            self._client().produce(
                message.topic,
                message.payload,
                None if key is None else encoded("message_key", key),
                headers=[(name, encoded(name, value)) for name, value in headers.items() if value is not None],
                on_delivery=lambda *outcome: threads.settle(report, outcome),
            )
        except BufferError:
            raise ToolFailure(ErrorKind.RATE_LIMITED, "Kafka: too many messages await the broker's answer.") from None
        except KafkaException as error:
            raise failure_of(error.args[0]) from None
        return report
