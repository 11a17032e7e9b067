"""The SQLite file: making it, checking that it is ours, and never carrying it open across a fork."""

import os
import sqlite3
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from langchain_reach.stores.draft import FORMAT, newer_format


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


class DatabaseFile:
    """One connection, opened on need. Its user holds `guard`."""

    def __init__(self, path: Path, layout: Layout = _ENTRIES) -> None:
        self.path = path
        self._layout = layout
        self.guard = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._opened: dict[Path, os.stat_result] = {}
        with _forks.lock:
            _forks.files.add(self)

    def begin(self, *, write: bool = True) -> sqlite3.Connection:
        """Begin a transaction. To write, take the lock, or raise at once if another has it."""
        if self.is_replaced():
            self.close()
        connection = self._connection or self._open()
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,) and _is_blank(connection, self._layout):
            marks = (f"PRAGMA application_id = {self._layout.application}", f"PRAGMA user_version = {FORMAT}")
            for statement in (*self._layout.schema, *marks):
                connection.execute(statement)
        if not self._opened:
            log = Path(f"{self.path.resolve()}-wal")
            self._opened = {file: file.stat() for file in (self.path, log)}
        return connection

    def is_replaced(self) -> bool:
        """Whether the open files are no longer the ones at the path."""
        try:
            return not all(os.path.samestat(file.stat(), seen) for file, seen in self._opened.items())
        except OSError:
            return True

    def close(self) -> None:
        connection, self._connection, self._opened = self._connection, None, {}
        if connection is not None:
            with suppress(sqlite3.Error):
                connection.close()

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
