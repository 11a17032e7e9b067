"""The keys of a gRPC target and its tools."""

from pathlib import Path

from pydantic import Field, PositiveInt

from langchain_reach.config.settings import ToolSettings
from langchain_reach.connectors.http.settings import HttpSettings


class GrpcTool(ToolSettings):
    max_messages: PositiveInt | None = None


class GrpcSettings(HttpSettings):
    """`headers` go as metadata. `max_messages` is the most that is read of a stream."""

    descriptors: Path | None = None
    max_messages: PositiveInt = 100
    tools: dict[str, GrpcTool] = Field(default_factory=dict)
