"""The three tools, as the model sees them."""

from typing import Any

from langchain_reach.connectors.base import Operation

_FILE = {"type": "string", "description": "A file's path, as the listing shows it."}
_HABITS = {
    "date_order": {"enum": ["dmy", "mdy"], "type": "string", "description": "Only if dates are called ambiguous."},
    "decimal_mark": {"enum": [".", ","], "type": "string", "description": "Only if numbers are called ambiguous."},
}


def operations_for(target: str, max_rows: int) -> list[Operation]:
    def tool(verb: str, description: str, required: list[str], **properties: Any) -> Operation:
        schema = {"type": "object", "properties": properties, "required": required}
        return Operation(f"{target}_{verb}", description, schema, effect="read", detail=verb)

    return [
        tool(
            "list",
            f"List the files and folders in {target}, with sizes. A folder's path ends in a slash.",
            [],
            path={"type": "string", "description": "A folder. Leave it out for the top."},
            after={"type": "string", "description": "To go on with a long listing: its `next_after`."},
        ),
        tool(
            "read",
            f"Read a file in {target}. Text comes in parts. "
            "A table (CSV, TSV, Parquet, JSON, JSON Lines) gives its columns and first rows.",
            ["path"],
            path=_FILE,
            offset={"type": "integer", "minimum": 0, "description": "Read as text from here: 0, or a `next_offset`."},
        ),
        tool(
            "query",
            f"Run one SQL SELECT (DuckDB) on a CSV, TSV, Parquet, JSON or JSON Lines file in {target}. "
            f"The file is the table `data`. Gives at most {max_rows:,} rows, so filter and add up in SQL.",
            ["path", "sql"],
            path=_FILE,
            sql={"type": "string", "description": "Such as: SELECT city, sum(amount) FROM data GROUP BY city"},
            **_HABITS,
        ),
    ]
