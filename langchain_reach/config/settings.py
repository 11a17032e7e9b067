"""The shape of a configuration. Each connector extends the target and tool settings with its own keys."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from langchain_reach.config.file_names import can_be_path
from langchain_reach.config.shorthand import expand_args
from langchain_reach.core.limits import Limits
from langchain_reach.core.model import Model, OneOrMany
from langchain_reach.core.policy import Policy


class ToolSettings(Policy):
    """An entry under `tools`: it declares a tool, or adjusts the imported one of that name."""

    description: str | None = None
    args: dict[str, Any] | None = None
    input_schema: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _one_schema(self) -> Self:
        if self.args is not None and self.input_schema is not None:
            raise ValueError("give args or input_schema, not both")
        self.declared_schema()
        return self

    def declared_schema(self) -> dict[str, Any] | None:
        """The JSON Schema that `args` or `input_schema` gives, if either is set."""
        return self.input_schema if self.args is None else expand_args(self.args)


class Health(Model):
    """Probes on a timer. `path` is for protocols over HTTP."""

    path: str | None = None
    every: PositiveFloat = 30
    timeout: PositiveFloat = 5


class TargetSettings(Policy):
    """The keys that every target has."""

    protocol: str
    endpoint: OneOrMany[str] = Field(default=(), repr=False)
    health: Health | None = None
    include: OneOrMany[str] = ()
    exclude: OneOrMany[str] = ()
    prefix: str = ""
    tools: Mapping[str, ToolSettings] = Field(default_factory=dict)  # a connector may narrow this to its own


def _file(path: Path) -> Path:
    if not path.name or not can_be_path(str(path)):
        raise ValueError("expected the path of a file")
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("the home folder in this path is not known") from None


_File = Annotated[Path, AfterValidator(_file)]


class Audit(Model):
    """Where the audit log is, and how long its records are kept. Text alone is the path."""

    path: _File | None = None
    days: PositiveFloat = 30


def _audit(value: Any) -> Any:
    word = value.lower() if isinstance(value, str) else value
    if word in (True, "true", "on", "yes"):
        return {}
    if word in (False, "false", "off", "no"):
        return None
    return {"path": value} if isinstance(value, str | Path) else value


class Token(Model):
    """A client of `reach serve`: its token, and the `Caller` that it acts as."""

    token: str = Field(repr=False)
    caller: str = Field(min_length=1)
    scopes: OneOrMany[str] = ()
    tenant: str | None = None
    values: dict[str, Any] = Field(default_factory=dict, repr=False)
    only: OneOrMany[str] = ("*",)
    operator: bool = False

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: str) -> str:
        if not re.fullmatch(r"[!-~]{16,}", token.strip()):
            raise ValueError("a token has at least 16 ASCII characters and no space. `openssl rand -hex 24` makes one")
        return token.strip()


class Serve(Model):
    """How `reach serve` listens, and who may use it."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8700, ge=0, le=65535)
    tokens: OneOrMany[Token] = ()
    hosts: OneOrMany[str] = ()
    origins: OneOrMany[str] = ()
    request_bytes: PositiveInt = 4_000_000
    drain: PositiveInt = 60
    list_all: bool = False

    @model_validator(mode="after")
    def _one_caller_a_token(self) -> Self:
        if len({entry.token for entry in self.tokens}) < len(self.tokens):
            raise ValueError("two entries of tokens have the same token")
        return self


class Settings(Model):
    """A whole configuration, after its environment is laid over it. Connectors check their own targets."""

    store: Any = Field(default=None, repr=False)
    audit: Annotated[Audit | None, BeforeValidator(_audit)] = Field(default_factory=Audit)
    mode: Literal["live", "mock", "record", "replay"] = "live"
    recording: _File | None = None
    defaults: Policy = Field(default_factory=Policy)
    policies: dict[str, Policy] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    serve: Serve = Field(default_factory=Serve)
    targets: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
