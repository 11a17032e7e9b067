"""The rules of rate and cost limits. A window slides, so no stretch of its length ever holds more than its amount."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from langchain_reach.core.policy import Rate
from langchain_reach.pipeline.traffic.board import State

_BUCKETS = 100  # uses this close together are kept as one, under the time of the last
_ROUNDING = 1e-9


class Window(NamedTuple):
    name: str
    rate: Rate
    amount: float  # what one request takes


def with_slack(rate: Rate) -> Rate:
    """A slightly longer window. Workers send a moment after they take their share, and not all the same moment."""
    return rate.model_copy(update={"seconds": rate.seconds + min(rate.seconds * 0.03, 0.1)})


def wait(state: State, windows: Sequence[Window], now: float, requests: int = 1) -> float:
    """Seconds until the last of so many requests may go."""
    return max((_wait(state.get(w.name, ()), w.rate, w.amount * requests, now) for w in windows), default=0.0)


def take(state: State, windows: Sequence[Window], now: float) -> float:
    """Take one request's share of all windows and return 0, or take nothing and return the wait."""
    if seconds := wait(state, windows, now):
        return seconds
    for name, rate, amount in windows:
        log = [use for use in state.get(name, ()) if use[1] + rate.seconds > now]
        if log and now - log[-1][0] < rate.seconds / _BUCKETS:
            first, last, used = log[-1]
            log[-1] = [first, max(last, now), used + amount]
        else:
            log.append([now, now, amount])
        state[name] = log
    return 0.0


def _wait(log: Sequence[list[float]], rate: Rate, amount: float, now: float) -> float:
    whole_periods = max(math.ceil(amount / rate.amount - _ROUNDING) - 1, 0)
    room = rate.amount * (whole_periods + 1) - amount + _ROUNDING
    for _, last, used in reversed(log):
        room -= used
        if room < 0:
            return max(last + rate.seconds - now, 0.0) + whole_periods * rate.seconds
    return whole_periods * rate.seconds
