"""The keys of an MQTT target and its tools, and what a topic may be."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from langchain_reach.connectors.messaging.settings import BrokerSettings, BrokerTool
from langchain_reach.connectors.messaging.topics import TopicRules

# A broker may drop the connection over a control character or a code point that is no character.
_ILLEGAL = "\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef" + "".join(
    chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF)
)
_HAS_ILLEGAL = re.compile(f"[{_ILLEGAL}]")


def _topic_problem(topic: str, receives: bool) -> str | None:
    if _HAS_ILLEGAL.search(topic) or len(topic.encode()) > 65_535:
        return "a topic has at most 65,535 bytes and no control character"
    if not receives:
        return "a message cannot be published to a topic with + or #" if "+" in topic or "#" in topic else None
    if "#" in topic[:-1] or any(len(level) > 1 and ("+" in level or "#" in level) for level in topic.split("/")):
        return "+ and # each stand for a whole level, and # only for the last"
    return None


TOPICS = TopicRules(
    re.compile(f"[^+#/${_ILLEGAL}]+"), "a value without +, #, /, $ or a control character", _topic_problem
)


class MqttTool(BrokerTool):
    publish_keys: ClassVar[tuple[str, ...]] = (*BrokerTool.publish_keys, "retain")

    retain: bool = False

    def extras(self) -> dict[str, bool]:
        return {"retain": self.retain}


class MqttSettings(BrokerSettings):
    version: Annotated[Literal["5", "3.1.1"], BeforeValidator(lambda value: str(value).removesuffix(".0"))] = "5"
    client_id: str = Field(default="reach", min_length=1)
    session_expiry: int = Field(default=7 * 86_400, ge=1, lt=2**32)
    tools: dict[str, MqttTool] = Field(default_factory=dict)
