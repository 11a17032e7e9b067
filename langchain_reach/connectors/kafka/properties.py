"""A target's settings as librdkafka's properties."""

import logging
from typing import Any

from langchain_reach.connectors.addresses import Scheme, address_of
from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.tls import tls_context
from langchain_reach.connectors.kafka.settings import KafkaSettings
from langchain_reach.connectors.paths import path_of
from langchain_reach.core.secrets import is_secret_name

_SCHEMES = {"kafka": Scheme(9092, False), "kafkas": Scheme(9093, True)}
_USUAL = {
    "client.id": "langchain-reach",
    "socket.nagle.disable": True,
    "socket.keepalive.enable": True,
    "reconnect.backoff.ms": 50,
    "reconnect.backoff.max.ms": 500,
    "linger.ms": 0,
    "partitioner": "murmur2_random",  # as in the Java client, so that a key has one partition for all producers
    "fetch.queue.backoff.ms": 10,
    "auto.commit.interval.ms": 100,
}
# Even with no retries, the library sends a message again when its leader has changed, and the old one may have stored
# it. That cannot be turned off, so messages are numbered for the broker to drop a copy, which needs one retry allowed.
PRODUCER = {"acks": "all", "retries": 1, "enable.idempotence": True, "delivery.report.only.error": False}
PRODUCER["enable.sparse.connections"] = False  # or it may find no broker to ask for its id, and wait once more
# What is committed is what has been stored, and an offset is stored only when its message is handed over.
CONSUMER = {"enable.auto.commit": True, "enable.auto.offset.store": False, "enable.partition.eof": True}
_ALIASES = ("request.required.acks", "message.send.max.retries", "metadata.broker.list", "transactional.id")
_FIXED = {*PRODUCER, *CONSUMER, *_ALIASES, "bootstrap.servers", "group.id", "auto.offset.reset"}
# Failures are raised to calls. Without a logger, the library would also write each to stderr.
_SILENT = logging.Logger("langchain_reach.kafka", logging.CRITICAL + 1)


def properties_of(target: Target[KafkaSettings], endpoint: str) -> dict[str, Any]:
    """For a cluster, given as one or more brokers with commas between. Raises `ConfigError`."""
    settings = target.settings
    first, *others = endpoint.split(",")
    scheme = first[: first.index("://") + 3] if "://" in first else ""
    spelled = [first, *(other if "://" in other else scheme + other.strip() for other in others)]
    brokers = [address_of(target, broker, _SCHEMES) for broker in spelled]
    secure = any(broker.secure for broker in brokers)
    found: dict[str, Any] = {**_USUAL, "bootstrap.servers": ",".join(map(str, brokers)), "logger": _SILENT}
    found["security.protocol"] = "ssl" if secure else "plaintext"
    if auth := settings.auth:
        found["security.protocol"] = f"sasl_{found['security.protocol']}"
        found |= {"sasl.mechanism": auth.mechanism, "sasl.username": auth.username, "sasl.password": auth.password}
    if secure:
        found |= _tls(target)
    for name, value in settings.options.items():
        if name in _FIXED:
            raise target.error(f"options.{name}", "is set by the connector, whose promises rest on it")
        if is_secret_name(name.replace(".", "_")):
            target.secrets.add(str(value))
    return found | settings.options


def _tls(target: Target[KafkaSettings]) -> dict[str, Any]:
    found = {"ssl.ca.location": "probe"}
    if tls := target.settings.tls:
        tls_context(target)  # names a file that is missing or wrong
        files = {"ca": tls.ca, "certificate": tls.cert, "key": tls.key or tls.cert}
        found |= {f"ssl.{key}.location": str(path_of(target, name)) for key, name in files.items() if name}
        if tls.password:
            found["ssl.key.password"] = tls.password
    return found
