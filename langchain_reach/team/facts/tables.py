"""What can be said of a list as a whole: counts, sums and averages, also by group."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any

_MOST_GROUPS = 12
_MOST_COLUMNS = 12
_LABEL = re.compile(r"(?:^|_|(?<=[a-z])(?=[A-Z]))(?i:id|no|code|zip|phone|sku|year)$")
_CENTS = re.compile(r"cents|minor|pence|(?:^|_)fen$", re.I)
_QUANTITY = re.compile(r"qty|quantity|count|units|nights|hours|shares|days|seats|数量", re.I)
_PRICE = re.compile(r"price|cost|balance|fee$|salary|fare|价|金额", re.I)
_DECIMAL = re.compile(r"[$€£¥]?(-?(?:0|[1-9]\d{0,14})(?:\.\d{1,20})?)")


def is_label(key: str) -> bool:
    return bool(_LABEL.search(key))


def is_cents(key: str) -> bool:
    return bool(_CENTS.search(key))


def is_price(key: str) -> bool:
    return is_cents(key) or (bool(_PRICE.search(key)) and not _QUANTITY.search(key))


def as_number(value: Any) -> float | None:
    if type(value) in (int, float):
        return float(value) if abs(value) < 1e18 else None
    return float(found[1]) if isinstance(value, str) and (found := _DECIMAL.fullmatch(value)) else None


def summaries(key: str, items: Sequence[Any]) -> Iterator[float]:
    """Sums of cents come in whole currency."""
    yield len(items)
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    groups: dict[str, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, item in enumerate(items):
        for name, value in item.items() if isinstance(item, dict) else [(key, item)]:
            if (number := as_number(value)) is not None:
                columns[str(name)][index] = number
            elif isinstance(value, str | bool | None):
                groups[name][value].append(index)
    columns = {
        name: {index: number / 100 for index, number in column.items()} if is_cents(name) else column
        for name, column in columns.items()
        if not is_label(name)
    }
    names = list(columns)[:_MOST_COLUMNS]
    for count in filter(_QUANTITY.search, names):
        for price in (name for name in names if not _QUANTITY.search(name)):
            line = {row: n * columns[price][row] for row, n in columns[count].items() if row in columns[price]}
            columns[f"{count} × {price}"] = line
            yield from line.values() if len(line) <= _MOST_GROUPS else ()
    for column in filter(None, columns.values()):
        values = list(column.values())
        yield from (sum(values), fmean(values), median(values), max(values), min(values))
        yield from (sum(n for n in values if n > 0), sum(n for n in values if n < 0))
    for grouping in groups.values():
        yield len(grouping)
        if len(grouping) > _MOST_GROUPS or len(grouping) == len(items):
            continue
        for rows in grouping.values():
            yield from (len(rows), len(items) - len(rows))
            for column in list(columns.values())[: 2 * _MOST_COLUMNS]:
                if values := [column[row] for row in rows if row in column]:
                    yield from (sum(values), fmean(values))
