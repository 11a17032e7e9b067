"""A fair semaphore that callers on any number of event loops share."""

import asyncio
import threading
from collections import OrderedDict

from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import complete, wake


class Slots:
    """First come, first served. A slot may be released from any thread."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._free = self.size
        self._waiters: OrderedDict[asyncio.Future[None], None] = OrderedDict()
        self._lock = threading.RLock()  # the collector may finalise a holder, which releases, inside a locked block

    @property
    def full(self) -> bool:
        return not self._free

    async def acquire(self, seconds: float) -> bool:
        """Take a slot. False if none came free in time."""
        with self._lock:
            if self._free:
                self._free -= 1
                return True
            loop = asyncio.get_running_loop()
            waiter = loop.create_future()
            self._waiters[waiter] = None
        timer = loop.call_later(seconds, complete, waiter)
        try:
            await waiter
        except asyncio.CancelledError:
            if self._was_given(waiter):
                self.release()
            raise
        finally:
            timer.cancel()
        return self._was_given(waiter)

    def _was_given(self, waiter: asyncio.Future[None]) -> bool:
        with self._lock:
            return self._waiters.pop(waiter, True) is True

    def release(self) -> None:
        with self._lock:
            while self._waiters:
                waiter, _ = self._waiters.popitem(last=False)
                if waiter.get_loop() is asyncio._get_running_loop():
                    complete(waiter)
                    return
                if wake(waiter):
                    return
            self._free = min(self._free + 1, self.size)
