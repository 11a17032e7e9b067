"""A clock whose time moves only when a test or a sleeper moves it."""

import asyncio
import threading
from bisect import insort
from contextlib import suppress
from dataclasses import dataclass, field

from langchain_reach.core.clock import Clock

# Before time jumps, tasks that are ready get this many turns of the loop to reach their own sleep,
_TURNS = 50
# and other threads that use the clock get this many real seconds.
_GRACE = 0.005


@dataclass(eq=False)
class _Sleeper:
    due: float
    loop: asyncio.AbstractEventLoop
    nudged: asyncio.Event = field(default_factory=asyncio.Event)

    def nudge(self) -> None:
        with suppress(RuntimeError):  # its loop is closed
            self.loop.call_soon_threadsafe(self.nudged.set)


class ManualClock(Clock):
    """Virtual time, for any number of loops and threads.

    Args:
        start: What `now()` gives at first. `monotonic()` starts at zero.
        auto: Whether time jumps to each sleeper's due time in turn. If false, sleepers wait for `advance`.
    """

    def __init__(self, start: float = 1_700_000_000.0, *, auto: bool = True) -> None:
        self.auto = auto
        self.sleeps: list[float] = []  # the length of every sleep asked for
        self._start = start
        self._elapsed = 0.0
        self._sleepers: list[_Sleeper] = []  # soonest first
        self._threads: set[threading.Thread] = set()
        self._lock = threading.Lock()

    def now(self) -> float:
        return self._start + self._elapsed

    def monotonic(self) -> float:
        return self._elapsed

    @property
    def sleeping(self) -> int:
        """How many sleepers wait for a time still to come."""
        with self._lock:
            return sum(sleeper.due > self._elapsed for sleeper in self._sleepers)

    def advance(self, seconds: float) -> None:
        """Move time on in one step, and wake those who are due, soonest first."""
        if not seconds >= 0:
            raise ValueError("time only moves forward")
        with self._lock:
            self._elapsed += seconds
            for sleeper in self._sleepers:
                if sleeper.due > self._elapsed:
                    break
                sleeper.nudge()

    async def sleep(self, seconds: float) -> None:
        with self._lock:
            me = _Sleeper(self._elapsed + max(seconds, 0), asyncio.get_running_loop())
            insort(self._sleepers, me, key=lambda sleeper: sleeper.due)
            self.sleeps.append(seconds)
            self._threads = {threading.current_thread(), *filter(threading.Thread.is_alive, self._threads)}
        try:
            await asyncio.sleep(0)
            while self._elapsed < me.due:
                with self._lock:
                    leads = self.auto and self._first() is me
                if leads:
                    await self._jump(me)
                else:
                    await me.nudged.wait()
                    me.nudged.clear()
        finally:
            with self._lock:
                self._sleepers.remove(me)
                if following := self._first():
                    following.nudge()

    def _first(self) -> _Sleeper | None:
        return next((sleeper for sleeper in self._sleepers if sleeper.loop.is_running()), None)

    async def _jump(self, me: _Sleeper) -> None:
        for _ in range(_TURNS):
            await asyncio.sleep(0)
        if len(self._threads) > 1:
            await asyncio.sleep(_GRACE)
        with self._lock:
            if self._first() is me:
                self._elapsed = max(self._elapsed, me.due)
