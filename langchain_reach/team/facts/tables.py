"""What can be said of a list as a whole: counts, sums and averages, also by group."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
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


@dataclass
class Totals:
    """What the lists of the evidence add up to. Sums of cents are in whole currency."""

    values: set[float] = field(default_factory=set)
    shares: set[float] = field(default_factory=set)  # in percent
    columns: list[list[float]] = field(default_factory=list)

    def add(self, key: str, items: Sequence[Any]) -> None:
        columns, groups = _split(key, items)
        self.values.add(len(items))
        for count in filter(_QUANTITY.search, names := list(columns)[:_MOST_COLUMNS]):
            for price in (name for name in names if not _QUANTITY.search(name)):
                line = {row: n * columns[price][row] for row, n in columns[count].items() if row in columns[price]}
                self.values.update(
                    map(abs, [sum(line.values()), *(line.values() if len(line) <= _MOST_GROUPS else ())])
                )
        self.values.update(map(len, groups.values()))
        few = [each for each in groups.values() if len(each) <= min(_MOST_GROUPS, len(items) - 1)]
        parts = [rows for grouping in few[:_MOST_COLUMNS] for rows in grouping.values()]
        for rows in parts:
            self.values.update((len(rows), len(items) - len(rows)))
            self.shares.add(100 * len(rows) / len(items))
        for column in columns.values():
            self._add_column(column, parts)

    def _add_column(self, column: dict[int, float], parts: list[list[int]]) -> None:
        values = list(column.values())
        gains, losses = sum(n for n in values if n > 0), sum(n for n in values if n < 0)
        grouped = [part for rows in parts if (part := [column[row] for row in rows if row in column])]
        pieces = [*map(sum, grouped), *(values if len(values) <= _MOST_GROUPS else ())]
        whole = (gains + losses, gains, losses, fmean(values), median(values), max(values) - min(values))
        self.values.update(map(abs, (*whole, *pieces, *map(fmean, grouped))))
        self.values.update((sum(n > 0 for n in values), sum(n < 0 for n in values)))
        self.shares.update(100 * piece / (gains if piece > 0 else losses) for piece in pieces if piece)
        self.columns.append(values)


def _split(key: str, items: Sequence[Any]) -> tuple[dict[str, dict[int, float]], dict[str, dict[Any, list[int]]]]:
    """The numbers of each column by row, and the rows of each other column by value."""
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
    return columns, groups
