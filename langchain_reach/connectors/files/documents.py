"""JSON and JSON Lines. The shape comes from the whole file, so that no late key is missed."""

import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Any

from langchain_reach.connectors.files.columns import Column
from langchain_reach.connectors.files.content import Content
from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.quoting import exact_path, identifier, literal
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.sources import SAMPLE_ROWS, Source

_NUMBERS = ("DOUBLE", "HUGEINT", "UBIGINT", "JSON")
_TEXTS = ("VARCHAR", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "UUID")
_LONG = re.compile(r"[:,\[]\s{0,200}(-?[0-9][0-9.]{16,200})(?=\s{0,200}[,\]}])")
# No date matches the format 'iso', so DuckDB guesses at none.
_DETECT = "sample_size=-1, dateformat='iso', timestampformat='iso', map_inference_threshold=-1"


def json_source(
    content: Content, scratch: Scratch, job: Job, ask: Callable[[Path, str], list[tuple[Any, ...]]]
) -> Source:
    """`ask` runs a statement that may read one file."""
    in_place = content.encoding == "utf-8"
    path = content.path if in_place else scratch.new_path()
    long: set[str] = set()
    size, rest, blank = 0, "", True
    with nullcontext() if in_place else path.open("wb") as copy:
        for chunk in content.chunks(job):
            if len(long) < SAMPLE_ROWS:
                long.update(_rounded(_LONG.findall(rest + chunk)))
            rest, blank = chunk[-600:], blank and chunk.isspace()
            if copy:
                size += copy.write(chunk.encode())
                scratch.allow(size)
    if blank:
        raise rejected("The file is empty.")
    packing = "gzip" if in_place and content.gzipped else "uncompressed"
    call = f"read_json({exact_path(path)}, compression='{packing}', hive_partitioning=false"
    detected = f"{call}, {_DETECT}, field_appearance_threshold=0)"
    types = {row[0]: row[1] for row in ask(path, f"DESCRIBE FROM {detected}")}
    if list(types) == ["json"]:  # not objects, so there are no columns to type
        return Source(path, detected, notes=_rounding(long), packed=content.gzipped)
    whole = f"{call}, format='auto', records=false, columns={{json: 'JSON'}})"
    # Of `id` and `ID`, DuckDB calls the second `ID_1`, and would then find no value under that key.
    lowered = set(map(str.lower, types))
    if numbered := {name for name in types if name.rpartition("_")[0].lower() in lowered and name[-1].isdigit()}:
        keys = {key for (key,) in ask(path, f"SELECT DISTINCT unnest(json_keys(json)) FROM {whole}")}
        if numbered - keys:
            note = "The file has keys that differ only in case, so each object is one value. Select json->>'key'."
            return Source(path, whole, notes=[note, *_rounding(long)], packed=content.gzipped)
    declared = {name: "VARCHAR" if kind in _NUMBERS + _TEXTS else kind for name, kind in types.items()}
    columns = [
        Column(name, f"c{place}", typed=declared[name] != "VARCHAR", may_be_number=kind in _NUMBERS)
        for place, (name, kind) in enumerate(types.items())
    ]
    shape = ", ".join(f"{identifier(name)}: {literal(kind)}" for name, kind in declared.items())
    rows = f"{call}, format='auto', records=true, columns={{{shape}}}) AS file({', '.join(c.cell for c in columns)})"
    sample = ask(path, f"FROM {rows} LIMIT {SAMPLE_ROWS}")
    for column, values in zip(columns, zip(*sample, strict=True), strict=False):
        if not column.typed:
            column.see(values)
    nested = any("DOUBLE" in kind for kind in declared.values())
    notes = _rounding(number for number in long if nested or "." in number)
    if len(sample) == 1 and (lists := [name for name, kind in types.items() if kind.endswith(")[]")]):
        unnest = f"SELECT unnest({identifier(lists[0])}, max_depth := 2) FROM data"
        notes.append(f"The file is one object, so `data` has one row. For the rows inside it: {unnest}")
    return Source(path, rows, columns, notes, sampled=len(sample) == SAMPLE_ROWS, packed=content.gzipped)


def _rounded(numbers: Iterable[str]) -> list[str]:
    return [n for n in numbers if n.count(".") < 2 and Decimal(repr(float(n))) != Decimal(n)]


def _rounding(numbers: Iterable[str]) -> list[str]:
    example = min(numbers, default=None)
    return [f"Numbers such as {example} are rounded to about 16 digits. Read as text, they are whole."] * bool(example)
