"""The rules of a circuit breaker, over its state on the board."""

from typing import Literal

from langchain_reach.core.policy import BreakerPolicy
from langchain_reach.pipeline.traffic.board import State

Position = Literal["closed", "open", "half_open"]

_BUCKETS = 12


def wait(state: State, now: float) -> float:
    """Seconds until a call may pass. Zero if the breaker is closed or its trial is due."""
    return max(float(state.get("until", 0)) - now, 0.0)


def position(state: State, now: float) -> Position:
    if "until" not in state:
        return "closed"
    return "open" if wait(state, now) else "half_open"


def admits(state: State, now: float) -> bool:
    """Whether it is closed, or its trial is due and no call has begun it."""
    return bool(max(state.get("until", 0), state.get("trial", 0)) <= now)


def begin_trial(state: State, now: float, seconds: float) -> bool | None:
    """True if this call is the one trial, False if it must stay away, None if the breaker has closed.

    The trial holds its place for `seconds`, so a worker that dies in it leaves no breaker open for good.
    """
    if "until" not in state:
        return None
    if not admits(state, now):
        return False
    state["trial"] = now + seconds
    return True


def is_calm(state: State) -> bool:
    """Whether a success would change nothing but the number of calls."""
    return not state.get("streak") and "until" not in state


def count(
    state: State, policy: BreakerPolicy, now: float, well: bool | None, trial: bool, earlier: int = 0
) -> Position | None:
    """Count a finished call, and `earlier` successes that were held back. Returns the new position, if any.

    `well` is None if the call says nothing of the system.
    """
    if "until" in state:
        # Calls that were already under way when it opened change nothing.
        return _end_trial(state, policy, now, well) if trial else None
    if well is None:
        return None
    buckets = state.setdefault("buckets", [])
    if not buckets or now - buckets[-1][0] >= policy.window / _BUCKETS:
        buckets[:] = [bucket for bucket in buckets if now - bucket[0] < policy.window]
        buckets.append([now, 0, 0])
    buckets[-1][1] += 1 + earlier
    if well:
        state["streak"] = 0
        return None
    buckets[-1][2] += 1
    state["streak"] = state.get("streak", 0) + 1
    calls, failed = (sum(bucket[column] for bucket in buckets) for column in (1, 2))
    if state["streak"] < policy.failures and (calls < policy.min_calls or failed / calls < policy.ratio):
        return None
    state.update(until=now + policy.pause, pause=policy.pause)
    return "open"


def _end_trial(state: State, policy: BreakerPolicy, now: float, well: bool | None) -> Position | None:
    state.pop("trial", None)
    if well is None:
        return None
    if well:
        state.clear()
        return "closed"
    pause = min(state["pause"] * 2, max(policy.max_pause, policy.pause))
    state.update(until=now + pause, pause=pause)
    return "open"
