"""Where cached replies are kept: in this process, or in a store that workers share."""

import contextlib
import copy
import pickle
import threading
from collections import OrderedDict
from typing import NamedTuple, Protocol, cast

from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.packing import pack, unpack
from langchain_reach.runtime.collector import parsed
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.stores.base import Store

_OVERHEAD = 500  # what an entry takes besides its reply, so that tiny replies are bounded too
_LARGEST_SHARED = 1_000_000


class Cache(Protocol):
    async def get(self, key: str) -> Reply | None: ...

    def put(self, key: str, reply: Reply, seconds: float) -> None: ...


def own_copy(reply: Reply) -> Reply:
    """A reply that its receiver may change without changing another's."""
    with contextlib.suppress(Exception):  # many times quicker than deepcopy, for what it can take
        return cast(Reply, parsed(pickle.loads, pickle.dumps(reply)))
    try:
        return copy.deepcopy(reply)
    except (TypeError, copy.Error, RecursionError):
        return unpack(pack(reply))


def _compact(reply: Reply) -> bytes | Reply:
    """As objects, rows take many times the room of their text, which no limit in bytes could follow."""
    with contextlib.suppress(Exception):
        parsed(pickle.loads, packed := pickle.dumps(reply))  # some objects can be written and not read back
        return packed
    return reply


class _Entry(NamedTuple):
    expires: float
    size: int
    reply: bytes | Reply


class LocalCache:
    """Drops what has expired, and then what was used longest ago."""

    def __init__(self, max_bytes: int, clock: Clock) -> None:
        self._max_bytes = max_bytes
        self._clock = clock
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._bytes = self._until_sweep = 0
        self._lock = threading.Lock()

    async def get(self, key: str) -> Reply | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None or entry.expires <= self._clock.monotonic():
                return None
            self._entries.move_to_end(key)
        return (
            cast(Reply, parsed(pickle.loads, entry.reply)) if isinstance(entry.reply, bytes) else own_copy(entry.reply)
        )

    def put(self, key: str, reply: Reply, seconds: float) -> None:
        now, kept = self._clock.monotonic(), _compact(reply)
        size = len(kept if isinstance(kept, bytes) else reply.text) + _OVERHEAD
        if size > self._max_bytes:
            return  # it would push out all others, and then itself
        with self._lock:
            self._drop(key)
            self._entries[key] = _Entry(now + seconds, size, kept)
            self._bytes += size
            self._until_sweep -= 1 + size // 1024
            if self._until_sweep < 0:  # a sweep is paid for by as many puts, or kilobytes, as it has entries to look at
                for old in [old for old, entry in self._entries.items() if entry.expires <= now]:
                    self._drop(old)
                self._until_sweep = len(self._entries)
            while self._bytes > self._max_bytes:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._bytes -= entry.size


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
