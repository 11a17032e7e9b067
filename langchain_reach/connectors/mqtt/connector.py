"""The connector for `protocol: mqtt`."""

import os
import ssl
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from aiomqtt import ProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from langchain_reach.connectors.addresses import Scheme, address_of
from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.settings import TlsSettings
from langchain_reach.connectors.http.tls import tls_context
from langchain_reach.connectors.messaging.connector import BrokerConnector
from langchain_reach.connectors.messaging.declared import Declared, Outgoing
from langchain_reach.connectors.mqtt.connection import Connection
from langchain_reach.connectors.mqtt.settings import TOPICS, MqttSettings
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background
from langchain_reach.schemas.digests import digest

_SCHEMES = {"mqtt": Scheme(1883, False), "mqtts": Scheme(8883, True)}
_KEEP_ALIVE = 30


class MqttConnector(BrokerConnector[MqttSettings]):
    settings_type = MqttSettings
    topic_rules = TOPICS

    def __init__(self, target: Target[MqttSettings]) -> None:
        super().__init__(target)
        self._addresses = {endpoint: address_of(target, endpoint, _SCHEMES) for endpoint in self.endpoints}

    def operations(self) -> list[Operation]:
        if self.target.settings.tls:
            tls_context(self.target)  # so that a wrong file is an error at the start
        return super().operations()

    async def publish(self, attempt: Attempt, message: Outgoing) -> Reply:
        endpoint = attempt.endpoint or ""
        with self.links.use(endpoint, partial(self._connect, endpoint)) as connection:
            await connection.opened()
            attempt.sent = True  # before the hop: a cancellation takes a moment to reach the other loop
            return await background.hop(connection.publish(message))

    def subscription(self, endpoint: str, topic: str, declared: Declared) -> AbstractContextManager[Connection]:
        return self.links.use((endpoint, topic, declared.group), partial(self._connect, endpoint, topic, declared))

    async def probe(self, endpoint: str | None) -> None:
        # A connection of its own: one that is open says nothing of a broker that has just hung.
        with self.links.use(object(), partial(self._connect, endpoint or "")) as connection:
            connection.usable = False
            await connection.opened()

    def _connect(self, endpoint: str, topic: str | None = None, declared: Declared | None = None) -> Connection:
        address = self._addresses[endpoint]
        session = digest(declared.group, topic) if declared else None
        batch = declared.tool.max_messages if declared else 0
        return Connection(address, partial(_options, self.target, address.secure, session, batch), topic)


def _own_context(target: Target[MqttSettings]) -> ssl.SSLContext:
    """The client changes its context, and a target without `tls` would get one that all share."""
    settings = target.settings.model_copy(update={"tls": target.settings.tls or TlsSettings()})
    return tls_context(replace(target, settings=settings))


def _options(target: Target[MqttSettings], secure: bool, session: str | None, batch: int) -> dict[str, Any]:
    """With a session, the broker keeps a subscription and its messages between connections."""
    settings = target.settings
    options: dict[str, Any] = {
        "identifier": f"{settings.client_id}-{(session or os.urandom(8).hex())[:16]}",
        "keepalive": _KEEP_ALIVE,
        "tls_context": _own_context(target) if secure else None,
    }
    if settings.auth:
        options |= {"username": settings.auth.username, "password": settings.auth.password or None}
    if settings.version == "3.1.1":
        return options | {"protocol": ProtocolVersion.V311, "clean_session": not session}
    wishes: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    if session:
        wishes.SessionExpiryInterval = settings.session_expiry
        wishes.ReceiveMaximum = max(2 * batch, 20)
    return options | {"protocol": ProtocolVersion.V5, "clean_start": not session, "properties": wishes}
