"""Waiting for an agent for as long as the call may, and going on without the call after that."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from langchain_reach.connectors.base import Attempt
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime.forks import inherited, reset_on_fork
from langchain_reach.runtime.signals import is_graph_signal

_PAUSED_LATE = (
    "The agent stopped to ask a person after this call had returned, when the run could no longer pause. "
    "The step that it asked about was not taken. The tool needs a longer timeout."
)


class Waiting:
    """The tasks of one agent that have outlived their calls."""

    def __init__(self) -> None:
        self._jobs: set[asyncio.Task[Reply]] = set()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        inherited.append(self._jobs)
        self._jobs = set()

    async def run(self, attempt: Attempt, work: Callable[[], Awaitable[Reply]], longest: float) -> Reply:
        """The work's reply, or `pending` just before the attempt's time is up. The work stays on this loop."""
        job = asyncio.create_task(_for_at_most(work, max(longest, attempt.timeout)))
        job.add_done_callback(lambda _: job.cancelled() or job.exception())  # no one may be left to ask for it
        try:
            await asyncio.wait([job], timeout=attempt.timeout - min(attempt.timeout / 4, 0.5))
        except asyncio.CancelledError:
            job.cancel()
            raise
        if job.done():
            return job.result()
        if not attempt.sent:
            job.cancel()
            raise ToolFailure(ErrorKind.TIMEOUT, f"Not sent: no connection within {attempt.timeout:.3g} s.")
        attempt.call.running = later = Future[Reply]()
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        job.add_done_callback(partial(_pass_on, later, attempt.spec.writes))
        raise ToolFailure(ErrorKind.PENDING, "The agent is still working on the task.", sent=True)

    async def aclose(self) -> None:
        jobs, here = list(self._jobs), asyncio.get_running_loop()
        for job in jobs:
            with contextlib.suppress(RuntimeError):  # its loop is closed
                job.get_loop().call_soon_threadsafe(job.cancel)
        await asyncio.gather(*(job for job in jobs if job.get_loop() is here), return_exceptions=True)


async def _for_at_most(work: Callable[[], Awaitable[Reply]], seconds: float) -> Reply:
    """A pending task keeps its concurrency slot, so it must end."""
    try:
        async with asyncio.timeout(seconds):
            return await work()
    except TimeoutError:
        message = f"The task was given up after {seconds:g} s (task_timeout)."
        raise ToolFailure(ErrorKind.TIMEOUT, message, sent=True) from None


def _pass_on(later: Future[Reply], writes: bool, job: asyncio.Task[Reply]) -> None:
    error = ToolFailure(ErrorKind.UNAVAILABLE, "The wait for the task was stopped.", sent=True)
    match error if job.cancelled() else job.exception():
        case None:
            later.set_result(job.result())
            return
        case ToolFailure() as failure:
            error = failure
        case other if is_graph_signal(other):
            error = ToolFailure(ErrorKind.NEEDS_APPROVAL, _PAUSED_LATE, sent=True)
        case other:
            error = ToolFailure(ErrorKind.TOOL_ERROR, f"{type(other).__name__}: {other}", sent=True)
    later.set_exception(ToolFailure(ErrorKind.OUTCOME_UNKNOWN, error.message) if writes and error.sent else error)
