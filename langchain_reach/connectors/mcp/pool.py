"""A target's connections: one for each endpoint, and one for each caller that has credentials of its own."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from time import monotonic

from langchain_reach.connectors.mcp.connection import Connection
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.forks import reset_on_fork


class Pool:
    """Callers' connections number at most `most`, and each is closed after `idle` seconds without use."""

    def __init__(self, most: int, idle: float) -> None:
        self._most, self._idle = most, idle
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self._shared: dict[Hashable, Connection] = {}
        self._personal: dict[Hashable, Connection] = {}  # the least recently used first
        self._open: set[Connection] = set()
        self._sweeper: Future[None] | None = None

    @contextlib.contextmanager
    def use(self, key: Hashable, personal: bool, make: Callable[[], Connection]) -> Iterator[Connection]:
        """The connection under a key, made anew if the last one has ended."""
        with self._lock:
            table = self._personal if personal else self._shared
            connection = table.pop(key, None)
            if connection is None or not connection.usable:
                if personal:
                    self._make_room()
                connection = self._track(make())
            table[key] = connection
            connection.users += 1
        try:
            yield connection
        finally:
            with self._lock:
                connection.users -= 1
                connection.used = monotonic()

    def _track(self, connection: Connection) -> Connection:
        self._open.add(connection)
        connection.closed.add_done_callback(lambda _: self._open.discard(connection))
        return connection

    def _make_room(self) -> None:
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = background.start(self._sweep(), contextvars.Context())
        if len(self._personal) >= self._most:
            spare = next((key for key, connection in self._personal.items() if not connection.users), None)
            if spare is None:
                raise ToolFailure(ErrorKind.RATE_LIMITED, f"All {self._most} sessions are in use (max_sessions).")
            self._personal.pop(spare).close()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(self._idle / 4)
            with self._lock:
                for key, connection in list(self._personal.items()):
                    if not connection.users and monotonic() - connection.used > self._idle:
                        self._personal.pop(key).close()

    def close(self) -> list[Future[None]]:
        """Start closing everything. It takes no lock, since the collector may call it in any thread."""
        if self._sweeper:
            self._sweeper.cancel()
        connections = list(self._open)
        for connection in connections:
            connection.close()
        return [connection.closed for connection in connections]

    async def aclose(self) -> None:
        for closed in self.close():
            await threads.wait(closed)
