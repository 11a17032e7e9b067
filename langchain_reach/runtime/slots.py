"""A fair semaphore that callers on any number of event loops share."""

import asyncio
import threading
from collections import OrderedDict

from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import complete, wake


class _Waiter(asyncio.Future[None]):
    given = False


class Slots:
    """First come, first served. A slot may be released from any thread."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._free = self.size
        self._waiters: OrderedDict[_Waiter, None] = OrderedDict()
        self._lock = threading.RLock()  # the collector may finalise a holder, which releases, inside a locked block

    @property
    def full(self) -> bool:
        return not self._free

    async def acquire(self, seconds: float, *, first: bool = False) -> bool:
        """Take a slot. False if none came free in time. `first` is for one who has had its wait already."""
        with self._lock:
            if self._free:
                self._free -= 1
                return True
            loop = asyncio.get_running_loop()
            waiter = _Waiter(loop=loop)
            self._waiters[waiter] = None
            self._waiters.move_to_end(waiter, last=not first)
        timer = loop.call_later(seconds, complete, waiter)
        try:
            await waiter
        except BaseException:  # cancelled, or collected after its loop has closed
            self._leave(waiter)
            if waiter.given:
                self.release()
            raise
        finally:
            timer.cancel()
        timed_out = self._leave(waiter)
        return waiter.given or (not timed_out and await self.acquire(timer.when() - loop.time(), first=True))

    def _leave(self, waiter: _Waiter) -> bool:
        """Whether it was still in line."""
        with self._lock:
            return self._waiters.pop(waiter, False) is None

    def release(self) -> None:
        with self._lock:
            while self._waiters:
                waiter, _ = self._waiters.popitem(last=False)
                loop = waiter.get_loop()
                if loop is asyncio._get_running_loop():
                    waiter.given = True
                    complete(waiter)
                    return
                # A loop that has stopped may never run again. If it does, its waiter asks anew.
                if wake(waiter) and loop.is_running():
                    waiter.given = True
                    return
            self._free = min(self._free + 1, self.size)
