"""One member of a consumer group, in a thread that keeps its inbox filled."""

import contextlib
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from langchain_reach.connectors.kafka.failures import ends_calls, failure_of
from langchain_reach.connectors.kafka.properties import CONSUMER
from langchain_reach.connectors.links import Link
from langchain_reach.connectors.messaging.inbox import Inbox, readable
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import threads

_POLL_SECONDS = 0.05
# A member that no one asks for messages leaves, so that its partitions go to a process that does.
_IDLE_SECONDS = 60
_MOST_HELD = 1000
_MOST_HELD_BYTES = 64_000_000


class Member(Link):
    """It outlasts an outage, since it may hold offsets that are not committed yet.

    Args:
        check: Raises `ToolFailure` unless the cluster answers.
    """

    def __init__(self, properties: dict[str, Any], topic: str, batch: int, check: Callable[[], Awaitable[None]]):
        super().__init__()
        self._topic, self._check, self._most = topic, check, max(2 * batch, _MOST_HELD)
        self._taken: deque[list[Any]] = deque()  # for the thread to store, since a poll locks out other threads
        self._inbox: Inbox[Any] = Inbox(_describe, self._taken.append)
        self._unheard: set[int] = set()  # the partitions that have shown neither a message nor their end
        self._bytes_in = self._bytes_out = 0
        self._stopping = self._paused = False
        self._doubtful = True
        self._from_latest = properties["auto.offset.reset"] == "latest"
        self._consumer = Consumer({**properties, **CONSUMER, "error_cb": self._on_error})
        threading.Thread(target=self._serve, name="reach-kafka", daemon=True).start()

    def close(self) -> None:
        self._stopping = True

    async def opened(self) -> Inbox[Any]:
        if self._doubtful:
            await self._check()
            self._doubtful = False
        await threads.wait(self._inbox.ready)
        return self._inbox

    def _serve(self) -> None:
        failure = ToolFailure(ErrorKind.UNAVAILABLE, "The connection to Kafka was closed.")
        try:
            self._consumer.subscribe([self._topic], on_assign=self._on_assign, on_revoke=self._on_revoke)
            while not self._stopping and (self.users or monotonic() - self.used < _IDLE_SECONDS):
                self._store()
                self._pace()
                if (message := self._consumer.poll(_POLL_SECONDS)) is not None:
                    self._arrive(message)
        except KafkaException as error:
            failure = failure_of(error.args[0])
            failure.message += f" ({self._topic})"
        finally:
            self.usable = False
            self._inbox.end(failure)
            self._store()
            with contextlib.suppress(KafkaException):
                self._consumer.close()  # commits, and leaves the group
            self.closed.set_result(None)

    def _pace(self) -> None:
        """Polling goes on while the inbox is full, or the group would take this member for dead."""
        load = max(len(self._inbox) / self._most, (self._bytes_in - self._bytes_out) / _MOST_HELD_BYTES)
        if load >= 1 and not self._paused:
            self._consumer.pause(self._consumer.assignment())
            self._paused = True
        elif load <= 0.5 and self._paused:
            self._consumer.resume(self._consumer.assignment())
            self._paused = False

    def _arrive(self, message: Any) -> None:
        error, partition = message.error(), message.partition()
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        if partition in self._unheard:
            self._unheard.remove(partition)
            if self._from_latest:
                self._keep_place(TopicPartition(self._topic, partition, message.offset()))
        if not error:
            self._bytes_in += len(message)
            self._inbox.put(message)
        if not error or not self._unheard:
            self._inbox.open()

    def _keep_place(self, start: TopicPartition) -> None:
        """Until a group has committed an offset, its next member starts at the latest again, and skips messages."""
        with contextlib.suppress(KafkaException):
            self._consumer.store_offsets(offsets=[start])  # so that it is committed later, if not now
            self._consumer.commit(offsets=[start], asynchronous=False)

    def _on_error(self, error: KafkaError) -> None:
        self._doubtful |= ends_calls(error)

    def _on_assign(self, _consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._unheard = {each.partition for each in partitions}
        if not partitions:
            self._inbox.open()

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._inbox.clear()
        self._store()
        self._bytes_in = self._bytes_out
        if self._paused:
            consumer.resume(partitions)
            self._paused = False

    def _store(self) -> None:
        messages = [message for _ in range(len(self._taken)) for message in self._taken.popleft()]
        self._bytes_out += sum(map(len, messages))
        for last in {message.partition(): message for message in messages}.values():
            with contextlib.suppress(KafkaException):  # the partition is another member's now, which gets them again
                self._consumer.store_offsets(last)


def _describe(message: Any) -> dict[str, Any]:
    found = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
    with contextlib.suppress(ValueError, OverflowError, OSError):  # a producer may put any number there
        if (milliseconds := message.timestamp()[1]) >= 0:
            found["time"] = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")
    found |= readable("key", message.key()) | readable("payload", message.value(), structured=True)
    if headers := message.headers():
        found["headers"] = [{"name": name, **readable("value", value)} for name, value in headers]
    return found
