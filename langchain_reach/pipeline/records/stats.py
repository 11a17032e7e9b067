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
    seconds: deque[float]
    calls: int = 0
    attempts: int = 0
    retries: int = 0
    errors: Counter[str] = field(default_factory=Counter)


class Stats:
    """Counts are exact; percentiles are over each tool's `recent` calls."""

    def __init__(self, recent: int | None = _RECENT) -> None:
        self._recent = recent
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._tallies: dict[str, _Tally] = {}
        self._lock = threading.Lock()

    def add(self, result: Result) -> None:
        self.count(result.tool, result.error.kind.value if result.error else None, result.attempts, result.elapsed)

    def count(self, tool: str, error: str | None, attempts: int, seconds: float) -> None:
        with self._lock:
            tally = self._tallies.get(tool) or self._tallies.setdefault(tool, _Tally(deque(maxlen=self._recent)))
            tally.calls += 1
            tally.attempts += attempts
            tally.retries += max(attempts - 1, 0)
            tally.seconds.append(seconds)
            if error:
                tally.errors[error] += 1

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
