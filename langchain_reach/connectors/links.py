"""Lasting connections, which are made on use and end with their connector or with the process."""

import atexit
import concurrent.futures
import contextlib
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from time import monotonic
from typing import Any, TypeVar, cast

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import threads
from langchain_reach.runtime.forks import reset_on_fork

_MOST = 64
# Seconds for the last acknowledgements to leave. A peer that is down must not hold up a close or an exit.
_PATIENCE = 0.5


class Link(ABC):
    """One connection. Any thread may use it.

    Attributes:
        usable: Whether new calls may have it.
        used: When the last call let go of it, on the monotonic clock.
        closed: Done once it holds nothing more.
    """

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
        atexit.register(lambda: concurrent.futures.wait(_close(self.links), _PATIENCE))

    def reset_after_fork(self) -> None:
        parents, self.links = self.links, set()
        if parents:
            import ctypes

            # Their finalizers would end the parent's connections, or wait for threads that the child lacks.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(parents))


_open = _Open()


def _close(links: Any) -> list[Future[None]]:
    """It takes no lock, since the collector may call it in any thread."""
    closing = list(links)
    for link in closing:
        link.usable = False
        link.close()
    return [link.closed for link in closing]


class Links:
    """A target's connections by key. Past 64, the one that has been unused for longest is closed."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Link] = {}  # the least recently used first
        self.reset_after_fork()
        reset_on_fork(self)
        weakref.finalize(self, _close, self._by_key.values()).atexit = False

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self._by_key.clear()

    @contextlib.contextmanager
    def use(self, key: Hashable, make: Callable[[], L]) -> Iterator[L]:
        """The link under a key, made anew if the last is no longer usable. That one closes when its calls end."""
        with self._lock:
            link = self._by_key.pop(key, None)
            if link is None or not link.usable:
                self._make_room()
                link = made = make()
                _open.links.add(made)
                made.closed.add_done_callback(lambda _: _open.links.discard(made))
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

    def _make_room(self) -> None:
        if len(self._by_key) >= _MOST:
            spare = next((key for key, link in self._by_key.items() if not link.users), None)
            if spare is None:
                raise ToolFailure(ErrorKind.RATE_LIMITED, f"All {_MOST} connections of this target are in use.")
            _close([self._by_key.pop(spare)])

    async def aclose(self) -> None:
        if closing := _close(self._by_key.values()):
            await threads.in_thread(concurrent.futures.wait, closing, _PATIENCE)
