"""The default store: one SQLite file, which the processes of one machine share."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.stores.draft import Change, Draft, Outcome, decode, encode
from langchain_reach.stores.presence import Presence
from langchain_reach.stores.sqlite_file import DatabaseFile, code_of
from langchain_reach.stores.worker import StoreBackend, WorkerStore

T = TypeVar("T")

#: Seconds that a change waits for another process's lock.
LOCK_WAIT = 30.0

_LIVE = "(expires IS NULL OR expires > ?)"
_SWEEP = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE expires <= ? LIMIT ?)"
# Unlike a replacement, an update keeps the row's id, so the index of keys has no page to write.
_PUT = """
INSERT INTO entries VALUES (?, ?, ?)
ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = excluded.value
"""
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
_ADVICE = {
    sqlite3.SQLITE_BUSY: " Another process has held its lock for too long.",
    sqlite3.SQLITE_IOERR: " The disk may be full or failing.",
    sqlite3.SQLITE_CANTOPEN: " It must be a file that this user can write, in a folder that is not read-only.",
    sqlite3.SQLITE_READONLY: " The file and its folder must not be read-only.",
    sqlite3.SQLITE_CORRUPT: " It is corrupt, and was left as it is. Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: " It is corrupt or another kind of file, and was left as it is.",
}


class _Database(StoreBackend):
    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._file = DatabaseFile(path)
        self._presence = Presence(self.owner)
        self._swept = 0  # the last second in which all expired rows were cleared

    def apply(self, changes: Sequence[Change], since: float) -> list[Outcome]:
        try:
            return self._transact(partial(self._run, changes), since)
        except StoreError as error:
            if len(changes) == 1 or code_of(error.__cause__) not in _NO_ROOM:
                return [Outcome(error=StoreError(str(error))) for _ in changes]
        # One large value that does not fit must not take the ledger's small entries down with it.
        half = len(changes) // 2
        return self.apply(changes[:half], since) + self.apply(changes[half:], since)

    def scan(self, prefix: bytes, since: float) -> dict[str, bytes]:
        def collect(connection: sqlite3.Connection) -> dict[str, bytes]:
            query = f"SELECT key, value FROM entries WHERE key >= ? AND key < ? AND {_LIVE}"
            rows = connection.execute(query, (prefix, prefix + b"\xff", self._clock.now()))  # UTF-8 has no 0xff
            return {decode(key): value for key, value in rows}

        return self._transact(collect, since) if _exists(self._file.path) else {}

    def close(self) -> None:
        with self._file.guard:
            self._file.close()
            self._presence.leave()

    def _run(self, changes: Sequence[Change], connection: sqlite3.Connection) -> list[Outcome]:
        def read(key: bytes) -> bytes | None:
            row = connection.execute(f"SELECT value FROM entries WHERE key = ? AND {_LIVE}", (key, now)).fetchone()
            return row[0] if row else None

        now = self._clock.now()
        self._presence.announce(self._file.path)
        draft = Draft(cache(read), self._presence.alive)
        outcomes = draft.run(changes)
        if writes := draft.writes.items():
            # Clearing outpaces writing, rides on a sync that is due anyway, and never holds the lock for long.
            most = 32 + 2 * len(writes)
            if self._swept != int(now) and connection.execute(_SWEEP, (now, most)).rowcount < most:
                self._swept = int(now)
            gone = [(key,) for key, (value, _) in writes if value is None]
            kept = [(key, ttl and now + ttl, value) for key, (value, ttl) in writes if value is not None]
            connection.executemany("DELETE FROM entries WHERE key = ?", gone)
            connection.executemany(_PUT, kept)
        return outcomes

    def _transact(self, work: Callable[[sqlite3.Connection], T], since: float) -> T:
        try:
            return self._file.transact(work, max(since + LOCK_WAIT, time.monotonic() + LOCK_WAIT / 30))
        except (sqlite3.Error, OSError) as error:
            raise _explain(self._file.path, error) from error


def _explain(path: Path, error: Exception) -> StoreError:
    return StoreError(f"The store at {path} cannot be used: {error}.{_ADVICE.get(code_of(error) & 0xFF, '')}")


def _exists(path: Path) -> bool:
    try:
        path.stat()
    except FileNotFoundError:
        return False
    except OSError as error:  # a store that cannot be seen is not an empty one
        raise _explain(path, error) from error
    return True


class SQLiteStore(WorkerStore[_Database]):
    """A store in the file at `path`."""

    path: Path

    def __init__(self, path: Path, clock: Clock) -> None:
        self.path = path
        super().__init__(partial(_Database, path, clock))

    def scan(self, prefix: str) -> Future[dict[str, bytes]]:
        return self._worker.send(partial(self._worker.backend.scan, encode(prefix), time.monotonic()))

    def exists(self) -> bool:
        self._worker.flush()
        return _exists(self.path)
