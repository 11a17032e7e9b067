"""The catalog's work in the background: asking again targets that were down, and closing those that were replaced."""

import asyncio
import contextvars
import weakref
from collections.abc import Callable, Iterable

from langchain_reach.pipeline.catalog.system import System
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.forks import reset_on_fork

_LONGEST_PAUSE = 30


class Upkeep:
    """`refresh` asks a system what it offers, and may block. No task here keeps a dropped `Reach` alive."""

    def __init__(self, refresh: Callable[[System], None]) -> None:
        self._refresh = refresh
        self._watched: dict[System, object] = {}  # each with the mark of the one task that retries it
        self._retiring: set[System] = set()
        self._orphans: set[System] = set()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self.stop()

    def resume(self) -> None:
        """Start again the tasks that were retrying targets before a fork, or before `stop`."""
        if self._orphans:
            orphans, self._orphans = self._orphans, set()
            for system in orphans:
                self.watch(system)

    def watch(self, system: System) -> None:
        """Refresh a system at growing intervals, until it has no problem."""
        if system not in self._watched:
            self._watched[system] = mark = object()
            background.start(self._try_again(weakref.ref(self), weakref.ref(system), mark), contextvars.Context())

    def retire(self, systems: Iterable[System]) -> None:
        """Close each system once its last call has ended."""
        for system in systems:
            self._watched.pop(system, None)
            self._orphans.discard(system)
            self._retiring.add(system)
            background.start(_close_when_idle(system, self._retiring), contextvars.Context())

    def stop(self) -> set[System]:
        """Returns the retired systems that are still open."""
        self._orphans, self._watched = {*self._orphans, *self._watched}, {}
        retiring, self._retiring = self._retiring, set()
        return retiring

    @staticmethod
    async def _try_again(reference: "weakref.ref[Upkeep]", watched: "weakref.ref[System]", mark: object) -> None:
        pause = 1.0
        while True:
            await asyncio.sleep(pause)
            upkeep, system = reference(), watched()
            if upkeep is None or system is None or upkeep._watched.get(system) is not mark:
                return
            await threads.in_thread(upkeep._refresh, system)
            if system.problem is None:
                upkeep._watched.pop(system, None)
                return
            del upkeep, system
            pause = min(pause * 2, _LONGEST_PAUSE)


async def _close_when_idle(system: System, retiring: set[System]) -> None:
    await asyncio.sleep(0.1)
    while system.in_flight:
        await asyncio.sleep(0.1)
    await system.aclose()
    retiring.discard(system)
