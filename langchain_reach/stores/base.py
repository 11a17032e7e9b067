"""The interface of a store: keys and bytes, with atomic changes.

The rules of the ledger, limits and breakers are plain functions over a `Transaction`, written once for all stores.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol, TypeVar

from langchain_reach.runtime.threads import wait

T = TypeVar("T")


class Transaction(Protocol):
    """A consistent view of the store. Reads see its own writes."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes, ttl: float | None = None) -> None:
        """Set a value, which is gone after `ttl` seconds; with None it is kept for good."""

    def delete(self, key: str) -> None: ...

    def alive(self, owner: str) -> bool:
        """Whether the process whose store had this `owner` is still running."""


class Store(ABC):
    """Nothing is opened or made until first use. Any thread or loop may use it, and so may a forked child."""

    #: Whether workers on other machines see it too. Limits, breakers and the cache are then kept in it.
    shared: bool = False
    #: Its file, if it is one.
    path: Path | None = None

    @property
    @abstractmethod
    def owner(self) -> str:
        """Names this store object in this process. Others see it as `alive` from its first change on."""

    @abstractmethod
    def submit(self, change: Callable[[Transaction], T]) -> Future[T]:
        """Apply a change atomically, without blocking. The future completes once the change is durable.

        Changes apply in the order submitted, and cannot be cancelled. `change` may run more than once, on another
        thread, so it does nothing but read, write and return. If it raises, none of its writes apply.
        The future fails with `StoreError` if the store does.
        """

    @abstractmethod
    def scan(self, prefix: str) -> Future[dict[str, bytes]]:
        """Every key that starts with the prefix, as of a moment after the changes submitted so far."""

    @abstractmethod
    def exists(self) -> bool:
        """False if nothing was ever stored, so that a look at the store need not create it. May block."""

    @abstractmethod
    def close(self) -> None:
        """Finish what was submitted and let go of files and connections. Blocks. Later use opens it again."""

    async def update(self, change: Callable[[Transaction], T]) -> T:
        """Submit a change and wait for it."""
        return await wait(self.submit(change))
