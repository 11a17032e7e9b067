"""The switch that decides which requests fail, and how."""

import threading
from collections import deque
from dataclasses import dataclass
from random import Random

from langchain_reach.core.errors import ConfigError, did_you_mean

KINDS = ("503", "429", "slow", "drop_before", "drop_after")


@dataclass(frozen=True)
class _Rule:
    kinds: tuple[str, ...]
    only: str


class Faults:
    """Faults to come. `only` limits one to requests whose `METHOD /path` contains it.

    `drop_before` and `drop_after` cut the connection before or after the request is carried out.
    /healthz fails only when `only` names it, so that probes do not use up faults meant for calls.
    """

    def __init__(self) -> None:
        self.delay = 1.0  # seconds that `slow` adds
        self.retry_after = 1  # seconds that `429` asks for
        self._queue: deque[_Rule] = deque()
        self._random: tuple[_Rule, float, Random] | None = None
        self._lock = threading.Lock()

    def next(self, kind: str | int, count: int = 1, *, only: str = "") -> None:
        """Fail the next `count` requests."""
        with self._lock:
            self._queue.extend([_rule((kind,), only)] * count)

    def rate(self, rate: float, *kinds: str | int, seed: int = 0, only: str = "") -> None:
        """Fail this share of requests, in any of these ways (by default all). A seed always gives the same order."""
        if not 0 <= rate <= 1:
            raise ConfigError("A fault rate is between 0 and 1.")
        with self._lock:
            self._random = _rule(kinds or KINDS, only), rate, Random(seed)

    def clear(self) -> None:
        """Fail nothing from now on."""
        with self._lock:
            self._queue.clear()
            self._random = None

    def draw(self, request: str) -> str | None:
        """The fault for a request, given as `METHOD /path`."""
        with self._lock:
            for rule in self._queue:
                if _covers(rule, request):
                    self._queue.remove(rule)
                    return rule.kinds[0]
            if self._random is None:
                return None
            rule, rate, random = self._random
            return random.choice(rule.kinds) if _covers(rule, request) and random.random() < rate else None


def _rule(kinds: tuple[str | int, ...], only: str) -> _Rule:
    for kind in kinds:
        if str(kind) not in KINDS:
            raise ConfigError(f"No fault {kind!r}: the kinds are {', '.join(KINDS)}.{did_you_mean(kind, KINDS)}")
    return _Rule(tuple(map(str, kinds)), only)


def _covers(rule: _Rule, request: str) -> bool:
    return rule.only in request and (not request.endswith(" /healthz") or "healthz" in rule.only)
