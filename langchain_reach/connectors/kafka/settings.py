"""The keys of a Kafka target and its tools, and what a topic may be."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from langchain_reach.connectors.messaging.settings import BrokerSettings, BrokerTool, Login
from langchain_reach.connectors.messaging.topics import TopicRules


def _topic_problem(topic: str, _receives: bool) -> str | None:
    if re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic) and topic not in (".", ".."):
        return None
    return "a topic has at most 249 letters, digits, dots, dashes and underscores"


# Dots part the levels of a name by convention, and internal topics start with an underscore.
TOPICS = TopicRules(
    re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*"), "a letter or digit, then only those, - and _", _topic_problem
)


class Sasl(Login):
    mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(lambda value: str(value).upper())
    ] = "PLAIN"


class KafkaTool(BrokerTool):
    publish_keys: ClassVar[tuple[str, ...]] = (*BrokerTool.publish_keys, "message_key", "headers")
    receive_keys: ClassVar[tuple[str, ...]] = (*BrokerTool.receive_keys, "start")

    message_key: str | None = None
    headers: dict[str, Any] = Field(default_factory=dict, repr=False)
    start: Literal["earliest", "latest"] = "earliest"

    def extras(self) -> dict[str, Any]:
        return {"message_key": self.message_key, "headers": self.headers}


class KafkaSettings(BrokerSettings):
    """`options` are librdkafka's own properties."""

    auth: Sasl | None = Field(default=None, repr=False)
    options: dict[str, bool | int | float | str] = Field(default_factory=dict, repr=False)
    tools: dict[str, KafkaTool] = Field(default_factory=dict)
