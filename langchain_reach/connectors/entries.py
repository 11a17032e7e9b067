"""Finding the entry under `tools` that adjusts one of a system's own operations."""

from collections.abc import Mapping
from typing import TypeVar

from langchain_reach.schemas.names import legal_name

T = TypeVar("T")


def entry_for(name: str, tools: Mapping[str, T], prefix: str) -> tuple[str, T] | None:
    """Its key and what stands there. A user may spell the name as the system or the model does."""
    keys = (legal_name(name), name, legal_name(prefix + name), prefix + name) if tools else ()
    return next(((key, tools[key]) for key in keys if key in tools), None)
