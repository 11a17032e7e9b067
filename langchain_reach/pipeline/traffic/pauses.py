"""The rules of `Retry-After`, over a target's state on the board."""

from langchain_reach.pipeline.traffic.board import State

EVERYWHERE = "*"

# Some servers send a timestamp in place of seconds, which would shut a target off for good.
LONGEST = 86400.0


def extend(state: State, place: str, until: float) -> None:
    state[place] = max(state.get(place, 0), until)


def wait(state: State, place: str, now: float) -> float:
    """Seconds until this endpoint may be asked."""
    return max(float(max(state.get(place, 0), state.get(EVERYWHERE, 0))) - now, 0.0)
