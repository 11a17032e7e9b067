"""Text that stays text in SQL. A view cannot take parameters."""

import glob
from collections.abc import Iterable
from pathlib import Path

from langchain_reach.connectors.column_names import distinct


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """DuckDB takes every path as a pattern, so `a[1].csv` would read `a1.csv`."""
    return literal(glob.escape(str(path)))


def distinct_names(names: Iterable[str]) -> list[str]:
    """Column names with none empty and none repeated, in any case. A name that is unique already stays."""
    return distinct([name or f"column{place}" for place, name in enumerate(names, 1)], str.lower)
