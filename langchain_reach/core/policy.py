"""The policy keys, their defaults, and how layers of them combine."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from langchain_reach.core.faults import Faults
from langchain_reach.core.model import Model, OneOrMany

Effect = Literal["read", "write", "idempotent"]

_PERIODS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": 86400}
_RATE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:/|per\s)\s*+(\d+(?:\.\d+)?)?\s*(s|m|h|sec|min|second|minute|hour|day)s?")


def _compiles(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except JMESPathError as error:
        raise ValueError(f"not a JMESPath expression: {error}") from None
    return expression


Expression = Annotated[str, AfterValidator(_compiles)]


class Rate(Model):
    """So much in any stretch of so many seconds, written as `100/minute` or `5/10s`."""

    amount: PositiveFloat
    seconds: PositiveFloat

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        text = str(value).strip().lower()
        match = _RATE.fullmatch(text)
        if not match or text.endswith("ms"):
            raise ValueError("expected a rate such as '100/minute' or '5/10s' (second, minute, hour or day)")
        return {"amount": match[1], "seconds": float(match[2] or 1) * _PERIODS[match[3]]}


class BreakerPolicy(Model):
    """When a breaker opens, and for how long."""

    failures: PositiveInt = 5
    ratio: float = Field(default=0.3, gt=0, le=1)
    min_calls: PositiveInt = 10
    window: PositiveFloat = 60
    pause: PositiveFloat = 5
    max_pause: PositiveFloat = 60


class Link(Model):
    """Another tool, and templates for its arguments. Without `args` it gets those of the call."""

    tool: str
    args: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tool": value} if isinstance(value, str) else value


class Verify(Link):
    """A read that shows whether a write happened."""

    test: Expression


def _switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


class Policy(Model):
    """The keys that `defaults`, a target, a tool and Python keywords all take."""

    effect: Effect | None = None
    timeout: PositiveFloat = 30
    deadline: PositiveFloat = 60
    retries: NonNegativeInt = 2
    concurrency: PositiveInt = 20
    rate_limit: Rate | None = None
    cost_limit: Rate | None = None
    cost: NonNegativeFloat = 1
    defer: bool = False
    breaker: Annotated[BreakerPolicy | None, BeforeValidator(_switch)] = Field(default_factory=BreakerPolicy)
    fallback: OneOrMany[Link] = ()
    cache: NonNegativeFloat | None = None
    scopes: OneOrMany[str] = ()
    bind: dict[str, Any] = Field(default_factory=dict)
    approval: bool | Expression | Callable[[dict[str, Any]], object] = False
    visibility: Literal["always", "on_request"] = "always"
    key: OneOrMany[str] = ()
    idempotency_header: str | None = Field(default=None, pattern=r"^[\w-]+$")
    verify: Verify | None = None
    hold: NonNegativeFloat | None = None
    undo: Link | None = None
    success: Expression | None = None
    select: Expression | None = None
    output_schema: dict[str, Any] | None = None
    max_chars: int = Field(default=10_000, ge=200)
    sensitive: OneOrMany[str] = ()
    mock: Any = None
    replay: bool = False
    faults: Annotated[Faults | None, BeforeValidator(lambda value: value or None)] = None
    enabled: bool = True

    @field_validator("approval", mode="before")
    @classmethod
    def _switch_or_test(cls, value: Any) -> Any:
        # As JMESPath, "true" or "yes" would name a missing argument, and nothing would need approval.
        if isinstance(value, str):
            word = value.strip().lower()
            if word in {"true", "yes", "on", "1", "always", "required"}:
                return True
            return False if word in {"false", "no", "off", "0", "never"} else _compiles(value)
        return value

    @field_validator("cache", mode="before")
    @classmethod
    def _seconds_or_off(cls, value: Any) -> Any:
        if value is True:
            raise ValueError("expected the number of seconds to keep a result")
        return None if value is False or value == "off" else value

    @model_validator(mode="after")
    def _allows_a_request(self) -> Self:
        if self.rate_limit and self.rate_limit.amount < 1:
            raise ValueError("rate_limit must allow at least one request: write '1/2s' for '0.5/second'")
        return self


_KEYS = frozenset(Policy.model_fields)


def given(layer: Policy) -> dict[str, Any]:
    """The policy keys that a layer sets itself."""
    return {key: getattr(layer, key) for key in layer.model_fields_set & _KEYS}


def merged_keys(layers: Iterable[Policy]) -> dict[str, Any]:
    """The keys of layers, farthest first. The nearest wins, but what restricts a caller or hides data adds up."""
    keys: dict[str, Any] = {}
    for layer in layers:
        own = given(layer)
        for adding in ("scopes", "sensitive"):
            if adding in own:
                own[adding] = tuple(dict.fromkeys((*keys.get(adding, ()), *own[adding])))
        if "bind" in own:
            own["bind"] = {**keys.get("bind", {}), **own["bind"]}
        keys.update(own)
    return keys


def combine(layers: Iterable[Policy]) -> Policy:
    """The policy that layers give, with the defaults."""
    keys = merged_keys(layers)
    policy = _DEFAULT.model_copy(update=keys)
    # A deadline that the user chose cuts the default timeout short; any other yields to the timeout.
    if policy.deadline < policy.timeout and ("timeout" in keys or "deadline" not in keys):
        return policy.model_copy(update={"deadline": policy.timeout})
    return policy


_DEFAULT = Policy.model_construct(breaker=BreakerPolicy.model_construct())
