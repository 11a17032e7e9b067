"""CSV and TSV. A large file that looks clean is read where it lies; any other through a tidied copy."""

import csv
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from langchain_reach.connectors.files.columns import Column
from langchain_reach.connectors.files.content import Content
from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.layout import Layout, Row, layout_of, rows_of
from langchain_reach.connectors.files.quoting import distinct_names, exact_path, literal
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.sources import SAMPLE_ROWS, Source
from langchain_reach.connectors.files.tidying import Tidier, is_labelled, is_units, label_test, may_be_total

LARGE_BYTES = 2_000_000
NOT_DATA = "a row that may not be data"
_START_CHARS = 131_072  # also the longest value that the csv module takes
_END_BYTES = 16_384


def delimited_source(content: Content, scratch: Scratch, job: Job, in_place: bool) -> Source:
    with content.text() as file:
        start = file.read(_START_CHARS)
    if len(start) == _START_CHARS:
        start = start[: start.rfind("\n") + 1] or start
    layout = layout_of(start)
    return (_in_place(content, layout, start) if in_place else None) or _copied(content, layout, scratch, job)


def _in_place(content: Content, layout: Layout, start: str) -> Source | None:
    plain = content.encoding in ("utf-8", "utf-8-sig") and not content.gzipped and not layout.notes
    if not plain or layout.skip != 1 or content.path.stat().st_size < LARGE_BYTES:
        return None
    with content.path.open("rb") as file:
        file.seek(-_END_BYTES, os.SEEK_END)
        end = file.read().decode(errors="replace").strip().replace("\r", "\n").rpartition("\n")[2]
    rows = rows_of(start, layout.separator, SAMPLE_ROWS)[1:-1]
    last = rows_of(end, layout.separator, 1)
    if not rows or not last or not any(last[0][1:] or last[0]) or may_be_total([*map(str.strip, last[0]), ""]):
        return None
    padded = start.partition("\n")[0].count(f"{layout.separator} ") or any(c != c.strip() for r in rows for c in r)
    if padded or is_units(rows[0]) or any(len(row) != len(layout.header) or is_labelled(row) for row in rows if row):
        return None
    source = _source(content.path, layout.separator, layout, [row for row in rows if row and row != layout.header])
    cells = [column.cell for column in source.columns]
    repeated = " AND ".join(f"{c} IS NOT DISTINCT FROM {literal(n)}" for c, n in zip(cells, layout.header, strict=True))
    source.sifted = f"{source.rows} WHERE trim(concat({', '.join(cells)})) <> '' AND NOT ({repeated})"
    line = f"concat({f', {literal(layout.separator)}, '.join(cells)})"
    labelled = label_test(f"coalesce({', '.join(cells)})")
    source.first_total = f"SELECT {line} FROM {source.sifted} AND {labelled} LIMIT 1"
    # Sifting reads every column, so it waits until the first one gives cause.
    plain_row = f"c0 <> {literal(layout.header[0])} AND NOT {label_test('c0')}"
    source.rows += f" WHERE CASE WHEN {plain_row} THEN true ELSE error('{NOT_DATA}') END"
    source.sampled = True
    return source


def _copied(content: Content, layout: Layout, scratch: Scratch, job: Job) -> Source:
    path, tidier = scratch.new_path(), Tidier(layout)

    def written() -> Iterator[Row]:
        with path.open(encoding="utf-8", newline="") as file:
            for row in islice(csv.reader(file), 1, None):
                job.check()
                yield row

    try:
        with content.text() as file, path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy)
            writer.writerow(range(len(layout.header)))
            rows = tidier.body(islice(_lines(file, layout.separator, job), layout.skip, None))
            while batch := list(islice(rows, SAMPLE_ROWS)):
                writer.writerows(batch)
                scratch.allow(copy.tell())
            copy.flush()
            writer.writerows(tidier.ending(written))
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    sample = list(islice(written(), SAMPLE_ROWS))
    source = _source(path, ",", layout, sample)
    source.notes, source.sampled = tidier.notes(), len(sample) == SAMPLE_ROWS
    return source


def _lines(file: IO[str], separator: str, job: Job) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            job.check()
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise rejected(
            f"The row at line {line} cannot be read ({error}). "
            "A double quote may be left open, or not doubled inside a quoted value."
        ) from None


def _source(path: Path, separator: str, layout: Layout, sample: list[Row]) -> Source:
    names = distinct_names(" ".join(name.split()) for name in layout.header)
    columns = [Column(name, f"c{place}") for place, name in enumerate(names)]
    for column, values in zip(columns, zip(*sample, strict=True), strict=False):
        column.see(values)
    types = ", ".join(f"{column.cell}: 'VARCHAR'" for column in columns)
    rows = (
        f"read_csv({exact_path(path)}, columns={{{types}}}, delim={literal(separator)}, quote='\"', escape='\"', "
        "header=true, auto_detect=false, strict_mode=true, compression='none', hive_partitioning=false, "
        "buffer_size=8000000)"
    )
    return Source(path, rows, columns, usual_mark="." if layout.separator == "," else None)
