"""One statement in one transaction, in a worker thread, and how it is stopped from outside."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langchain_reach.connectors.sql.database import Database
from langchain_reach.connectors.sql.link import CANCEL_SECONDS, Link, Work
from langchain_reach.connectors.sql.rows import collect
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads

_LATE_COMMIT_SECONDS = 60


class Job:
    """A write is committed only if it has not been stopped, and is not stopped once its commit is on the way.

    Args:
        mark_sent: Told when a write can no longer be taken back.
    """

    def __init__(
        self, database: Database, work: Work, max_bytes: int, mark_sent: Callable[[], None] = lambda: None
    ) -> None:
        self._database, self._work, self._max_bytes, self._mark_sent = database, work, max_bytes, mark_sent
        self._stopped = self._committing = self._sent = False
        self._deciding = threading.Lock()  # between stopping and sending; never held while waiting
        self._holding = threading.Lock()  # keeps the connection open while it is interrupted
        self._link: Link | None = None
        self._pools = database.pools
        self._pooled: Any = None
        self._ended = threading.Event()

    def run(self) -> Reply:
        try:
            return self._execute(self._begin())
        except Exception as error:
            raise self._failure(error) from None
        finally:
            self._release()
            self._ended.set()

    def stop(self) -> None:
        """Returns at once. From then on, no commit starts."""
        with self._deciding:
            self._stopped = True
        threads.start(self._interrupt)

    def _begin(self) -> Link:
        while True:
            self._pooled = self._pools[self._work.mode].connect()
            link: Link = self._pooled.dbapi_connection
            self._link, used, link.used = link, link.used, True
            try:
                self._check()
                link.begin(self._work)
            except Exception:
                # A connection that died in the pool is no news about the database.
                if self._stopped or not used or link.is_alive():
                    raise
                self._release()
            else:
                return link

    def _execute(self, link: Link) -> Reply:
        work = self._work
        writes = work.mode == "write"
        if writes and not link.is_atomic(work):
            self._send()
        try:
            self._check()
            names, _ = result = link.run(work)
            rows, more = collect(result, work, self._max_bytes, self._check)
        except Exception:
            with suppress(Exception):  # with the connection gone, what was known before stands
                self._sent = writes and not link.undo(work)
            raise
        if not writes:
            advice = "Narrow the request, or count and sum in the query."
            return Reply(rows, warnings=(f"Only the first {len(rows):,} rows are here. {advice}",) if more else ())
        self._send(committing=True)
        link.commit()
        value = {"rows_affected": max(link.changed, 0), **({} if names is None else {"rows": rows})}
        return Reply(value, warnings=(f"Only the first {len(rows):,} returned rows are here.",) if more else ())

    def _check(self) -> None:
        if self._stopped:
            raise ToolFailure(ErrorKind.TIMEOUT, "The statement was stopped.")

    def _send(self, committing: bool = False) -> None:
        with self._deciding:
            self._check()
            self._committing = committing
            self._sent |= not committing
            self._mark_sent()

    def _failure(self, error: Exception) -> ToolFailure:
        failure = error if isinstance(error, ToolFailure) else self._database.link_type.failure(error)
        if failure is None:
            # A driver raises these for a value that it cannot pass on, such as an integer of over 64 bits.
            kind = ErrorKind.REJECTED if isinstance(error, ValueError | OverflowError) else ErrorKind.TOOL_ERROR
            failure = ToolFailure(kind, f"{type(error).__name__}: {error}", sent=True)
        return ToolFailure(failure.kind, failure.message, self._sent or (self._committing and failure.sent))

    def _release(self) -> None:
        link, reuse = self._link, False
        if link is None:
            return
        with suppress(Exception):
            reuse = not self._stopped and link.is_alive() and link.reset()
        with self._holding:
            self._link = None
        # A request to stop may yet arrive, and must not hit the next statement.
        if reuse and not self._stopped and self._pools is self._database.pools:
            self._pooled.close()
        else:
            self._pooled.invalidate()

    def _interrupt(self) -> None:
        give_up = time.monotonic() + (_LATE_COMMIT_SECONDS if self._committing else CANCEL_SECONDS)
        pause = 0.0
        # Again and again, as a request that comes just before the statement starts is lost.
        while not self._ended.wait(pause):
            with self._holding, suppress(Exception):
                if self._link and time.monotonic() > give_up:
                    self._link.sever()
                elif self._link and not self._committing:
                    self._link.interrupt()
            pause = 0.2
