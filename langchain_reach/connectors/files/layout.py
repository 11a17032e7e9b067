"""Finding the table in the start of a delimited file: its separator and its header."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from langchain_reach.connectors.files.dates import dates_for
from langchain_reach.connectors.files.job import rejected
from langchain_reach.connectors.files.numbers import marks_for

Row = list[str]

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also stand in numbers and prose
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_YEAR = re.compile("(?:19|20)[0-9]{2}")
_COMMA_NUMBER = re.compile("-?[0-9.]+(?:,[0-9]+)?")


@dataclass(frozen=True)
class Layout:
    """`skip` counts the rows before the first row of data, the header included."""

    separator: str
    skip: int
    header: Row
    notes: tuple[str, ...]


def rows_of(text: str, separator: str, count: int) -> list[Row]:
    return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), count))


def layout_of(start: str) -> Layout:
    declared = _DECLARED.match(start)
    if declared and declared[1] in '" \r':
        declared = None
    separator = declared[1] if declared else _separator(start)
    rows = [[cell.strip() for cell in row] for row in rows_of(start, separator, 200)]
    places = [place for place, row in enumerate(rows) if any(row) and not (declared and place == 0)]
    if not places:
        raise rejected("The file is empty.")
    # The longest row that is not alone in its length, so that one broken row does not widen the table.
    extents = Counter(_extent(rows[place]) for place in places)
    width = max((extent for extent, count in extents.items() if count > 1), default=max(extents))
    top = next((place for place in places if not _is_title(rows, place, width)), places[0])
    above = [" ".join(filter(None, rows[place])) for place in places if place < top]
    notes = [f"Left out above the header: {' | '.join(above)[:300]!r}."] if above else []
    below = next((rows[place] for place in places if place > top), [])
    first = rows[top][: max(width, _extent(rows[top]))]
    figures = [cell for cell in first if _kind(cell) != "text"]
    if figures and all(not a or not b or _kind(a) == _kind(b) for a, b in zip(first, below, strict=False)):
        if not all(map(_YEAR.fullmatch, figures)):
            notes.append("The file has no header, so its columns are named column1, column2 and so on.")
            return Layout(separator, top, [""] * max(width, len(first)), tuple(notes))
        notes.append(f"The first row is read as the header, though it could be data: {separator.join(first)[:200]!r}.")
    return Layout(separator, top + 1, first, tuple(notes))


def _separator(start: str) -> str:
    lines = start[:4096].split()
    if len(lines) > 1 and not set(lines[0]) & set(_SEPARATORS) and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        return ";"  # one column, with decimal commas

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in rows_of(start, separator, 200) if row)
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        return agreeing if widths[1] <= max(2 * agreeing, 10) else 0

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _is_title(rows: list[Row], place: int, width: int) -> bool:
    row = rows[place]
    filled = [cell for cell in row if cell]
    if row[0].startswith("# ") and len(row) != width:
        return True
    if _extent(row) >= width:
        return len(filled) == 1 and width > 2
    full = next((later for later in range(place + 1, len(rows)) if _extent(rows[later]) >= width), None)
    if full is None:
        return False
    if len(filled) == 1:
        return True
    # Otherwise it is a header that lacks a name, unless a better one follows and this one stands apart.
    apart = not all(map(any, rows[place:full])) or len(filled) * 2 <= width or filled[0].endswith(":")
    apart = apart or any(_kind(cell) != "text" for later in rows[place : full + 2] for cell in later)
    return apart and all(_kind(cell) == "text" or _YEAR.fullmatch(cell) for cell in rows[full])


def _extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _kind(cell: str) -> str:
    return "number" if cell.isdigit() or marks_for([cell]) else "date" if dates_for([cell]) else "text"
