"""SQLite, through the standard library."""

import sqlite3
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from langchain_reach.connectors.sql.link import ONLY_QUERIES, Link, Mode, Rows, Work
from langchain_reach.connectors.sql.statement import Syntax
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

_FORBIDDEN = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
_FORBIDDEN_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_DESCRIBING = {"table_info", "table_xinfo", "foreign_key_list", "index_list", "index_info"}
_ASKED_BY_EXTENSIONS = {"data_version", "page_size"}  # full-text search and R-trees read these
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}
_BROKEN = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM}
_BROKEN |= {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_PROTOCOL}


def _adapt(value: Any) -> Any:
    return dumps(value) if isinstance(value, dict | list | Decimal) else value


def _authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    """Writes need no rule here: the file is open read-only, and `query_only` covers temporary tables."""
    if action == sqlite3.SQLITE_PRAGMA:
        allowed = first in _DESCRIBING or (first in _ASKED_BY_EXTENSIONS and second is None)
    elif action == sqlite3.SQLITE_FUNCTION:
        allowed = second not in _FORBIDDEN_FUNCTIONS
    else:
        allowed = action not in _FORBIDDEN
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class SqliteLink(Link):
    title = "SQLite"
    ping = "SELECT count(*) FROM sqlite_master"  # reads the file
    syntax = Syntax(
        r"--[^\n]*|/\*.*?(?:\*/|\Z)", r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]""", "?", "IN ()", "NOT IN ()", _adapt
    )
    catalog = """
        SELECT t.name AS "table", c.name AS "column", c.type, NOT (c."notnull" OR c.pk) AS nullable,
               c.pk > 0 AS "primary",
               (SELECT f."table" || coalesce('.' || f."to", '') FROM pragma_foreign_key_list(t.name) f
                WHERE f."from" = c.name) AS refers
        FROM sqlite_master t, pragma_table_xinfo(t.name) c
        WHERE t.type IN ('table', 'view') AND substr(t.name, 1, 7) != 'sqlite_' AND c.hidden != 1
        ORDER BY t.name, c.cid"""

    def __init__(self, url: URL, mode: Mode, max_bytes: int) -> None:
        self._path = Path(url.database or "")
        self._file, self._replaced = self._identity(), False
        address = f"{self._path.as_uri()}?mode={'rw' if mode == 'write' else 'ro'}"
        self._db = db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA foreign_keys = ON" if mode == "write" else "PRAGMA query_only = ON")
        self._cursor = db.cursor()
        if mode != "write":
            db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO attaches its output
        if mode == "free":
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(max_bytes, 2**31 - 1))
            db.set_authorizer(_authorize)

    def _identity(self) -> int:
        try:
            return self._path.stat().st_ino
        except OSError as error:
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"Cannot open {self._path}: {error.strerror}.") from None

    @staticmethod
    def failure(error: Exception) -> ToolFailure | None:
        if not isinstance(error, sqlite3.Error):
            return None
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _BUSY or code in _BROKEN:
            return ToolFailure(ErrorKind.UNAVAILABLE, str(error), sent=code in _BROKEN)
        hint = f". {ONLY_QUERIES}" if code == sqlite3.SQLITE_AUTH else ""
        return ToolFailure(ErrorKind.REJECTED, f"{error}{hint}")

    def is_alive(self) -> bool:
        return not self._replaced

    def begin(self, work: Work) -> None:
        self._replaced = self._identity() != self._file
        if self._replaced:
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"{self._path} has been replaced.")
        if work.mode == "write":
            self._db.execute("BEGIN IMMEDIATE")

    def run(self, work: Work) -> Rows:
        columns = self._cursor.execute(work.sql, work.values or ()).description
        return [column[0] for column in columns] if columns else None, self._rows(work)

    def _rows(self, work: Work) -> Iterator[Any]:
        while row := self._cursor.fetchone():
            yield row
        self.changed = self._cursor.rowcount
        if self.changed < 0 and work.mode == "write" and self.syntax.first_word(work.sql) == "WITH":
            (self.changed,) = self._db.execute("SELECT changes()").fetchone()  # the module does not count these

    def commit(self) -> None:
        self._db.commit()

    def reset(self) -> bool:
        self._cursor.close()  # a cursor with rows left holds a lock on the file
        self._cursor = self._db.cursor()
        self._db.rollback()
        return True

    def interrupt(self) -> None:
        self._db.interrupt()

    sever = interrupt

    def close(self) -> None:
        self._cursor.close()
        self._db.close()
