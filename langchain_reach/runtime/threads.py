"""Worker threads for blocking work.

The standard executor will not do: a few hung functions fill it, and its threads keep a finished script alive.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from langchain_reach.runtime.forks import reset_on_fork

T = TypeVar("T")
_Job = tuple[Future[Any], Callable[[], Any]]

_IDLE_SECONDS = 5


class _Workers:
    """A job gets an idle thread or a new one, and never queues. Callers bound how many they start."""

    def __init__(self) -> None:
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._idle: list[SimpleQueue[_Job]] = []

    def start(self, job: _Job) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="reach-worker", daemon=True).start()
        inbox.put(job)

    def _serve(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            try:
                self._run(inbox, *inbox.get(timeout=_IDLE_SECONDS))
            except Empty:
                with contextlib.suppress(ValueError):  # not in the list: a job is on its way
                    self._idle.remove(inbox)
                    return

    def _run(self, inbox: SimpleQueue[_Job], future: Future[Any], work: Callable[[], Any]) -> None:
        try:
            finish = partial(future.set_result, work())
        except BaseException as error:
            finish = partial(future.set_exception, error)
        self._idle.append(inbox)
        finish()


_workers = _Workers()


def start(function: Callable[..., T], *args: Any) -> Future[T]:
    """Run a function in a worker thread, with the context variables of the caller. It cannot be cancelled."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    _workers.start((future, partial(contextvars.copy_context().run, function, *args)))
    return future


async def wait(future: Future[T]) -> T:
    """Wait for another thread's future. Cancelling the wait leaves the future alone."""
    if not future.done():
        waiter = asyncio.get_running_loop().create_future()
        future.add_done_callback(lambda _: wake(waiter))
        await waiter
    return future.result()


def settle(future: Future[Any], outcome: object = None) -> None:
    """Give a future its result or exception, unless it has one or was cancelled."""
    with contextlib.suppress(InvalidStateError):
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


def wake(waiter: asyncio.Future[None]) -> bool:
    """Complete a future from any thread. False if its loop is closed."""
    try:
        waiter.get_loop().call_soon_threadsafe(complete, waiter)
    except RuntimeError:
        return False
    return True


def complete(waiter: asyncio.Future[None]) -> None:
    """Complete a future from its own loop, unless it is done."""
    if not waiter.done():
        waiter.set_result(None)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run a blocking function without blocking the loop."""
    return await wait(start(function, *args))
