"""The `faults` policy: failures to inject."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from langchain_reach.core.model import Model, OneOrMany

# `dropped` lets the request through and loses its answer. With the others, nothing reaches the system.
Kind = Literal["unavailable", "timeout", "rate_limited", "rejected", "auth_failed", "invalid_result", "dropped"]


class Faults(Model):
    """A share of requests, and the `first` so many, fail in one of `kinds`. A bare number is the share."""

    rate: float = Field(default=0, ge=0, le=1)
    first: NonNegativeInt = 0
    kinds: OneOrMany[Kind] = Field(default=("unavailable",), min_length=1)
    latency: NonNegativeFloat = 0
    seed: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_rate(cls, value: Any) -> Any:
        return {"rate": value} if isinstance(value, int | float | str) and not isinstance(value, bool) else value
