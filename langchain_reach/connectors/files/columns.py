"""Choosing a type for a column of text, and the SQL that stops at a value which the type would change.

DuckDB's own casts are lenient: 1.5 becomes 2, and 007 becomes 7. So each cell is read as text and checked.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from langchain_reach.connectors.files.dates import Date, dates_for
from langchain_reach.connectors.files.numbers import Number, marks_for, number_for
from langchain_reach.connectors.files.quoting import identifier, literal

_ABSENT = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "-", "–", "—", ""})
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*(?:T[0-9:.+Z-]+)?")
_DIGITS = re.compile("[+]?[0-9 ]+")
_DATE_NAME = re.compile(r"(?:\b|_)(?:date|day|datum|日期)(?:\b|_)", re.IGNORECASE)
_SERIAL = re.compile("[2-5][0-9]{4}")
# Matched from the start, so that an error which only quotes such text teaches nothing.
MISFIT = re.compile(r"(?:[^\n']*\nError: )?Invalid Input Error: misfit in column ([0-9]+): <(.*)>", re.DOTALL)


@dataclass(frozen=True)
class Habits:
    """How to settle what a column's own values leave open."""

    date_order: str | None = None
    decimal_mark: str | None = None


@dataclass
class Column:
    """A column and the values seen in it so far. One that is `typed` has its type from the file."""

    name: str
    cell: str
    typed: bool = False
    may_be_number: bool = True
    values: set[str] = field(default_factory=set)
    marks: list[str] = field(default_factory=list)
    dates: list[Date] = field(default_factory=list)

    def see(self, values: Iterable[str | None]) -> bool:
        """Take more values into account. False if none was new."""
        before = len(self.values)
        self.values.update(value for value in values if value is not None)
        if present := self.present():
            self.marks = marks_for(present) if self.may_be_number else []
            self.dates = [] if self.marks else dates_for(present)
        return len(self.values) > before

    def present(self) -> set[str]:
        return {value.strip() for value in self.values} - _ABSENT


@dataclass(frozen=True)
class Reading:
    """How a column is read.

    Attributes:
        doubt: Why it cannot be read. A query that uses the column fails with this.
        cast: A helper column that `sql` refers to, so that it is computed once.
    """

    name: str
    sql: str
    note: str = ""
    doubt: str = ""
    cast: str = ""


def readings_for(columns: Sequence[Column], habits: Habits, usual_mark: str | None) -> list[Reading]:
    """What one column leaves open is settled by `habits`, else by the other columns if they agree."""
    marks = {column.marks[0] for column in columns if len(column.marks) == 1}
    orders = {column.dates[0].order for column in columns if len(column.dates) == 1} - {""}
    shown = Habits(
        habits.date_order or (orders.pop() if len(orders) == 1 else None),
        habits.decimal_mark or (next(iter(marks)) if len(marks) == 1 else None),
    )
    return [_reading(place, column, shown, None if marks else usual_mark) for place, column in enumerate(columns)]


def _reading(place: int, column: Column, habits: Habits, usual_mark: str | None) -> Reading:
    name, cell, values = column.name, column.cell, column.present()
    if column.typed:
        return Reading(name, cell)
    if not values:
        seen = ", ".join(map(literal, sorted({"", *column.values})))
        return Reading(
            name, f"CASE WHEN {cell} IS NULL OR {cell} IN ({seen}) THEN {cell} ELSE {_misfit(place, cell)} END"
        )
    if column.marks:
        mark = column.marks[0]
        if len(column.marks) > 1 and (marked := [value for value in values if "." in value or "," in value]):
            usual = usual_mark if not any("," in value for value in marked) else None
            if not (chosen := habits.decimal_mark or usual):
                return _doubt(column, min(marked), "a decimal or a thousands mark", "decimal_mark as '.' or ','")
            mark = chosen
        elif len(column.marks) > 1:
            mark = habits.decimal_mark or mark
        if number := number_for(values, mark):
            note = f"Amounts in {name!r} are in {number.unit}." if number.unit else ""
            if _DATE_NAME.search(name) and all(map(_SERIAL.fullmatch, values)):
                note = f"{name!r} may hold a spreadsheet's day numbers: DATE '1899-12-30' + n::INT is the date."
            return _converted(place, column, number, note)
    elif column.dates:
        dates = [date for date in column.dates if len(column.dates) == 1 or date.order == habits.date_order]
        if not dates:
            return _doubt(column, min(values), "the day or the month first", "date_order as 'dmy' or 'mdy'")
        short = any("%y" in form for form in dates[0].formats)
        note = f"In {name!r}, the last two digits of a date are read as a year from 1969 to 2068." * short
        return _converted(place, column, dates[0], note)
    elif column.may_be_number and all(value.lower() in ("true", "false") for value in values):
        return _checked(place, column, f"CASE lower(trim({cell})) WHEN 'true' THEN true WHEN 'false' THEN false END")
    return _text(column)


def _converted(place: int, column: Column, kind: Number | Date, note: str) -> Reading:
    reading, cast = _checked(place, column, kind.sql(f"trim({column.cell})"), note), f"cast_{place}"
    if not (exact := kind.shortcut(column.cell, cast)):
        return reading
    sql = f"CASE WHEN {exact} THEN {cast} ELSE {reading.sql} END"
    return replace(reading, sql=sql, cast=f"TRY_CAST({column.cell} AS {kind.type}) AS {cast}")


def _checked(place: int, column: Column, value: str, note: str = "") -> Reading:
    cell, absent = column.cell, sorted({value.strip() for value in column.values} & _ABSENT - {""})
    empty = f"{cell} IS NULL OR trim({cell}) IN ({', '.join(map(literal, ['', *absent]))})"
    stop = f"CASE WHEN {empty} THEN NULL ELSE {_misfit(place, cell)} END"
    if absent:
        note = f"{note} In {column.name!r}, {', '.join(map(repr, absent))} is read as null.".lstrip()
    return Reading(column.name, f"coalesce({value}, {stop})", note)


def _misfit(place: int, cell: str) -> str:
    return f"error('misfit in column {place}: <' || {cell} || '>')"


def _doubt(column: Column, value: str, question: str, answer: str) -> Reading:
    doubt = f"Column {column.name!r} is ambiguous: {value!r} could have {question}. Find out which, and pass {answer}."
    return Reading(column.name, column.cell, doubt=doubt)


def _text(column: Column) -> Reading:
    """Text sorts 9 after 10, so a column that nearly holds numbers or dates says why it does not."""
    values = sorted(column.present())
    figures = sum(1 for value in values if _FIGURE.fullmatch(value))
    sorts_right = len(set(map(len, values))) == 1 and all(map(_DIGITS.fullmatch, values))
    if figures * 2 < len(values) or sorts_right:
        return Reading(column.name, column.cell)
    odd = next((value for value in values if not marks_for([value]) and not dates_for([value])), None)
    cause = f"it holds {odd[:80]!r}" if odd else f"of how its values are written ({values[0]!r}, {values[-1]!r})"
    note = f"Column {column.name!r} is text, because {cause}. Convert it before you sort, compare or add."
    return Reading(column.name, column.cell, note)


def select(readings: Sequence[Reading], rows: str, strict: bool) -> str:
    """The typed rows. Unless `strict`, an ambiguous column is shown as it is written."""
    parts = []
    for reading in readings:
        refusal = f"CASE WHEN {reading.sql} IS NOT NULL THEN error({literal(reading.doubt)}) ELSE {reading.sql} END"
        parts.append(f"{refusal if strict and reading.doubt else reading.sql} AS {identifier(reading.name)}")
    casts = "".join(f", {reading.cast}" for reading in readings if reading.cast)
    return f"SELECT {', '.join(parts)} FROM (SELECT *{casts} FROM {rows})"
