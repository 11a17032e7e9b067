"""Asking a target's endpoints what they offer, when any one of them can say."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from langchain_reach.core.errors import ToolFailure

P = TypeVar("P")
T = TypeVar("T")


def first_answer(places: Sequence[P], ask: Callable[[P], T]) -> T:
    """Ask one or more places in turn until one answers. If none does, the preferred one's `ToolFailure` is raised."""
    failures = []
    for place in places:
        try:
            return ask(place)
        except ToolFailure as failure:
            failures.append(failure)
    raise failures[0]
