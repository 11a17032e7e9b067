"""A resource that each event loop needs its own copy of, released however that loop ends."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import threading
import weakref
from collections.abc import AsyncGenerator, Callable
from typing import Any, Generic, Protocol, TypeVar

from langchain_reach.runtime import threads
from langchain_reach.runtime.forks import inherited, reset_on_fork

# How long to wait for another loop, which may itself be blocked in a sync `close()`. It closes its copy later.
_PATIENCE = 0.2


class Resource(Protocol):
    async def aclose(self) -> None:
        """Close on the loop that made it. May be called twice."""

    def abandon(self) -> None:
        """Close without the loop, which is stopped or closed."""


R = TypeVar("R", bound=Resource)


class _Held(Generic[R]):
    def __init__(self, resource: R, home: "dict[asyncio.AbstractEventLoop, _Held[R]]") -> None:
        self.resource = resource
        self.loop = asyncio.get_running_loop()
        self.released: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._home = home
        self._thread = threading.current_thread()
        self._open = True
        # A loop has no hook for its end, but `asyncio.run` closes every async generator that was started on it.
        self._watcher = self._watch()
        with contextlib.suppress(StopIteration):
            self._watcher.asend(None).send(None)
        _everything.held.add(self)

    async def _watch(self) -> AsyncGenerator[None, None]:
        try:
            yield
        finally:
            if self._open:
                await self._close()

    async def _close(self) -> None:
        self._retire()
        try:
            await self.resource.aclose()
        finally:
            self._forget()

    def _retire(self) -> None:
        if self._home.get(self.loop) is self:
            self._home.pop(self.loop, None)

    def _forget(self) -> None:
        self._open = False
        _everything.held.discard(self)
        with contextlib.suppress(StopIteration, RuntimeError):  # the latter if the watcher itself is closing
            self._watcher.aclose().send(None)
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.released.set_result(None)

    def _begin_closing(self) -> None:
        if self._open:
            self._closing = self.loop.create_task(self._close())

    def release(self) -> None:
        """Start closing, from any thread."""
        self._retire()
        if self.loop.is_running():
            with contextlib.suppress(RuntimeError):  # closed just now
                self.loop.call_soon_threadsafe(self._begin_closing)
                return
        if self._open:
            self.resource.abandon()
            self._forget()

    def orphaned(self) -> bool:
        return self.loop.is_closed() or not (self.loop.is_running() or self._thread.is_alive())

    def disown(self) -> None:
        self._open = False
        self._retire()


class _Everything:
    """Holds every resource until it is closed, so that the collector never finds an open one to warn of."""

    def __init__(self) -> None:
        self.held: set[_Held[Any]] = set()
        reset_on_fork(self)
        atexit.register(self._at_exit)

    def reset_after_fork(self) -> None:
        parents, self.held = self.held, set()
        if parents:
            import ctypes

            for held in parents:
                held.disown()
            inherited.append(parents)
            # Not even at exit may their finalizers run: those would take sockets out of the parent's selector.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(parents))

    def sweep(self) -> None:
        for held in list(self.held):
            if held.orphaned():
                held.release()

    def _at_exit(self) -> None:
        concurrent.futures.wait(_release(dict(enumerate(list(self.held)))), _PATIENCE)


_everything = _Everything()


def _release(home: dict[Any, _Held[Any]]) -> list[concurrent.futures.Future[None]]:
    copies = list(home.values())
    for held in copies:
        held.release()
    return [held.released for held in copies]


class PerLoop(Generic[R]):
    """One resource for each loop that asks. None needs closing by hand, and a forked child makes its own."""

    def __init__(self) -> None:
        self._held: dict[asyncio.AbstractEventLoop, _Held[R]] = {}
        weakref.finalize(self, _release, self._held).atexit = False

    def get(self, make: Callable[[], R]) -> R:
        """The running loop's resource, made now if it has none."""
        held = self._held.get(asyncio.get_running_loop())
        if held is None:
            _everything.sweep()
            held = _Held(make(), self._held)
            self._held[held.loop] = held
        return held.resource

    async def aclose(self) -> None:
        """Close the resources of all loops, from any loop. A later `get` makes a new one."""
        closing = _release(self._held)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                for released in closing:
                    await threads.wait(released)
