"""The rules of `Retry-After`, over a target's state on the board."""

from collections.abc import Iterable

from langchain_reach.pipeline.traffic.board import State

EVERYWHERE = "*"


def extend(state: State, place: str, until: float) -> None:
    state[place] = max(state.get(place, 0), until)


def wait(state: State, places: Iterable[str], now: float) -> float:
    """Seconds until one of these endpoints may be asked."""
    if not state:
        return 0.0
    soonest = min((state.get(place, 0) for place in places), default=0)
    return max(float(max(soonest, state.get(EVERYWHERE, 0))) - now, 0.0)
