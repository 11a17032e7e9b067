"""PostgreSQL, through psycopg."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader, Transformer
from psycopg.pq import Format, TransactionStatus
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy import URL

from langchain_reach.connectors.sql.link import CANCEL_SECONDS, CONNECT_SECONDS, Link, Mode, Rows, Work, shut_down
from langchain_reach.connectors.sql.postgres_guard import check_query, confine
from langchain_reach.connectors.sql.statement import Syntax
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps, loads

_BATCH = 200
_DECLARE = "DECLARE reach NO SCROLL CURSOR FOR "
# A failed login comes with no code.
_LOGIN_FAILED = re.compile(r'authentication failed|no password supplied|pg_hba\.conf|role ".*" (does not|is not perm)')
_TRY_AGAIN = ("40001", "40P01", "55P03")
_SERVER_TROUBLE = ("08", "40003", "53", "57", "58", "XX")


def _adapt(value: Any) -> Any:
    is_json = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))
    return dumps(value) if is_json else value


def _or_text(name: str) -> type[Loader]:
    usual: Any = psycopg.adapters.get_loader(psycopg.adapters.types[name].oid, Format.TEXT)

    class OrText(Loader):
        """Python has no value for `infinity`, a date BC or 24:00."""

        def __init__(self, oid: int, context: Any = None) -> None:
            self._load = usual(oid, context).load

        def load(self, data: Buffer) -> Any:
            try:
                return self._load(data)
            except (psycopg.DataError, NotImplementedError):
                return bytes(data).decode()

    return OrText


_LOADERS = {name: _or_text(name) for name in ("date", "time", "timetz", "timestamp", "timestamptz")}
_LOADERS["interval"] = TextLoader  # a timedelta would make a month thirty days


class PostgresLink(Link):
    title = "PostgreSQL"
    syntax = Syntax(
        r"--[^\n\r]*|/\*(?:/\*.*?\*/|.)*?(?:\*/|\Z)",
        r"""E'(?:[^'\\]|\\.|'')*+'|'[^']*'|"[^"]*"|(?P<tag>\$\w*\$).*?(?P=tag)""",
        "%s",
        "= ANY('{}')",
        "<> ALL('{}')",
        _adapt,
    )
    catalog = """
        SELECT t.oid::regclass::text AS table, a.attname AS column, format_type(a.atttypid, a.atttypmod) AS type,
               NOT a.attnotnull AS nullable,
               EXISTS (SELECT FROM pg_constraint
                       WHERE conrelid = t.oid AND contype = 'p' AND a.attnum = ANY(conkey)) AS primary,
               (SELECT min(confrelid::regclass || '.' || f.attname) FROM pg_constraint JOIN pg_attribute f
                ON f.attrelid = confrelid AND f.attnum = confkey[array_position(conkey, a.attnum)]
                WHERE conrelid = t.oid AND contype = 'f') AS refers
        FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace JOIN pg_attribute a ON a.attrelid = t.oid
        WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT t.relispartition AND a.attnum > 0 AND NOT a.attisdropped
          AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
          AND has_column_privilege(t.oid, a.attnum, 'SELECT')
        ORDER BY 1, a.attnum"""

    def __init__(self, url: URL, mode: Mode, max_bytes: int) -> None:
        given = url.get_dialect()().create_connect_args(url)[1]
        options = {"connect_timeout": CONNECT_SECONDS, "fallback_application_name": "langchain-reach", **given}
        options |= {"client_encoding": "utf8", "autocommit": True, "prepare_threshold": None}
        self._mode = mode
        self._db = db = psycopg.connect(**options)
        try:
            self._confined = mode == "free" and confine(db)
        except BaseException:
            db.close()
            raise
        set_json_loads(loads, db)
        for name, loader in _LOADERS.items():
            db.adapters.register_loader(name, loader)
        # Values go as quoted literals, whose type the server infers even in `:x IS NULL`.
        self._cursor = psycopg.ClientCursor(db)

    @staticmethod
    def failure(error: Exception) -> ToolFailure | None:
        if not isinstance(error, psycopg.Error):
            return None
        code, said = error.sqlstate or "", error.diag
        message = " ".join(filter(None, (said.message_primary, said.message_detail, said.message_hint))) or str(error)
        if not code and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
            refused = _LOGIN_FAILED.search(message)
            return ToolFailure(ErrorKind.AUTH_FAILED if refused else ErrorKind.UNAVAILABLE, message, sent=True)
        if code.startswith(_SERVER_TROUBLE):
            return ToolFailure(ErrorKind.TIMEOUT if code == "57014" else ErrorKind.UNAVAILABLE, message, sent=True)
        return ToolFailure(ErrorKind.UNAVAILABLE if code in _TRY_AGAIN else ErrorKind.REJECTED, message)

    def is_alive(self) -> bool:
        return not self._db.closed

    def begin(self, work: Work) -> None:
        begin = "BEGIN" if work.mode == "write" else "BEGIN READ ONLY"
        self._cursor.execute(f"{begin}; SET LOCAL statement_timeout = {min(int(work.seconds * 1000), 2**31 - 1)}")

    def run(self, work: Work) -> Rows:
        cursor, size = self._cursor, min(work.max_rows + 1, _BATCH)
        fetch = f"FETCH {size} FROM reach"
        if work.mode == "free":
            check_query(work.sql, self._db.info.server_version)
        if self._confined:
            cursor.execute("SELECT pg_temp.reach_open(%s); FETCH 0 FROM reach", [work.sql]).nextset()
            return self._names(), self._confined_rows(size)
        if work.mode == "free":
            # Asking for binary results selects the protocol that takes one statement only.
            self._db.execute(_DECLARE + work.sql, binary=True)
            cursor.execute(fetch)
        elif work.mode == "read" and self.syntax.is_query(work.sql):
            cursor.execute(f"{_DECLARE}{work.sql}\n; {fetch}", work.values).nextset()
        else:
            self.changed = cursor.execute(work.sql, work.values).rowcount
            names = self._names()
            return names, () if names is None else cursor.fetchall()
        return self._names(), self._batches(fetch, size)

    def _names(self) -> list[str] | None:
        columns = self._cursor.description
        return None if columns is None else [column.name for column in columns]

    def _batches(self, fetch: str, size: int) -> Iterator[Any]:
        while len(rows := self._cursor.fetchall()) == size:
            yield from rows
            self._cursor.execute(fetch)
        yield from rows

    def _confined_rows(self, size: int) -> Iterator[Any]:
        """The function gives each row as the text of a record, whose fields are read as their columns would be."""

        def loader(oid: int) -> Callable[[bytes], Any]:
            return types.get_loader(oid, Format.TEXT).load

        types = Transformer(self._db)
        split = loader(psycopg.adapters.types["record"].oid)
        loaders = [loader(column.type_code) for column in self._cursor.description or ()]
        self._cursor.execute(fetch := f"SELECT * FROM pg_temp.reach_fetch({size})")
        for (text,) in self._batches(fetch, size):
            fields = zip(loaders, split(text.encode()) or [None], strict=False)
            yield [None if field is None else load(field.encode()) for load, field in fields]

    def commit(self) -> None:
        self._db.commit()

    def reset(self) -> bool:
        if self._mode == "free":
            self._cursor.execute("ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()")  # these outlive a transaction
        else:
            self._db.rollback()
        return self._db.pgconn.transaction_status == TransactionStatus.IDLE

    def interrupt(self) -> None:
        self._db.cancel_safe(timeout=CANCEL_SECONDS)

    def sever(self) -> None:
        shut_down(self._db.fileno())

    def close(self) -> None:
        self._db.close()
