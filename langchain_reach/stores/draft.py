"""Running changes against a view of a store, and collecting what they would write."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from langchain_reach.core.errors import StoreError
from langchain_reach.stores.base import Transaction

T = TypeVar("T")
Change = Callable[[Transaction], Any]

#: How entries are laid out. A store that says more was written by a newer version.
FORMAT = 1
#: Well above the largest reply, and below what SQLite and Redis refuse, which would fail a whole batch.
MAX_VALUE = 256 * 2**20
_CENTURY = 100 * 365 * 86400


class Write(NamedTuple):
    """A value with its lifetime in seconds. No value is a deletion."""

    value: bytes | None
    ttl: float | None = None


class Outcome(NamedTuple):
    """What a change returned or raised."""

    value: Any = None
    error: BaseException | None = None

    def deliver(self, future: Future[Any]) -> None:
        if self.error is None:
            future.set_result(self.value)
        else:
            future.set_exception(self.error)


def promise() -> Future[Any]:
    """A future that cannot be cancelled."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


def newer_format(found: object) -> str:
    return f"it has format {found}, from a newer version, and this one reads {FORMAT}. Upgrade langchain-reach"


def encode(key: str) -> bytes:
    return key.encode("utf-8", "surrogatepass")  # a model's JSON can hold half a surrogate pair


def decode(key: bytes) -> str:
    return key.decode("utf-8", "surrogatepass")


class Draft:
    """The `Transaction` of every store. It only reads; the store then commits `writes` as one."""

    def __init__(self, read: Callable[[bytes], bytes | None], alive: Callable[[str], bool]) -> None:
        self.writes: dict[bytes, Write] = {}
        self._own: dict[bytes, Write] = {}
        self._read, self._alive = read, alive
        self._fault: Exception | None = None

    def run(self, changes: Iterable[Change]) -> list[Outcome]:
        """Run changes in order. One that raises leaves no writes; a fault of the store ends them all."""
        outcomes = []
        for change in changes:
            self._own = {}
            try:
                outcomes.append(Outcome(change(self)))
                self.writes.update(self._own)
            except BaseException as error:
                outcomes.append(Outcome(error=error))
            if self._fault is not None:
                raise self._fault
        return outcomes

    def get(self, key: str) -> bytes | None:
        name = encode(key)
        write = self._own.get(name) or self.writes.get(name)
        return write.value if write else self._ask(self._read, name)

    def put(self, key: str, value: bytes, ttl: float | None = None) -> None:
        if not isinstance(value, bytes):
            raise TypeError(f"A store keeps bytes, not {type(value).__name__}.")
        if len(value) > MAX_VALUE:
            raise StoreError(f"A value of {len(value):,} bytes is over the store's limit of {MAX_VALUE:,}.")
        if ttl is None or ttl > _CENTURY:
            self._own[encode(key)] = Write(value)
        elif math.isnan(ttl):
            raise ValueError("A lifetime must be a number.")
        else:
            self._own[encode(key)] = Write(value, ttl) if ttl > 0 else Write(None)

    def delete(self, key: str) -> None:
        self._own[encode(key)] = Write(None)

    def alive(self, owner: str) -> bool:
        return self._ask(self._alive, owner)

    def _ask(self, question: Callable[[Any], T], about: object) -> T:
        try:
            return question(about)
        except Exception as error:
            self._fault = error  # kept, because the change may catch it and go on as if the key were absent
            raise
