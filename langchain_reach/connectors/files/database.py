"""A DuckDB that can open one file, and runs only what reads."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.quoting import distinct_names, exact_path, literal
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.settings import FilesSettings
from langchain_reach.core.errors import ErrorKind, ToolFailure

_READS = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
# Other table functions open files, run SQL from text or turn on logs. DuckDB would let them write to the one file.
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_ONE_SELECT = "Only one SELECT statement on the table `data` can be run."
_AS_TEXT = "replace_type(#{}, NULL::INTERVAL, NULL::VARCHAR)"
_MB_PER_THREAD = 30


class Database:
    """One user at a time. Each has a memory limit of its own, so that no query fails for another's sake."""

    def __init__(self, path: Path, scratch: Scratch, settings: FilesSettings) -> None:
        self.path, self.view = path, ""
        self._allowed: set[str] = set()
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "python_enable_replacements": False,
                "memory_limit": f"{settings.memory_mb}MB",
                "threads": min(os.cpu_count() or 1, settings.memory_mb // _MB_PER_THREAD),
                "temp_directory": str(scratch.new_path()),
                "max_temp_directory_size": f"{settings.disk_mb}MB",
            }
        )
        self.connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_file_cache = false;"
            f"SET allowed_paths = [{literal(str(path))}, {exact_path(path)}];"
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    @contextmanager
    def working(self, job: Job) -> Iterator[duckdb.DuckDBPyConnection]:
        job.interrupt = self.connection.interrupt
        try:
            job.check()
            yield self.connection
        finally:
            job.interrupt = None

    def show(self, view: str, load: bool) -> None:
        """Make `data` stand for this SELECT, or with `load` for its rows, which are quicker to query again."""
        if view != self.view:
            self.view = ""
            loading = f"CREATE OR REPLACE TABLE loaded AS {view};" if load else ""
            self.connection.execute(f"{loading} CREATE OR REPLACE VIEW data AS {'FROM loaded' if load else view}")
            self.view = view

    def check(self, sql: str) -> None:
        """Refuse all but one statement that only reads, as DuckDB's own parser sees it."""
        if sql in self._allowed:
            return
        if "\0" in sql:
            raise rejected("The SQL holds a NUL character.")
        [(text,)] = self.connection.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
        try:
            tree = json.loads(text, object_hook=_check_node)
        except RecursionError:
            raise rejected("The SQL is nested too deeply.") from None
        if tree.get("error_type") == "parser":
            raise rejected(f"The SQL is not valid: {tree['error_message']}")
        if len(tree.get("statements", ())) != 1:
            raise rejected(_ONE_SELECT)
        if len(self._allowed) > 100:
            self._allowed.clear()
        self._allowed.add(sql)

    def rows(self, sql: str, count: int, most_bytes: int) -> tuple[dict[str, str], list[dict[str, Any]]]:
        """The columns with their types, and up to `count` rows."""
        result = self.connection.execute(sql)
        description = result.description
        types = [str(column[1]) for column in description]
        if any("INTERVAL" in kind for kind in types):  # as text, since a timedelta would make a month thirty days
            casts = (_AS_TEXT.format(n) if "INTERVAL" in kind else f"#{n}" for n, kind in enumerate(types, 1))
            result = self.connection.execute(f"SELECT {', '.join(casts)} FROM query({literal(sql)})")
        names = distinct_names(column[0] for column in description)
        rows: list[dict[str, Any]] = []
        size = 0
        while batch := result.fetchmany(min(64, count - len(rows))):
            size += len(repr(batch))
            if size > most_bytes:
                message = f"The rows are over limits.reply_bytes ({most_bytes:,}). Select fewer rows or columns."
                raise ToolFailure(ErrorKind.INVALID_RESULT, message)
            rows += [dict(zip(names, row, strict=True)) for row in batch]
            if len(rows) == count:
                self.connection.execute("SELECT 1").fetchall()  # ends the scan, and frees what it holds
                break
        return dict(zip(names, types, strict=True)), rows


def _check_node(node: dict[str, Any]) -> dict[str, Any]:
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _READS:
        raise rejected(_ONE_SELECT)
    if kind == "TABLE_FUNCTION" and (name := node["function"].get("function_name", "")).lower() not in _TABLE_FUNCTIONS:
        raise rejected(f"{name}() cannot be used. {_ONE_SELECT}")
    if str(node.get("function_name")).lower() == "error":  # the view's way to report a value that does not fit
        raise rejected("error() cannot be used.")
    return node
