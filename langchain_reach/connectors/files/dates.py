"""Dates as people write them. The patterns and formats mean the same to Python and to DuckDB."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from langchain_reach.connectors.files.quoting import literal

_ISO_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_TIME = "[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]{1,6})?)?"
_ISO = {
    "DATE": _ISO_DAY,
    "TIMESTAMP": f"{_ISO_DAY}(?:{_ISO_TIME})?",
    "TIMESTAMPTZ": f"{_ISO_DAY}{_ISO_TIME}(?:Z|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)",
}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# Each format, with the order that it assumes where the text does not show one.
_DAYS = {
    **dict.fromkeys(("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y"), ""),
    **dict.fromkeys(("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"), ""),
    **dict.fromkeys(("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"), "dmy"),
    **dict.fromkeys(("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"), "mdy"),
}
_FIELDS = {"%Y": "[0-9]{4}", "%y": "[0-9]{2}", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]+", "%p": "[AaPp][Mm]"}
_CLOCK = "(?: [0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: [AaPp][Mm])?)?"


def _shape(day: str) -> str:
    digits = "[0-9]{2}" if day == "%d.%m.%y" else "[0-9]{1,2}"  # 1.2.10 is a version
    return re.sub("%.", lambda field: _FIELDS.get(field[0], digits), day.replace(".", "[.]"))


_SHAPES = {day: re.compile(_shape(day) + _CLOCK) for day in _DAYS}


@dataclass(frozen=True)
class Date:
    """A way to read a column. With no `formats` it is ISO 8601."""

    type: str
    pattern: str
    formats: tuple[str, ...] = ()
    order: str = ""

    def sql(self, cell: str) -> str:
        """The value, or NULL if it is written another way."""
        value = f"try_strptime({cell}, [{', '.join(map(literal, self.formats))}])" if self.formats else cell
        return f"CASE WHEN regexp_full_match({cell}, {literal(self.pattern)}) THEN TRY_CAST({value} AS {self.type}) END"

    def shortcut(self, cell: str, cast: str) -> str | None:
        """A cheap test that `cast`, DuckDB's own lenient reading of the cell, is exact."""
        return f"CAST({cast} AS VARCHAR) = {cell}" if self.type == "DATE" and not self.formats else None


def dates_for(values: Collection[str]) -> list[Date]:
    """Every way to read all the values as dates: two when day and month could be swapped."""
    for kind, pattern in _ISO.items():
        if all(map(re.compile(pattern).fullmatch, values)):
            return [Date(kind, pattern)] if all(map(_is_iso, values)) else []
    found = [date for order in ("dmy", "mdy") if (date := _written(values, order))]
    return found[:1] if found and not found[0].order else found


def _written(values: Collection[str], order: str) -> Date | None:
    days = [day for day, assumed in _DAYS.items() if assumed in ("", order)]
    used: dict[str, str] = {}
    for value in values:
        forms = ((day + time, day) for day in days if _SHAPES[day].fullmatch(value) for time in _TIMES)
        match = next((form for form in forms if _parses(value, form[0])), None)
        if match is None:
            return None
        used[match[0]] = match[1]
    timed = any(form != day for form, day in used.items())
    pattern = f"(?:{'|'.join(sorted(set(map(_shape, used.values()))))}){_CLOCK * timed}"
    formats = sorted(used, key=lambda form: ("%y" not in form, form))  # DuckDB's %Y would take 24 as the year 24
    assumed = order if any(_DAYS[day] for day in used.values()) else ""
    return Date("TIMESTAMP" if timed else "DATE", pattern, tuple(formats), assumed)


def _parses(value: str, form: str) -> bool:
    try:
        datetime.strptime(value, form)
    except ValueError:
        return False
    return True


def _is_iso(value: str) -> bool:
    try:
        datetime.fromisoformat(value)
    except ValueError:
        return False
    return True
