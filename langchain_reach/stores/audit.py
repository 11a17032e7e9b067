"""The audit log: a SQLite file of its own, written in batches by a thread, off the path of the calls."""

import logging
import sqlite3
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.schemas.encoding import dumps, loads
from langchain_reach.stores.sqlite_file import DatabaseFile, Layout
from langchain_reach.stores.worker import Backend, HasWorker

T = TypeVar("T")
Record = dict[str, Any]

_COLUMNS = ("time", "trace_id", "thread", "caller", "tool", "target", "outcome")
_LAYOUT = Layout(
    application=int.from_bytes(b"RecA"),
    schema=(
        f"CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, {', '.join(_COLUMNS)}, body NOT NULL)",
        "CREATE INDEX by_trace ON records (trace_id)",
        "CREATE INDEX by_time ON records (time)",
        "CREATE INDEX by_thread ON records (thread) WHERE thread IS NOT NULL",
    ),
    synchronous="NORMAL",  # a crash of the process loses nothing that was written; one of the machine, the last moments
)
_INSERT = f"INSERT INTO records ({', '.join(_COLUMNS)}, body) VALUES ({'?, ' * len(_COLUMNS)}?)"
_SWEEP = "DELETE FROM records WHERE id IN (SELECT id FROM records WHERE time < ? LIMIT ?)"
_MEASURES = "tool, outcome, json_array_length(body, '$.attempts'), json_extract(body, '$.duration')"
_MOST_WAITING = 100_000
_MOST_IN_MEMORY = 10_000
_BATCH = 1000
_LOCK_WAIT = 10.0

logger = logging.getLogger("langchain_reach")


class _Memory:
    """Stands in for the file where the store is `memory://`."""

    def __init__(self) -> None:
        self._connection: sqlite3.Connection | None = None

    def transact(self, work: Callable[[sqlite3.Connection], T], give_up: float, *, write: bool) -> T:
        if self._connection is None:
            self._connection = sqlite3.connect(":memory:", check_same_thread=False)
            weakref.finalize(self, self._connection.close).atexit = False
            self._connection.executescript(";".join(_LAYOUT.schema))
        with self._connection:
            return work(self._connection)

    def close(self) -> None:
        pass


class _Writer(Backend):
    tend_every = 0.25

    def __init__(self, path: Path | None, days: float, clock: Clock) -> None:
        self.waiting: deque[Callable[[], Record]] = deque(maxlen=_MOST_WAITING)
        self.running = False
        self._path, self._seconds, self._clock = path, days * 86400, clock
        self._file = _Memory() if path is None else DatabaseFile(path, _LAYOUT)
        self._unwritten: list[tuple[Any, ...]] = []
        self._failing = False

    def tend(self) -> None:
        try:
            while self._unwritten or self.waiting:
                self._unwritten = self._unwritten or self._rows(min(len(self.waiting), _BATCH))
                self._transact(self._write, write=True)
                self._unwritten, self._failing = [], False
        except StoreError as error:
            if not self._failing:
                logger.warning("%s Calls go on, and their latest records are kept until it can.", error)
            self._failing = True

    def close(self) -> None:
        self.running = False
        self.tend()
        self._file.close()

    def select(self, query: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        self.tend()
        if self._path is not None and not self._path.exists():
            return []
        return self._transact(lambda connection: connection.execute(query, values).fetchall(), write=False)

    def _rows(self, count: int) -> list[tuple[Any, ...]]:
        records = (self.waiting.popleft()() for _ in range(count))
        return [(*(_storable(record[column]) for column in _COLUMNS), dumps(record)) for record in records]

    def _write(self, connection: sqlite3.Connection) -> None:
        connection.executemany(_INSERT, self._unwritten)
        connection.execute(_SWEEP, (self._clock.now() - self._seconds, 100 + 2 * len(self._unwritten)))
        if self._path is None:
            connection.execute("DELETE FROM records WHERE id <= (SELECT max(id) FROM records) - ?", (_MOST_IN_MEMORY,))

    def _transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool) -> T:
        try:
            return self._file.transact(work, time.monotonic() + _LOCK_WAIT, write=write)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The audit log at {self._path} cannot be used: {error}.") from error


def _storable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


class AuditLog(HasWorker[_Writer]):
    """With no path, the latest 10,000 records are kept in memory."""

    def __init__(self, path: Path | None, days: float, clock: Clock) -> None:
        self.path = path
        super().__init__(partial(_Writer, path, days, clock))

    def add(self, make: Callable[[], Record]) -> None:
        """Queue a record. It is put together later, on the writer's thread."""
        writer = self._worker.backend
        writer.waiting.append(make)
        if not writer.running:
            writer.running = True
            self._worker.send(lambda: None)  # starts the thread, which then writes whenever it is idle

    def find(
        self, *, limit: int | None = None, since: float | None = None, newest_first: bool = True, **equal: str | None
    ) -> Iterator[Record]:
        """The records whose `trace_id`, `thread`, `caller`, `tool`, `target` or `outcome` is as given. Blocks.

        The outcome `failed` stands for every kind of error.
        """
        return (loads(body) for (body,) in self._rows("body", limit, since, newest_first, equal))

    def measures(self, *, since: float | None = None, **equal: str | None) -> Iterator[tuple[Any, ...]]:
        """The tool, outcome, number of attempts and duration of the records that `find` would give. Blocks."""
        return self._rows(_MEASURES, None, since, False, equal)

    def _rows(
        self, columns: str, limit: int | None, since: float | None, newest_first: bool, equal: dict[str, str | None]
    ) -> Iterator[tuple[Any, ...]]:
        tests: dict[str, Any] = {} if since is None else {"time >= ?": since}
        for column, value in equal.items():
            if column not in _COLUMNS:
                raise TypeError(f"Records cannot be found by {column!r}, only by {', '.join(_COLUMNS[1:])}.")
            if (column, value) == ("outcome", "failed"):
                tests["outcome NOT IN (?, 'paused', 'pending')"] = "ok"
            elif value is not None:
                tests[f"{column} = ?"] = _storable(value)
        order, after, last = ("DESC", "id < ?", 2**62) if newest_first else ("ASC", "id > ?", 0)
        query = f"SELECT id, {columns} FROM records WHERE {' AND '.join([*tests, after])} ORDER BY id {order} LIMIT ?"
        left = 2**62 if limit is None else limit
        while left > 0:  # a page at a time, so that a long export holds up no writing and fills no memory
            size = min(left, _BATCH)
            rows = self._worker.send(
                partial(self._worker.backend.select, query, [*tests.values(), last, size])
            ).result()
            yield from (row[1:] for row in rows)
            if len(rows) < size:
                return
            left, last = left - size, rows[-1][0]
