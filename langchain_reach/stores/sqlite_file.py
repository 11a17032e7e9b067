"""The SQLite file: making it, checking that it is ours, taking its lock, and never carrying it open across a fork."""

import os
import random
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from langchain_reach.stores.draft import FORMAT, newer_format

T = TypeVar("T")


class Layout(NamedTuple):
    """What a file holds. `application` is the number by which it is known to be ours."""

    application: int
    schema: tuple[str, ...]
    synchronous: str


_ENTRIES = Layout(
    application=int.from_bytes(b"Rech"),
    schema=(
        "CREATE TABLE entries (key BLOB PRIMARY KEY NOT NULL, expires REAL, value BLOB NOT NULL)",
        "CREATE INDEX by_expiry ON entries (expires) WHERE expires IS NOT NULL",
    ),
    synchronous="FULL",
)
# `fullfsync` is for macOS, whose plain sync stops at the drive's cache.
_SETTINGS = ("journal_mode = WAL", "fullfsync = ON", f"journal_size_limit = {8 * 2**20}")
_FILE_TIME_STEP = 2.0  # seconds, on the coarsest file systems
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def code_of(error: BaseException | None) -> int:
    """SQLite's extended code, whose low byte is the primary one. 0 for an error that is not SQLite's."""
    return getattr(error, "sqlite_errorcode", 0)


class _Opened:
    """The files that a connection has open: the database and its log."""

    def __init__(self, path: Path) -> None:
        log = Path(f"{path.resolve()}-wal")
        self._path, self._log, self._folder = path, log, log.parent
        self._path_was, self._log_was = path.stat(), log.stat()
        self._folder_changed: float | None = None

    def are_in_place(self) -> bool:
        """The log is looked at only when its folder has changed: on Linux, a look makes its next write slower."""
        try:
            now, changed = time.time(), self._folder.stat().st_mtime
            if changed != self._folder_changed and not os.path.samestat(self._log.stat(), self._log_was):
                return False
            # File times are coarse, so a recent one may stay the same at the next change.
            self._folder_changed = changed if now - changed > _FILE_TIME_STEP else None
            return os.path.samestat(self._path.stat(), self._path_was)
        except OSError:
            return False


class DatabaseFile:
    """One connection, opened on need. `guard` is held while it is in use."""

    def __init__(self, path: Path, layout: Layout = _ENTRIES) -> None:
        self.path = path
        self._layout = layout
        self.guard = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._opened: _Opened | None = None
        with _forks.lock:
            _forks.files.add(self)

    def transact(self, work: Callable[[sqlite3.Connection], T], give_up: float, *, write: bool = True) -> T:
        """Run work in one transaction, or raise `sqlite3.Error` or `OSError`.

        Another process's lock is waited for until the monotonic time `give_up`. The wait is here, not in SQLite, whose
        pauses grow until busy processes starve a waiting one, and which would hold up a fork meanwhile.
        """
        while True:
            with self.guard:
                try:
                    if self._is_replaced():
                        self.close()
                    with self._connection or self._open() as connection:  # commits, or rolls back
                        self._begin(connection, write)
                        result = work(connection)
                    if self._is_replaced():
                        raise OSError("it was deleted or replaced during the change")
                    return result
                except (sqlite3.Error, OSError) as error:
                    if code_of(error) & 0xFF not in _BUSY or time.monotonic() > give_up:
                        self.close()  # the next transaction starts afresh, in case the cause is gone by then
                        raise
            time.sleep(random.uniform(0.0005, 0.004))

    def close(self) -> None:
        with self.guard:
            connection, self._connection, self._opened = self._connection, None, None
            if connection is not None:
                with suppress(sqlite3.Error):
                    connection.close()

    def _begin(self, connection: sqlite3.Connection, write: bool) -> None:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,) and _is_blank(connection, self._layout):
            marks = (f"PRAGMA application_id = {self._layout.application}", f"PRAGMA user_version = {FORMAT}")
            for statement in (*self._layout.schema, *marks):
                connection.execute(statement)
        self._opened = self._opened or _Opened(self.path)

    def _is_replaced(self) -> bool:
        return self._opened is not None and not self._opened.are_in_place()

    def _open(self) -> sqlite3.Connection:
        _make(self.path)
        connection = sqlite3.connect(self.path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            _is_blank(connection, self._layout)  # before any setting, which would alter a file that is not ours
            for setting in (*_SETTINGS, f"synchronous = {self._layout.synchronous}"):
                connection.execute(f"PRAGMA {setting}").fetchall()
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection


def _is_blank(connection: sqlite3.Connection, layout: Layout) -> bool:
    """True for an empty database and False for a store of this format. Anything else is an error."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application or version or tables):
        return True
    if application != layout.application:
        raise sqlite3.DatabaseError("it is another program's SQLite database. Give the store a file of its own")
    if version != FORMAT:
        raise sqlite3.DatabaseError(newer_format(version))
    return False


# Closing any descriptor of a file drops the process's SQLite locks on it, so no thread connects while one makes it.
_making = threading.Lock()


def _make(path: Path) -> None:
    """Make the folder and the file, for their owner alone. SQLite gives its other files the mode of this one."""
    with _making:
        with suppress(FileExistsError):
            path.parent.mkdir(0o700, parents=True)
            ignore = path.with_name(".gitignore")
            try:
                ignore.touch(0o600)
                ignore.write_text("*\n")
            except OSError:  # start over next time, or the folder would stay in git's sight
                ignore.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()
                raise
        with suppress(FileExistsError):
            path.resolve().touch(0o600, exist_ok=False)


class _Forks:
    """Closes every connection before a fork.

    A child inherits SQLite's record of the locks that the process holds, but not the locks. Even a new connection
    there would go unprotected, and its commits would be lost when the parent closed and removed the log.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.files: weakref.WeakSet[DatabaseFile] = weakref.WeakSet()
        self._held: list[DatabaseFile] = []

    def before(self) -> None:
        self.lock.acquire()
        for file in list(self.files):
            file.guard.acquire()
            self._held.append(file)
            file.close()

    def after(self) -> None:
        while self._held:
            self._held.pop().guard.release()
        self.lock.release()


_forks = _Forks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_forks.before, after_in_parent=_forks.after, after_in_child=_forks.after)
