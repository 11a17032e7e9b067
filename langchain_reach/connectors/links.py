"""Lasting connections, which are made on use and end with their connector or with the process."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import contextvars
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from time import monotonic
from typing import ClassVar, TypeVar, cast

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.forks import reset_on_fork

# Seconds for the last acknowledgements to leave. A peer that is down must not hold up a close or an exit.
_PATIENCE = 0.5


class Link(ABC):
    """One connection. Any thread may use it.

    Attributes:
        usable: Whether new calls may have it.
        users: How many calls have it now.
        used: When the last call let go of it, on the monotonic clock.
        closed: Done once it holds nothing more.
    """

    #: Whether it limits the time that it takes to close, and needs no closing when the process ends.
    #: `aclose` then waits for it to the end, and an exit leaves it alone.
    ends_by_itself: ClassVar[bool] = False

    def __init__(self) -> None:
        self.usable = True
        self.users = 0
        self.used = monotonic()
        self.closed: Future[None] = Future()

    @abstractmethod
    def close(self) -> None:
        """Start closing, and return at once. May be called again."""


L = TypeVar("L", bound=Link)


class _Open:
    def __init__(self) -> None:
        self.links: set[Link] = set()
        reset_on_fork(self)
        atexit.register(self._close_at_exit)

    def _close_at_exit(self) -> None:
        concurrent.futures.wait(_close(link for link in list(self.links) if not link.ends_by_itself), _PATIENCE)

    def reset_after_fork(self) -> None:
        parents, self.links = self.links, set()
        if parents:
            import ctypes

            # Their finalizers would end the parent's connections, or wait for threads that the child lacks.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(parents))


_open = _Open()


def _close(links: Iterable[Link]) -> list[Future[None]]:
    """It takes no lock, since the collector may call it in any thread."""
    closing = list(links)
    for link in closing:
        link.usable = False
        link.close()
    return [link.closed for link in closing]


def _forget(links: set[Link], link: Link, _closed: object) -> None:
    links.discard(link)


class Links:
    """A target's connections by key.

    Args:
        most: Past so many, the one that has been unused for longest is closed.
        idle: Seconds after which one that is unused is closed.
        called: What they are, for the error when all are in use.
    """

    def __init__(self, most: int = 64, idle: float | None = None, called: str = "connections of this target") -> None:
        self._most, self._idle, self._called = most, idle, called
        self._by_key: dict[Hashable, Link] = {}  # the least recently used first
        self._unclosed: set[Link] = set()  # also those that were replaced and are still closing
        self.reset_after_fork()
        reset_on_fork(self)
        weakref.finalize(self, _close, self._unclosed).atexit = False

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self._by_key.clear()
        self._unclosed.clear()
        self._sweeper: Future[None] | None = None

    @contextlib.contextmanager
    def use(self, key: Hashable, make: Callable[[], L]) -> Iterator[L]:
        """The link under a key, made anew if the last is no longer usable. That one closes when its calls end."""
        with self._lock:
            link = self._by_key.pop(key, None)
            if link is None or not link.usable:
                self._make_room()
                link = self._keep(make())
            self._by_key[key] = link
            link.users += 1
        try:
            yield cast("L", link)
        finally:
            with self._lock:
                link.users -= 1
                link.used = monotonic()
                if not link.usable and self._by_key.get(key) is link:
                    del self._by_key[key]
            if not link.usable and not link.users:
                link.close()

    def _keep(self, link: Link) -> Link:
        for links in (self._unclosed, _open.links):
            links.add(link)
            link.closed.add_done_callback(partial(_forget, links, link))
        if self._idle and not self._sweeper:
            self._sweeper = background.start(Links._sweep(weakref.proxy(self), self._idle), contextvars.Context())
        return link

    async def _sweep(self, idle: float) -> None:
        with contextlib.suppress(ReferenceError):  # `self` is weak, so that a dropped connector still closes
            while True:
                await asyncio.sleep(idle / 4)
                with self._lock:
                    for key, link in list(self._by_key.items()):
                        if not link.users and monotonic() - link.used > idle:
                            _close([self._by_key.pop(key)])

    def _make_room(self) -> None:
        if len(self._by_key) >= self._most:
            spare = next((key for key, link in self._by_key.items() if not link.users), None)
            if spare is None:
                raise ToolFailure(ErrorKind.RATE_LIMITED, f"All {self._most} {self._called} are in use.")
            _close([self._by_key.pop(spare)])

    async def aclose(self) -> None:
        sweeper, self._sweeper = self._sweeper, None
        if sweeper:
            sweeper.cancel()
        if links := list(self._unclosed):
            patience = None if all(link.ends_by_itself for link in links) else _PATIENCE
            await threads.in_thread(concurrent.futures.wait, _close(links), patience)
