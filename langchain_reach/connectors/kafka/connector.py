"""The connector for `protocol: kafka`."""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

from confluent_kafka import KafkaException

from langchain_reach.connectors.base import Attempt, Target
from langchain_reach.connectors.kafka.consumer import Member
from langchain_reach.connectors.kafka.failures import failure_of
from langchain_reach.connectors.kafka.producer import Publisher
from langchain_reach.connectors.kafka.properties import properties_of
from langchain_reach.connectors.kafka.settings import TOPICS, KafkaSettings
from langchain_reach.connectors.messaging.connector import BrokerConnector, last_moment
from langchain_reach.connectors.messaging.declared import Declared, Outgoing
from langchain_reach.core.result import Reply

T = TypeVar("T")


class KafkaConnector(BrokerConnector[KafkaSettings]):
    settings_type = KafkaSettings
    topic_rules = TOPICS

    def __init__(self, target: Target[KafkaSettings]) -> None:
        super().__init__(target)
        self._properties = {endpoint: properties_of(target, endpoint) for endpoint in self.endpoints}

    async def publish(self, attempt: Attempt, message: Outgoing) -> Reply:
        with self._publisher(attempt.endpoint or "") as publisher:
            return await publisher.publish(attempt, message, last_moment(attempt))

    def subscription(self, endpoint: str, topic: str, declared: Declared) -> AbstractContextManager[Member]:
        tool: Any = declared.tool
        own = {
            "group.id": declared.group,
            "auto.offset.reset": tool.start,
            "partition.assignment.strategy": "range,roundrobin",  # a revocation is then of all that the inbox holds
        }
        # Its thread must not keep a connector alive that is otherwise dropped.
        check = partial(KafkaConnector.probe, weakref.proxy(self), endpoint)
        join = partial(_made, Member, self._properties[endpoint] | own, topic, tool.max_messages, check)
        return self.links.use((endpoint, topic, declared.group), join)

    async def probe(self, endpoint: str | None) -> None:
        with self._publisher(endpoint or "") as publisher:
            await publisher.check()

    def _publisher(self, endpoint: str) -> AbstractContextManager[Publisher]:
        return self.links.use(endpoint, partial(_made, Publisher, self._properties[endpoint]))


def _made(client: Callable[..., T], *args: Any) -> T:
    try:
        return client(*args)
    except KafkaException as error:  # a property under `options` that the library does not take
        raise failure_of(error.args[0]) from None
