"""Rows as data, within the limits."""

from collections.abc import Callable
from typing import Any

from langchain_reach.connectors.column_names import distinct
from langchain_reach.connectors.sql.link import Rows, Work
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

_SIZED, _NESTED = (str, bytes), (dict, list)


def collect(rows: Rows, work: Work, max_bytes: int, check: Callable[[], None]) -> tuple[list[dict[str, Any]], bool]:
    """The rows to keep, and whether there were more. `check` raises if the job has been stopped."""
    keys, kept, size, more = distinct(rows[0] or ()), list[dict[str, Any]](), 0, False
    for row in rows[1]:
        check()
        for value in row:
            if isinstance(value, _SIZED):
                size += len(value)
            else:
                size += len(dumps(value)) if isinstance(value, _NESTED) else 1
        if len(kept) < work.max_rows and size <= max_bytes:
            kept.append(dict(zip(keys, row, strict=True)))
        elif work.mode == "write":
            more = True  # it must run to its end all the same
        elif len(kept) == work.max_rows:
            return kept, True
        else:
            problem = f"The rows are larger than {max_bytes:,} bytes (limits.reply_bytes). Ask for less."
            raise ToolFailure(ErrorKind.INVALID_RESULT, problem)
    return kept, more
