"""Blocking work that stops when its caller gives up."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from langchain_reach.core.errors import ErrorKind, ToolFailure


def rejected(message: str) -> ToolFailure:
    return ToolFailure(ErrorKind.REJECTED, message)


class Job:
    """One call. Loops in Python call `check`, and work inside DuckDB sets `interrupt`."""

    def __init__(self) -> None:
        self.stopped = False
        self.interrupt: Callable[[], None] | None = None

    def check(self) -> None:
        if self.stopped:
            raise ToolFailure(ErrorKind.TIMEOUT, "The work was stopped.")

    def stop(self, running: Future[Any]) -> None:
        """Block until the work has ended. DuckDB forgets an interrupt that comes between two statements."""
        self.stopped = True
        while not running.done():
            if interrupt := self.interrupt:
                interrupt()
            time.sleep(0.02)
