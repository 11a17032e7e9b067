"""One trace: when each call and each of its attempts ran, and what came of it."""

from collections.abc import Iterator
from typing import Any

from langchain_reach.cli import terminal
from langchain_reach.cli.terminal import Part, brief, say, span

Record = dict[str, Any]

_WIDTH = 32
_STYLES = {"ok": "green", "paused": "yellow", "pending": "yellow"}


def outcome_part(outcome: str) -> tuple[str, str]:
    return outcome, _STYLES.get(outcome, "red")


def waterfall(records: list[Record]) -> None:
    records = sorted(records, key=lambda record: record["time"])
    begin = records[0]["time"]
    whole = max(record["time"] + record["duration"] for record in records) - begin
    say((f"Trace {records[0]['trace_id']}", "bold"), f"  {terminal.local_time(begin)}  {span(whole)}\n")
    rows = (row for number, record in enumerate(records, 1) for row in _rows(number, record, begin, whole))
    terminal.table(["call", "start", "took", "", "outcome"], rows)
    for number, record in enumerate(records, 1):
        say((f"\n{number} {brief(record['tool'])}", "bold"))
        for label, value in _details(record):
            say((f"  {label:<10} ", "dim"), brief(value, 5000))


def _rows(number: int, record: Record, begin: float, whole: float) -> Iterator[list[Part]]:
    def row(label: str, start: float, timed: Record) -> list[Part]:
        outcome = outcome_part(timed["outcome"])
        return [
            label,
            span(start),
            span(timed["duration"]),
            (_bar(start, timed["duration"], whole), outcome[1]),
            outcome,
        ]

    start = record["time"] - begin
    yield row(f"{number} {brief(record['tool'], 64)}", start, record)
    for count, attempt in enumerate(record["attempts"] if len(record["attempts"]) > 1 else (), 1):
        stand_in = "" if attempt["tool"] == record["tool"] else f" ({attempt['tool']})"
        yield row(f"    attempt {count}{stand_in}", start + attempt["start"], attempt)


def _bar(start: float, duration: float, whole: float) -> str:
    scale = _WIDTH / whole if whole > 0 else 0
    left = min(int(start * scale), _WIDTH - 1)
    length = min(max(round(duration * scale), 1), _WIDTH - left)
    return f"|{' ' * left}{'=' * length}{' ' * (_WIDTH - left - length)}|"


def _details(record: Record) -> Iterator[tuple[str, Any]]:
    for key in ("caller", "tenant", "thread", "agent", "endpoint", "args", "repairs", "approval", "write_id"):
        if record.get(key):
            yield key, record[key]
    for count, attempt in enumerate(record["attempts"], 1):
        if attempt["error"]:
            yield f"attempt {count}", attempt["error"]
    yield "result", record["result"]
