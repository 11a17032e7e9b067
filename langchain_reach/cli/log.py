"""`reach log`."""

import sys
from typing import Annotated

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson, Since, Target, Tool, moment_of
from langchain_reach.cli.sources import Source
from langchain_reach.cli.terminal import brief, span
from langchain_reach.cli.waterfall import outcome_part, waterfall
from langchain_reach.core.errors import ErrorKind, ReachError, did_you_mean

_OUTCOMES = ("ok", "failed", "paused", "cancelled", *(kind.value for kind in ErrorKind))


def log(
    trace: Annotated[str | None, typer.Argument(help="A trace id, to show its calls as a waterfall.")] = None,
    tool: Tool = None,
    target: Target = None,
    caller: Annotated[str | None, typer.Option(help="Only this caller's calls.")] = None,
    thread: Annotated[str | None, typer.Option(help="Only this thread's calls.")] = None,
    outcome: Annotated[str | None, typer.Option(help="ok, a kind of error, or failed for any kind.")] = None,
    since: Since = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="The latest so many.  [default: 20]")
    ] = None,
    export: Annotated[bool, typer.Option("--export", help="Print all that match as JSON Lines.")] = False,
    *,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Show recorded calls, or one trace as a waterfall."""
    if outcome and outcome not in _OUTCOMES:
        raise ReachError(f"--outcome is one of {', '.join(_OUTCOMES)}.{did_you_mean(outcome, _OUTCOMES)}")
    equal = {"tool": tool, "target": target, "caller": caller, "thread": thread, "outcome": outcome}
    equal["trace_id"] = trace and trace.strip().lower()
    limit = limit or (None if trace or export else 20)
    with source.audit() as audit, terminal.progress("Reading the log"):
        found = audit.find(limit=limit, since=moment_of(since), newest_first=bool(limit), **equal)
        ordered = reversed(list(found)) if limit else found
        if export:
            sys.stdout.writelines(f"{terminal.json_text(record)}\n" for record in ordered)
            return
        records = list(ordered)
    if as_json:
        terminal.print_json(records)
    elif records and trace:
        waterfall(records)
    elif records:
        rows = (
            [
                terminal.local_time(each["time"]),
                each["trace_id"],
                each["caller"] or "-",
                brief(each["tool"], 64),
                outcome_part(each["outcome"]),
                span(each["duration"]),
                brief(each["args"], 80),
            ]
            for each in records
        )
        terminal.table(["time", "trace", "caller", "tool", "outcome", "took", "arguments"], rows)
    if not records:
        terminal.note(f"No such records in {audit.path}.")
    raise typer.Exit(Exit.FAILED if trace and not records else Exit.OK)
