"""Telling a table's data from its empty rows, remarks and totals. Whatever is left out is said."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal

from langchain_reach.connectors.files.job import rejected
from langchain_reach.connectors.files.layout import Layout, Row
from langchain_reach.connectors.files.numbers import MARKS, marks_for, parse
from langchain_reach.connectors.files.quoting import literal

_TOTAL = re.compile(
    r"(?:(?:grand |sub[- ]?)?totals?|sum|summe|gesamt(?:summe)?|totale|totaal|total général|somme|suma|razem|итого"
    r"|合计|总计|小计|合計|總計|小計|합계) ?[:：]?(?: ?\(.*\))?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"\([^\d()]{1,12}\)|\[[^\d\[\]]{1,12}\]|[$€£¥%]")
_HELD = 20


def may_be_total(row: Row) -> bool:
    """Whether a row is labelled as a total, or has figures and no label."""
    return is_labelled(row) or (not row[0] and all(marks_for([cell]) for cell in row if cell))


def is_labelled(row: Row) -> bool:
    return _TOTAL.fullmatch(row[0] or next(filter(None, row), "")) is not None


def label_test(cell: str) -> str:
    """SQL for whether a cell is such a label. Numbers and dates sort before A, which spares them the pattern."""
    pattern = literal(rf"\s*{_TOTAL.pattern}\s*")
    return f"CASE WHEN {cell} >= 'A' OR {cell} < '!' THEN regexp_full_match({cell}, {pattern}, 'i') ELSE false END"


def kept_totals(line: str) -> str:
    return f"Rows that look like totals are kept; filter them out if so: {line[:200]!r}."


def is_units(row: Row) -> bool:
    """Whether a row under the header only gives units, as in `,(kg),(EUR)`."""
    filled = [cell for cell in row if cell not in ("", "-")]
    return len(row) > 1 and bool(filled) and all(map(_UNIT.fullmatch, filled))


class Tidier:
    """Passes rows of data on, all of one width. The last few are held back for `ending` to judge."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._width = layout, len(layout.header)
        self._held: list[Row] = []
        self._remarks: list[str] = []
        self._notes: dict[str, str] = {}

    def body(self, lines: Iterable[tuple[int, Row]]) -> Iterator[Row]:
        header, width, held = self._layout.header, self._width, self._held
        first, after_gap = True, False
        for line, cells in lines:
            row = list(map(str.strip, cells))
            if not any(row):
                after_gap = True
                continue
            if len(row) != width:
                if width > 1 and (row[0].startswith("# ") or (len(row) == 1 and _is_prose(row[0]))):
                    self._remark(row)
                    continue
                row = self._fitted(line, row)
            if row == header:
                continue
            footnote = after_gap and width > 1 and not any(row[1:]) and _is_prose(row[0])
            if footnote or (first and is_units(row)):
                self._remark(row)
                continue
            first = after_gap = False
            if held and (len(held) >= _HELD or not may_be_total(row)):
                yield from self._keep(held)
                held.clear()
            if may_be_total(row):
                held.append(row)
            else:
                yield row

    def ending(self, earlier: Callable[[], Iterable[Row]]) -> list[Row]:
        """The held rows that are data. `earlier` reads all that `body` gave once more."""
        kept: list[Row] = []
        for row in self._held:
            if self._is_total(row, (other for rows in (earlier(), kept) for other in rows)):
                self._note("total", f"The totals row is left out, so that nothing counts twice: {self._show(row)}.")
            else:
                kept.append(row)
        return self._keep(kept)

    def notes(self) -> list[str]:
        remarks = [f"Left out as remarks ({len(self._remarks)}): {' | '.join(self._remarks)[:300]!r}."]
        return [*self._layout.notes, *self._notes.values(), *remarks[: len(self._remarks)]]

    def _is_total(self, row: Row, others: Iterable[Row]) -> bool:
        figures = [place for place, cell in enumerate(row) if cell and marks_for([cell])]
        sums = {(place, mark): Decimal(0) for place in figures for mark in MARKS}
        ever_empty: set[int] = set()
        count = 0
        for other in others:
            count += 1
            ever_empty.update(place for place, cell in enumerate(other) if not cell)
            for place in figures:
                for mark in marks_for([other[place]]):
                    sums[place, mark] += parse(other[place], mark)
        adds_up = [
            any(sums[place, mark] == parse(row[place], mark) != 0 for mark in marks_for([row[place]]))
            for place in figures
        ]
        has_gap = any(not cell and place not in ever_empty for place, cell in enumerate(row))
        if is_labelled(row):
            return count > 0 and (any(adds_up) or has_gap)
        return count > 1 and has_gap and all(adds_up)

    def _keep(self, rows: list[Row]) -> list[Row]:
        for row in filter(is_labelled, rows):
            self._note("subtotal", kept_totals(self._layout.separator.join(row)))
        return rows

    def _fitted(self, line: int, row: Row) -> Row:
        counts = f"Line {line} has {len(row)} values where the header has {self._width}"
        if any(row[self._width :]):
            raise rejected(f"{counts}: {self._show(row)}. A value that holds the separator must be in double quotes.")
        if len(row) < self._width:
            self._note("short", f"{counts}. The last columns of such lines are read as null.")
        return (row + [""] * self._width)[: self._width]

    def _remark(self, row: Row) -> None:
        self._remarks.append(" ".join(filter(None, row))[:300] if len(self._remarks) < _HELD else "")

    def _note(self, kind: str, note: str) -> None:
        self._notes.setdefault(kind, note)

    def _show(self, row: Row) -> str:
        return repr(self._layout.separator.join(row)[:200])


def _is_prose(cell: str) -> bool:
    return cell.startswith(("#", "```", "\x1a")) or (" " in cell and not marks_for([cell]))
