"""The keys that every broker's target and tools have."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from langchain_reach.config.settings import TargetSettings, ToolSettings
from langchain_reach.connectors.http.settings import TlsSettings
from langchain_reach.core.model import Model


class Login(Model):
    type: Literal["basic"] = "basic"
    username: str = Field(min_length=1, repr=False)
    password: str = Field(default="", repr=False)


class BrokerTool(ToolSettings):
    """`publish` and `receive` hold a topic, which may have references."""

    publish_keys: ClassVar[tuple[str, ...]] = ("body", "text")
    receive_keys: ClassVar[tuple[str, ...]] = ("group", "max_messages", "wait")

    publish: str | None = Field(default=None, min_length=1)
    body: Any = Field(default=None, alias="json", repr=False)
    text: str | None = Field(default=None, repr=False)

    receive: str | None = Field(default=None, min_length=1)
    group: str | None = Field(default=None, min_length=1)
    max_messages: int = Field(default=10, ge=1, le=10_000)
    wait: NonNegativeFloat = 1

    def extras(self) -> dict[str, Any]:
        """The protocol's own templates for a message, by their keys."""
        return {}

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.publish is None) == (self.receive is None):
            raise ValueError("give either publish or receive, with a topic")
        other, keys = ("receive", self.receive_keys) if self.publish else ("publish", self.publish_keys)
        for key in self.model_fields_set.intersection(keys):
            raise ValueError(f"{'json' if key == 'body' else key} is for a tool with {other}")
        if self.body is not None and self.text is not None:
            raise ValueError("give json or text, not both")
        return self


class BrokerSettings(TargetSettings):
    auth: Login | None = Field(default=None, repr=False)
    tls: TlsSettings | None = None
    tools: Mapping[str, BrokerTool] = Field(default_factory=dict)
