"""MySQL and MariaDB, through PyMySQL."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pymysql
from pymysql.constants import CLIENT, FIELD_TYPE, SERVER_STATUS
from pymysql.converters import conversions
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from langchain_reach.connectors.sql.link import (
    CANCEL_SECONDS,
    CONNECT_SECONDS,
    ONLY_QUERIES,
    Link,
    Mode,
    Rows,
    Work,
    shut_down,
)
from langchain_reach.connectors.sql.statement import Syntax
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

_COM_RESET_CONNECTION = 0x1F
_UNSAFE = re.compile(r"LOAD_FILE|OUTFILE\b|DUMPFILE\b|/\*(?:M?!|\+)")
_PLAIN_WRITES = {"INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "SELECT"}
_LOGIN_FAILED = {1044, 1045, 1130, 1698, 1820, 1862, 3118, 4151}
_TRY_AGAIN = {1040, 1203, 1205, 1213, 1226, 1290}  # full, a lock, or a read-only replica
_TIMED_OUT = {1317, 1969, 3024}
_SERVER_TROUBLE = {0, 1021, 1030, 1047, 1053, 1152, *range(1158, 1162), 1180, 1927, 4031, *range(2000, 3000)}
_WITHOUT_ROLLBACK = """
    SELECT table_name FROM information_schema.tables JOIN information_schema.engines USING (engine)
    WHERE table_schema = database() AND (transactions != 'YES' OR engine = 'Aria')"""


def _adapt(value: Any) -> Any:
    if isinstance(value, float):
        return Decimal(repr(value))  # as a double, it would make the arithmetic around it inexact
    return dumps(value) if isinstance(value, dict | list) else value


class MysqlLink(Link):
    title = "MySQL"
    syntax = Syntax(
        r"(?:#|--(?=[\x00-\x20]))[^\n]*|/\*.*?(?:\*/|\Z)",
        r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`""",
        "%s",
        "IN (SELECT NULL FROM DUAL WHERE FALSE)",
        "NOT IN (SELECT NULL FROM DUAL WHERE FALSE)",
        _adapt,
    )
    catalog = """
        SELECT c.table_name AS `table`, c.column_name AS `column`, column_type AS type,
               is_nullable = 'YES' AS nullable, column_key = 'PRI' AS `primary`, refers
        FROM information_schema.columns c LEFT JOIN (
            SELECT table_name, column_name, min(concat(referenced_table_name, '.', referenced_column_name)) AS refers
            FROM information_schema.key_column_usage WHERE table_schema = database() GROUP BY 1, 2
        ) k ON k.table_name = c.table_name AND k.column_name = c.column_name
        WHERE table_schema = database() ORDER BY 1, ordinal_position"""

    def __init__(self, url: URL, mode: Mode, max_bytes: int) -> None:
        given = url.get_dialect()().create_connect_args(url)[1]
        self._options = {"connect_timeout": CONNECT_SECONDS, **given, "charset": "utf8mb4", "autocommit": True}
        # Without MULTI_STATEMENTS among the flags, the server takes one statement at a time.
        self._options |= {"client_flag": CLIENT.FOUND_ROWS, "local_infile": False}
        self._options["conv"] = {**conversions, FIELD_TYPE.TIME: str}
        self._mode = mode
        # A server that accepts and never greets would otherwise hold the thread for ever.
        db: Any = pymysql.connect(**{**self._options, "read_timeout": self._options["connect_timeout"]})
        db._read_timeout = given.get("read_timeout")
        self._db = db
        self._cursor = self._db.cursor(SSCursor)
        self._unread = False
        self._prepare()
        self._without_rollback = [name.lower() for (name,) in self._ask(_WITHOUT_ROLLBACK)] if mode == "write" else []

    def _prepare(self) -> None:
        if self._mode != "write":
            # For the session, because DDL ends a read-only transaction and then runs.
            self._db.query("SET SESSION TRANSACTION READ ONLY")

    def _ask(self, sql: str) -> list[Any]:
        self._cursor.execute(sql)
        return list(self._cursor.fetchall())

    @classmethod
    def screen(cls, sql: str) -> str | None:
        # A SELECT cannot build SQL as it runs, so it must spell out what it uses. Strings are searched too, since
        # sql_mode decides where they end, and accents are dropped, since the server ignores them in a function's name.
        plain = sql if sql.isascii() else unicodedata.normalize("NFKD", sql).upper().encode("ascii", "ignore").decode()
        if found := _UNSAFE.search(plain.upper()):
            return f"A query cannot hold {found[0]}, not even inside a string."
        return None if cls.syntax.is_query(sql) else ONLY_QUERIES

    @staticmethod
    def failure(error: Exception) -> ToolFailure | None:
        if not isinstance(error, pymysql.MySQLError):
            return None
        code, message = error.args if len(error.args) == 2 else (0, str(error))
        if code in _TIMED_OUT or code in _SERVER_TROUBLE:
            kind = ErrorKind.TIMEOUT if code in _TIMED_OUT else ErrorKind.UNAVAILABLE
            return ToolFailure(kind, message or "The connection is closed.", sent=True)
        if code in _LOGIN_FAILED:
            return ToolFailure(ErrorKind.AUTH_FAILED, message)
        return ToolFailure(ErrorKind.UNAVAILABLE if code in _TRY_AGAIN else ErrorKind.REJECTED, message)

    def is_alive(self) -> bool:
        return bool(self._db.open)

    def begin(self, work: Work) -> None:
        if "MariaDB" in self._db.server_version:
            limits = f"max_statement_time = {work.seconds:.3f}"
        else:
            limits = f"max_execution_time = {int(work.seconds * 1000)}"
        if work.mode != "write":
            self._db.query(f"SET {limits}, sql_select_limit = {work.max_rows + 1}")
            return
        self._db.query(f"SET {limits}")
        self._db.begin()
        if not self._is_plain(work):
            self._db.query("SAVEPOINT reach")

    def run(self, work: Work) -> Rows:
        self._cursor.execute(work.sql, work.values)
        columns = self._cursor.description
        self.changed = self._cursor.rowcount
        self._unread = True
        return [column[0] for column in columns] if columns else None, self._rows(bool(columns))

    def _rows(self, has_rows: bool) -> Iterator[Any]:
        try:
            if has_rows:
                yield from iter(self._cursor.fetchone, None)
                self.changed = self._cursor.rownumber
            while self._cursor.nextset():  # a procedure may still fail after its first result
                self._cursor.fetchall()
        except pymysql.MySQLError:
            self._unread = False
            raise
        self._unread = False

    def _is_plain(self, work: Work) -> bool:
        return self.syntax.first_word(work.sql) in _PLAIN_WRITES

    def is_atomic(self, work: Work) -> bool:
        """DDL and procedures can commit by themselves, and engines such as MyISAM never roll back."""
        return self._is_plain(work) and not any(name in work.sql.lower() for name in self._without_rollback)

    def undo(self, work: Work) -> bool:
        if self._unread:
            return self.is_atomic(work)
        # A commit would have dropped the savepoint. The warning says that a table could not be rolled back.
        self._cursor.execute("ROLLBACK" if self._is_plain(work) else "ROLLBACK TO reach")
        return not self._cursor.warning_count

    def commit(self) -> None:
        self._db.commit()

    def reset(self) -> bool:
        if self._unread:
            return False
        if self._mode == "free":
            # Drops variables and named locks. PyMySQL has no method for it.
            self._db._execute_command(_COM_RESET_CONNECTION, b"")
            self._db._read_ok_packet()
            self._db.query("SET NAMES utf8mb4, autocommit = 1")
            if self._db.init_command:
                self._ask(self._db.init_command)
            self._prepare()
        elif self._db.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS:
            self._db.rollback()
        return True

    def interrupt(self) -> None:
        options: Any = {**self._options, "connect_timeout": CANCEL_SECONDS, "read_timeout": CANCEL_SECONDS}
        with pymysql.connect(**options) as other:
            other.query(f"KILL QUERY {self._db.thread_id():d}")

    def sever(self) -> None:
        shut_down(self._db._sock.fileno())

    def close(self) -> None:
        if self._db._result:
            self._db._result.unbuffered_active = self._db._result.has_next = False  # or the rest would be read first
        if self._db.open:
            self._db.close()
