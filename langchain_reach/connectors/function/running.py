"""Running a user's code so that it cannot outstay its attempt."""

import asyncio
import inspect
import time
from collections.abc import Callable, Generator
from contextlib import aclosing, closing
from functools import partial
from typing import Any

from langchain_reach.runtime import threads

_TIME_TO_CLEAN_UP = 0.5
_MOST_ITEMS = 5_000_000

_left_behind: set[asyncio.Task[Any]] = set()  # a loop holds its tasks only weakly


async def awaited(value: Any, until: float) -> Any:
    """The value of an awaitable, or the items of an async generator.

    It has a task of its own because a function may catch its cancellation, and then go on, return half an answer or
    raise an error that passes for a refusal. None of these may stand in for the timeout.
    """
    loop = asyncio.get_running_loop()
    done = loop.create_future()
    task = loop.create_task(_finish(value, until, partial(threads.complete, done)))
    try:
        await done
    except asyncio.CancelledError:
        _left_behind.add(task)
        task.add_done_callback(partial(_forget, value))
        task.cancel()
        await asyncio.wait([task], timeout=_TIME_TO_CLEAN_UP)
        raise
    if task.cancelled():
        raise RuntimeError("Something that the function waited for was cancelled")
    return task.result()


def drained(generator: Generator[Any, Any, Any], until: float) -> list[Any]:
    items: list[Any] = []
    with closing(generator):
        for item in generator:
            _keep(items, item, until)
    return items


async def _finish(value: Any, until: float, tell: Callable[[], None]) -> Any:
    try:
        if not inspect.isasyncgen(value):
            return await value
        items: list[Any] = []
        async with aclosing(value):
            async for item in value:
                _keep(items, item, until)
        return items
    finally:
        tell()


def _keep(items: list[Any], item: Any, until: float) -> None:
    """A generator may never end, and one that never waits cannot be cancelled."""
    if time.monotonic() > until:
        raise TimeoutError("The function was still yielding when its time was up")
    if len(items) == _MOST_ITEMS:
        raise ValueError(f"The function yields more than {_MOST_ITEMS:,} items")
    items.append(item)


def _forget(value: Any, task: asyncio.Task[Any]) -> None:
    _left_behind.discard(task)
    if not task.cancelled():
        task.exception()  # or asyncio prints that nobody asked for it
    elif inspect.iscoroutine(value):
        value.close()  # it may not have started, which Python would warn of
