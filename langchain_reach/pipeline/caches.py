"""Where cached replies are kept: in this process, or in a store that workers share."""

import contextlib
import copy
import pickle
import threading
from collections import OrderedDict
from typing import Protocol, cast

from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.packing import pack, unpack
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.stores.base import Store

_OVERHEAD = 500  # what an entry takes besides its text, so that tiny replies are bounded too
_LARGEST_SHARED = 1_000_000


class Cache(Protocol):
    async def get(self, key: str) -> Reply | None: ...

    def put(self, key: str, reply: Reply, seconds: float) -> None: ...


def own_copy(reply: Reply) -> Reply:
    """A reply that its receiver may change without changing another's."""
    with contextlib.suppress(Exception):  # many times quicker than deepcopy, for what it can take
        return cast(Reply, pickle.loads(pickle.dumps(reply)))
    try:
        return copy.deepcopy(reply)
    except (TypeError, copy.Error, RecursionError):
        return unpack(pack(reply))


class LocalCache:
    """Drops what was used longest ago."""

    def __init__(self, max_bytes: int, clock: Clock) -> None:
        self._max_bytes = max_bytes
        self._clock = clock
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._entries: OrderedDict[str, tuple[float, Reply]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    async def get(self, key: str) -> Reply | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None or entry[0] <= self._clock.monotonic():
                return None
            self._entries.move_to_end(key)
        return own_copy(entry[1])

    def put(self, key: str, reply: Reply, seconds: float) -> None:
        if len(reply.text) + _OVERHEAD > self._max_bytes:
            return  # it would push out all others, and then itself
        with self._lock:
            self._drop(key)
            self._entries[key] = (self._clock.monotonic() + seconds, reply)
            self._bytes += len(reply.text) + _OVERHEAD
            while self._bytes > self._max_bytes:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._bytes -= len(entry[1].text) + _OVERHEAD


class SharedCache:
    """While the store is down, every read is a miss. Large replies stay here: a full store refuses all writes."""

    def __init__(self, store: Store, large: Cache) -> None:
        self._store = store
        self._large = large

    async def get(self, key: str) -> Reply | None:
        with contextlib.suppress(StoreError):
            if packed := await self._store.update(lambda txn: txn.get(f"cache/{key}")):
                return unpack(packed)
            return await self._large.get(key)
        return None

    def put(self, key: str, reply: Reply, seconds: float) -> None:
        if len(reply.text) > _LARGEST_SHARED or len(packed := pack(reply)) > _LARGEST_SHARED:
            self._large.put(key, reply, seconds)
        else:
            self._store.submit(lambda txn: txn.put(f"cache/{key}", packed, seconds))
