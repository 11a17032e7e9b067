"""A store that lasts as long as its process."""

import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar
from uuid import uuid4

from langchain_reach.core.clock import Clock
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.stores.base import Store, Transaction
from langchain_reach.stores.draft import Change, Draft, Outcome, decode, encode, promise

T = TypeVar("T")


class MemoryStore(Store):
    """Changes run on the caller's thread, since there is nothing to wait for. A forked child gets a copy."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: dict[bytes, tuple[bytes, float]] = {}
        self._used = False
        self._until_sweep = 0
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._owner = uuid4().hex
        # The collector may finalise a call, which submits, in the middle of a change. That one waits its turn.
        self._lock = threading.RLock()
        self._waiting: deque[tuple[Change, Future[Any]]] = deque()
        self._busy = False

    @property
    def owner(self) -> str:
        return self._owner

    def submit(self, change: Callable[[Transaction], T]) -> Future[T]:
        future = promise()
        with self._lock:
            self._waiting.append((change, future))
            while self._waiting and not self._busy:
                try:
                    self._busy = True
                    first, its_future = self._waiting.popleft()
                    outcome = self._apply(first)
                finally:
                    self._busy = False
                outcome.deliver(its_future)
        return future

    def scan(self, prefix: str) -> Future[dict[str, bytes]]:
        def collect(_: Transaction) -> dict[str, bytes]:
            start, now = encode(prefix), self._clock.now()
            entries = self._entries.items()
            return {decode(key): value for key, (value, end) in entries if end > now and key.startswith(start)}

        return self.submit(collect)

    def exists(self) -> bool:
        return self._used

    def close(self) -> None:
        """There is nothing to let go of, and the entries stay for later use."""

    def _read(self, key: bytes) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry and entry[1] > self._clock.now() else None

    def _apply(self, change: Change) -> Outcome:
        draft = Draft(self._read, lambda owner: owner == self._owner)
        [outcome] = draft.run([change])
        now = self._clock.now()
        for key, (value, ttl) in draft.writes.items():
            if value is None:
                self._entries.pop(key, None)
            else:
                self._entries[key] = value, now + (ttl or math.inf)
                self._used = True
                self._until_sweep -= 1 + len(value) // 1024
        if self._until_sweep < 0:  # a sweep is paid for by as many writes, or kilobytes, as it has entries to look at
            self._entries = {key: entry for key, entry in self._entries.items() if entry[1] > now}
            self._until_sweep = len(self._entries) + 64
        return outcome
