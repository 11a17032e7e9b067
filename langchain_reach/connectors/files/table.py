"""One version of one file as the table `data`, and what its queries have found out about it."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from langchain_reach.connectors.files.columns import MISFIT, Habits, Reading, readings_for, select
from langchain_reach.connectors.files.content import Content
from langchain_reach.connectors.files.database import Database
from langchain_reach.connectors.files.delimited import NOT_DATA, delimited_source
from langchain_reach.connectors.files.documents import json_source
from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.settings import FilesSettings
from langchain_reach.connectors.files.sources import Source, parquet_source
from langchain_reach.connectors.files.tidying import kept_totals

_FORMATS = {"csv": "csv", "tsv": "csv", "tab": "csv", "parquet": "parquet", "pq": "parquet"}
_FORMATS |= dict.fromkeys(("json", "jsonl", "ndjson"), "json")
_TYPE_ERRORS = (duckdb.BinderException, duckdb.ConversionException)
# What follows these is the statement again, or advice on options that are not the caller's to set.
_ASIDES = re.compile(r"\n\s*(?:LINE [0-9]|Try |Candidate functions)")
_CSV_FAULT = re.compile("CSV (?:Error|Parser|Reader)")
_IDLE = 2
_DISTINCT_VALUES = 20_000


def format_of(path: str) -> str | None:
    return _FORMATS.get(path.lower().removesuffix(".gz").rpartition(".")[2])


@dataclass(frozen=True)
class _View:
    path: Path
    sql: str
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    small: bool


@dataclass(frozen=True)
class Answer:
    columns: dict[str, str]
    rows: list[dict[str, Any]]
    notes: tuple[str, ...]


class Table:
    """Types are chosen from the first rows. A query that meets a value which does not fit widens them and reruns."""

    def __init__(self, path: Path, kind: str, scratch: Scratch, settings: FilesSettings, most_bytes: int) -> None:
        self._path, self._kind, self._scratch = path, kind, scratch
        self._settings, self._most_bytes = settings, most_bytes
        self._source: Source | None = None
        self._views: dict[tuple[Habits, bool], _View] = {}
        self._blank: set[int] = set()  # columns that start empty, and that a query wanted as more than text
        self._searched: set[int] = set()  # columns whose values have been looked at in the whole file
        self._idle: list[Database] = []
        self._learning = threading.Lock()

    def query(self, sql: str, count: int, habits: Habits, job: Job, strict: bool = True) -> Answer:
        """Up to `count` rows. Unless `strict`, an ambiguous column comes as text, with a note."""
        view = None
        try:
            while True:
                view = self._views.get((habits, strict)) or self._view(habits, strict, job)
                try:
                    with self._database(view.path, job) as database:
                        database.check(sql)
                        database.show(view.sql, load=view.small and not view.doubts)
                        notes = view.notes if strict else view.notes + view.doubts
                        return Answer(*database.rows(sql, count, self._most_bytes), notes)
                except duckdb.Error as error:
                    job.check()
                    with self._learning:
                        if self._views.get((habits, strict)) is view and not self._learn(str(error), job):
                            raise
        except duckdb.Error as error:
            job.check()
            # A column that is text for a reason is the likely cause of a complaint about types.
            reasons = view.doubts + view.notes if view and isinstance(error, _TYPE_ERRORS) else ()
            raise rejected(" ".join((self._explain(error), *reasons))) from None

    def _view(self, habits: Habits, strict: bool, job: Job) -> _View:
        with self._learning:
            source = self._source = self._source or self._read(job, in_place=True)
            try:
                readings = self._readings(source, habits, strict, job)
            except duckdb.Error as error:
                job.check()
                if not self._learn(str(error), job):
                    raise
                source = self._source
                readings = self._readings(source, habits, strict, job)
            sql = select(readings, source.rows, strict) if readings else f"FROM {source.rows}"
            notes = (*source.notes, *(reading.note for reading in readings if reading.note))
            doubts = tuple(reading.doubt for reading in readings if reading.doubt)
            view = self._views[habits, strict] = _View(source.path, sql, notes, doubts, source.is_small())
            return view

    def _readings(self, source: Source, habits: Habits, strict: bool, job: Job) -> list[Reading]:
        """Looks through the whole file for what its first rows leave open."""
        if source.first_total and source.rows == source.sifted:
            source.notes += [kept_totals(line) for (line,) in self._ask(source.path, source.first_total, job)]
            source.first_total = None
        for place in self._blank - self._searched:
            self._search(source, place, job)
        readings = readings_for(source.columns, habits, source.usual_mark)
        if strict and source.sampled and (open_ := {i for i, r in enumerate(readings) if r.doubt} - self._searched):
            for place in open_:  # a later value, such as 25/01/2024, may settle it
                self._search(source, place, job)
            readings = readings_for(source.columns, habits, source.usual_mark)
        return readings

    def _read(self, job: Job, in_place: bool) -> Source:
        if self._kind == "parquet":
            return parquet_source(self._path)
        content = Content(self._path, self._settings.encoding)
        if self._kind == "json":
            return json_source(content, self._scratch, job, lambda path, sql: self._ask(path, sql, job))
        return delimited_source(content, self._scratch, job, in_place)

    def _learn(self, message: str, job: Job) -> bool:
        """Change how the file is read so that this error cannot come again. False if the query is at fault."""
        source = self._source
        assert source is not None
        if (misfit := MISFIT.match(message)) and int(misfit[1]) < len(source.columns):
            column = source.columns[int(misfit[1])]
            if column.typed:
                return False
            column.typed = not column.see([misfit[2]])  # met twice: DuckDB cannot convert it, so it stays text
            if column.typed:
                source.notes.append(f"Column {column.name!r} is text, because it holds {misfit[2][:80]!r}.")
        elif source.sifted and source.rows != source.sifted and NOT_DATA in message:
            source.rows = source.sifted
        elif source.sifted and _CSV_FAULT.search(message):
            self._source, self._searched = self._read(job, in_place=False), set()
        elif source.sampled and message.startswith("Binder Error") and "VARCHAR" in message:
            self._blank = {i for i, c in enumerate(source.columns) if not c.typed and not c.present()} - self._searched
            if not self._blank:
                return False
        else:
            return False
        self._views = {}
        return True

    def _search(self, source: Source, place: int, job: Job) -> None:
        column = source.columns[place]
        # Without the time of day, all the dates of a file are few.
        day = f"split_part(trim({column.cell}), ' ', 1)" if column.dates else column.cell
        sql = f"SELECT any_value({column.cell}) FROM {source.sifted or source.rows} GROUP BY {day}"
        column.see(value for (value,) in self._ask(source.path, f"{sql} LIMIT {_DISTINCT_VALUES}", job))
        self._searched.add(place)
        self._views = {}

    def _ask(self, path: Path, sql: str, job: Job) -> list[tuple[Any, ...]]:
        with self._database(path, job) as database:
            return database.connection.execute(sql).fetchall()

    @contextmanager
    def _database(self, path: Path, job: Job) -> Iterator[Database]:
        try:
            database: Database | None = self._idle.pop()
        except IndexError:
            database = None
        if database is None or database.path != path:
            database = Database(path, self._scratch, self._settings)
        usable = True
        try:
            with database.working(job):
                yield database
        except (duckdb.FatalException, duckdb.InternalException):
            usable = False
            raise
        finally:
            if usable and not job.stopped and len(self._idle) < _IDLE:
                self._idle.append(database)

    def _explain(self, error: duckdb.Error) -> str:
        if isinstance(error, duckdb.PermissionException):
            return "A query can read only the table `data`."
        if isinstance(error, duckdb.OutOfMemoryException):
            return "The query needs more than the target's memory_mb or disk_mb. Filter or group it further."
        message = _ASIDES.split(str(error))[0].removeprefix("Invalid Input Error: ")
        for path in (self._path, *([self._source.path] if self._source else ())):
            message = message.replace(str(path), "data")
        return message
