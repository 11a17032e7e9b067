"""Sizes past which input is refused."""

from pydantic import PositiveFloat, PositiveInt

from langchain_reach.core.model import Model


class Limits(Model):
    """The `limits` of a configuration."""

    argument_bytes: PositiveInt = 1_000_000
    argument_depth: PositiveInt = 64
    reply_bytes: PositiveInt = 50_000_000
    calls_per_turn: PositiveInt = 1_000
    plan_steps: PositiveInt = 100
    for_each_items: PositiveInt = 1_000
    delegation_depth: PositiveInt = 5
    document_bytes: PositiveInt = 100_000_000
    handle_bytes: PositiveInt = 500_000_000
    handle_seconds: PositiveFloat = 24 * 3600
    cache_bytes: PositiveInt = 50_000_000
