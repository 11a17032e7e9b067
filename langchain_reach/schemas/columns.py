"""A summary of each column of a list of rows."""

from collections import Counter
from decimal import Decimal
from itertools import chain
from typing import Any

from langchain_reach.schemas.encoding import as_text
from langchain_reach.schemas.sketch import size

_TYPES = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
_MOST_COLUMNS = 200
_FEW_VALUES = 8
_SHORT = 42


def type_name(kind: type) -> str:
    return _TYPES.get(kind, "number")


def columns(rows: list[Any], room: int) -> Any:
    """The fullest account of the columns that fits the room: summaries, else types, else names."""
    records = [row for row in rows if type(row) is dict]
    if not records:
        return _summary(rows)
    names = dict.fromkeys(chain.from_iterable(records))
    if len(names) <= _MOST_COLUMNS:
        summaries = {name: _summary([row.get(name) for row in records]) for name in names}
        for account in (summaries, {name: summary["type"] for name, summary in summaries.items()}):
            if size(account, room) <= room:
                return account
    return list(names)


def _summary(cells: list[Any]) -> dict[str, Any]:
    values = [cell for cell in cells if cell is not None]
    kinds = set(map(type, values))
    summary: dict[str, Any] = {"type": "|".join(sorted({type_name(kind) for kind in kinds})) or "null"}
    if values and len(values) < len(cells):
        summary["null_or_missing"] = len(cells) - len(values)
    if kinds in ({str}, {bool}):
        counts = Counter(values)
        if len(counts) <= _FEW_VALUES and all(len(str(value)) <= _SHORT for value in counts):
            return summary | {"counts": {as_text(value): count for value, count in counts.most_common()}}
        summary["distinct"] = len(counts)
    elif not (kinds and kinds <= {int, float, Decimal}):
        return summary
    ends = {"min": min(values), "max": max(values)}
    return summary | ends if all(size(end, _SHORT) <= _SHORT for end in ends.values()) else summary
