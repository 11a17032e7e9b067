"""The keys of an MCP target."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from langchain_reach.config.settings import ToolSettings
from langchain_reach.connectors.http.settings import AuthSettings, HttpSettings


def _word(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("put this number in quotes, so that it is passed on exactly as written")
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, str) and "\0" in value:
        raise ValueError("a process cannot be given a NUL character")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _command(value: Any) -> Any:
    return [_word(item) for item in value] if isinstance(value, list | tuple) else _word(value)


Word = Annotated[str, BeforeValidator(_word)]

_FOR_COMMAND = ("args", "env", "cwd")
_FOR_ENDPOINT = ("headers", "auth", "list_auth", "tls")


class McpSettings(HttpSettings):
    command: Annotated[str | list[str] | None, BeforeValidator(_command)] = Field(default=None, repr=False)
    args: list[Word] = Field(default_factory=list, repr=False)
    env: dict[str, Word] = Field(default_factory=dict, repr=False)
    cwd: Word | None = None
    list_auth: AuthSettings | None = Field(default=None, repr=False)
    revision: Literal["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] | None = None
    start_timeout: PositiveFloat = 30
    tool_errors: Literal["doubtful", "refusals"] = "doubtful"
    max_sessions: PositiveInt = 256
    session_idle: PositiveFloat = 900
    tools: dict[str, ToolSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.endpoint):
            raise ValueError("give either command, to start a server, or endpoint, the URL of a running one")
        given, foreign = ("command", _FOR_ENDPOINT) if self.command else ("endpoint", _FOR_COMMAND)
        if unused := [key for key in foreign if getattr(self, key)]:
            raise ValueError(f"{' and '.join(unused)} cannot be used with {given}")
        if self.command and self.health and self.health.path:
            raise ValueError("health.path cannot be used with command")
        return self
