"""Warning before the process runs out of file descriptors, which would fail every new connection."""

import os
import sys

from langchain_reach.pipeline.events import Events
from langchain_reach.runtime import threads

_SECONDS_BETWEEN_LOOKS = 5
_NEAR = 0.8


class OpenFiles:
    """Looks only while calls are being made and someone listens."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._next_look = float("-inf")
        self._near = False

    def tick(self, now: float) -> None:
        if self._events.handlers["open_files"] and now >= self._next_look:
            self._next_look = now + _SECONDS_BETWEEN_LOOKS
            threads.start(self._look)

    def _look(self) -> None:
        if sys.platform == "win32":
            return
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        try:
            count = len(os.listdir("/dev/fd"))  # noqa: PTH208
        except OSError:
            count = limit  # not even one is left to look with
        was_near, self._near = self._near, 0 < _NEAR * limit <= count
        if self._near and not was_near:
            self._events.emit("open_files", open=count, limit=limit)
