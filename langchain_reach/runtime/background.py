"""The one background event loop, which runs the calls of sync callers and owns lasting connections."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from langchain_reach.runtime import threads
from langchain_reach.runtime.forks import inherited, reset_on_fork

T = TypeVar("T")


class _Background:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self.tasks: set[asyncio.Task[Any]] = set()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        inherited.append((self._loop, self.tasks))
        self._loop, self._lock, self.tasks = None, threading.Lock(), set()

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._loop,), name="reach-loop", daemon=True).start()
            return self._loop

    def is_current(self) -> bool:
        return self._loop is not None and asyncio._get_running_loop() is self._loop


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            continue  # raised by a user's function; its task hands it to the caller


_background = _Background()


def is_current() -> bool:
    """Whether this code runs on the background loop, and so for a sync caller."""
    return _background.is_current()


def start(coroutine: Coroutine[Any, Any, T], context: contextvars.Context | None = None) -> Future[T]:
    """Start a coroutine on the background loop. Cancelling the future cancels it.

    It runs with the caller's context variables; work that outlives a call should pass an empty `Context()`.
    """
    loop = _background.loop()
    future: Future[T] = Future()

    def begin() -> None:
        task = loop.create_task(coroutine)
        _background.tasks.add(task)
        task.add_done_callback(finish)
        future.add_done_callback(lambda _: future.cancelled() and loop.call_soon_threadsafe(task.cancel))

    def finish(task: asyncio.Task[T]) -> None:
        _background.tasks.discard(task)
        if task.cancelled():
            future.cancel()
            return
        error = task.exception()
        if future.set_running_or_notify_cancel():
            if error is None:
                future.set_result(task.result())
            else:
                future.set_exception(error)

    loop.call_soon_threadsafe(begin, context=context)
    return future


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine for a sync caller, and wait for it."""
    if _background.is_current():
        # An async function on this loop is making a sync call: the loop cannot wait for itself.
        return threads.start(lambda: asyncio.run(coroutine)).result()
    future = start(coroutine)
    try:
        return future.result()
    except BaseException:
        future.cancel()  # Ctrl-C ends the call too
        raise


async def hop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine on the background loop, from any loop. Cancellation reaches it."""
    if _background.is_current():
        return await coroutine
    future = start(coroutine)
    try:
        return await threads.wait(future)
    except asyncio.CancelledError:
        future.cancel()
        raise
