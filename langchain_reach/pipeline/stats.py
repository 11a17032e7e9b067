"""Counts and latencies for each tool, in this process."""

import math
import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.core.result import Result
from langchain_reach.runtime.forks import reset_on_fork

_RECENT = 2048


@dataclass(slots=True)
class _Tally:
    calls: int = 0
    attempts: int = 0
    retries: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    seconds: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))


class Stats:
    """Counts are exact; percentiles are over each tool's latest 2,048 calls."""

    def __init__(self) -> None:
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._tallies: dict[str, _Tally] = {}
        self._lock = threading.Lock()

    def add(self, result: Result) -> None:
        with self._lock:
            tally = self._tallies.get(result.tool) or self._tallies.setdefault(result.tool, _Tally())
            tally.calls += 1
            tally.attempts += result.attempts
            tally.retries += max(result.attempts - 1, 0)
            tally.seconds.append(result.elapsed)
            if result.error:
                tally.errors[result.error.kind.value] += 1

    def report(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            return {name: _summary(tally) for name, tally in self._tallies.items()}


def _summary(tally: _Tally) -> dict[str, Any]:
    seconds = sorted(tally.seconds)
    failed = tally.errors.total()
    return {
        "calls": tally.calls,
        "ok": tally.calls - failed,
        "failed": failed,
        "errors": dict(tally.errors),
        "attempts": tally.attempts,
        "retries": tally.retries,
        **{f"p{rank}": seconds[math.ceil(len(seconds) * rank / 100) - 1] for rank in (50, 95, 99)},
    }
