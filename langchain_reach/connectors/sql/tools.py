"""The three kinds of tool: a declared statement, the free query and the schema."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.sql.link import Link, Mode
from langchain_reach.connectors.sql.settings import SqlSettings, SqlTool
from langchain_reach.connectors.sql.statement import Statement
from langchain_reach.core.errors import ErrorKind, ToolFailure, did_you_mean
from langchain_reach.core.result import Reply


class Tool(Protocol):
    """The `detail` of an SQL operation."""

    max_rows: int

    def statement(self, attempt: Attempt) -> tuple[Mode, str, list[Any] | None]:
        """How to run it, its text and its values. Raises `ToolFailure`."""


class Declared:
    """Raises `ConfigError`."""

    def __init__(self, target: Target[SqlSettings], name: str, tool: SqlTool, link: type[Link]) -> None:
        key = f"tools.{name}"
        try:
            self._statement = statement = Statement(tool.sql or "", link.syntax)
        except ValueError as error:
            raise target.error(f"{key}.sql", str(error)) from None
        schema = tool.declared_schema() or {"type": "object", "properties": {}}
        declared = schema.get("properties", {})
        known = {*declared, *tool.bind, *target.settings.bind, *target.bound}
        if unknown := [name for name in statement.names if name not in known]:
            problem = f":{unknown[0]} is in neither args nor bind.{did_you_mean(unknown[0], known)}"
            raise target.error(f"{key}.sql", problem)
        # A filter that is declared and never applied would give a wrong answer, or another customer's rows.
        if unused := [name for name in (*declared, *tool.bind) if name not in (*statement.names, *tool.key)]:
            raise target.error(f"{key}.sql", f"never uses :{unused[0]}. Inside quotes, that is only text.")
        self._binary = [
            name for name, one in declared.items() if isinstance(one, dict) and one.get("contentEncoding") == "base64"
        ]
        self.max_rows = tool.max_rows or target.settings.max_rows
        effect: Any = "read" if statement.reads else "write"
        self._bound = frozenset(statement.names) - declared.keys()
        self.operation = Operation(name, (tool.sql or "").strip(), schema, effect, detail=self, takes_any=True)

    def statement(self, attempt: Attempt) -> tuple[Mode, str, list[Any] | None]:
        args = dict(attempt.args)
        if unbound := sorted(self._bound - args.keys()):
            raise ToolFailure(ErrorKind.DENIED, f"Nothing binds :{unbound[0]} for this tool.")
        for name in self._binary:
            try:
                args[name] = None if args.get(name) is None else base64.b64decode(args[name], validate=True)
            except (ValueError, TypeError):
                raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"{name}: expected base64.") from None
        return "write" if attempt.spec.writes else "read", *self._statement.bind(args)


@dataclass
class FreeQuery:
    link: type[Link]
    max_rows: int

    def operation(self, name: str) -> Operation:
        description = (
            f"Run one read-only SELECT on a {self.link.title} database, and get up to {self.max_rows:,} rows. "
            "Look up its schema first."
        )
        schema = {"type": "object", "properties": {"sql": {"type": "string", "minLength": 1}}, "required": ["sql"]}
        return Operation(name, description, schema, "read", detail=self)

    def statement(self, attempt: Attempt) -> tuple[Mode, str, list[Any] | None]:
        sql = attempt.args["sql"]
        if "\0" in sql:
            raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, "sql: holds a NUL character.")
        if problem := self.link.screen(sql):
            raise ToolFailure(ErrorKind.REJECTED, problem)
        return "free", sql, None


@dataclass
class Schema:
    link: type[Link]
    max_rows: int = 1_000_000  # a row is a column

    def operation(self, name: str) -> Operation:
        description = f"List the tables and views of a {self.link.title} database, with their columns and keys."
        table = {"type": "string", "description": "Only this table."}
        return Operation(name, description, {"type": "object", "properties": {"table": table}}, "read", detail=self)

    def statement(self, attempt: Attempt) -> tuple[Mode, str, list[Any] | None]:
        return "read", self.link.catalog, None

    def describe(self, reply: Reply, wanted: str | None) -> Reply:
        """`{"orders": {"id": "integer, primary key", ...}}`, which takes few tokens."""
        tables: dict[str, dict[str, str]] = defaultdict(dict)
        for row in reply.value:
            constraint = "primary key" if row["primary"] else "" if row["nullable"] else "not null"
            facts = (row["type"], constraint, row["refers"] and f"references {row['refers']}")
            tables[row["table"]][row["column"]] = ", ".join(filter(None, facts))
        chosen = {name: columns for name, columns in tables.items() if not wanted or _same(name, wanted)}
        if wanted and not chosen:
            raise ToolFailure(ErrorKind.REJECTED, f"There is no table {wanted!r}.{did_you_mean(wanted, tables)}")
        return Reply(chosen, warnings=reply.warnings)


def _same(name: str, wanted: str) -> bool:
    return name.replace('"', "").lower() == wanted.replace('"', "").lower()
