"""`reach call`."""

import sys
import time
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson, Thread
from langchain_reach.cli.sources import Source
from langchain_reach.core.caller import Caller

if TYPE_CHECKING:
    from langchain_reach import Reach, Result

_EXITS = {"outcome_unknown": Exit.UNKNOWN, "pending": Exit.UNKNOWN, "needs_approval": Exit.NEEDS_PERSON}
_HINTS = {
    "needs_approval": "To approve it, add --yes.",
    "denied": "--caller, --scope, --tenant and --value say who is calling.",
    "outcome_unknown": "Look in the system, then settle it: see `reach writes`.",
}


def call(
    tool: Annotated[str, typer.Argument(help="The tool's name.")],
    args: Annotated[
        list[str] | None, typer.Argument(help="name=value, name:=JSON, a JSON object, or - for stdin.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve this call.")] = False,
    key: Annotated[str | None, typer.Option(help="Writes under one key are made once.")] = None,
    thread: Thread = None,
    *,
    caller: Caller | None,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Call one tool, with no model and with all protection."""
    from langchain_reach.cli.words import arguments_of

    who: dict[str, Any] = {"caller": caller, "thread": thread}
    with source.reach() as reach, redirect_stdout(sys.stderr):
        spec = reach.gateway.find(tool)
        given = arguments_of(args or (), spec.input_schema if spec else {})
        reach.on("retry", lambda event: terminal.note(f"Trying again: {terminal.brief(event.data['message'], 200)}"))
        result = _finished(reach, tool, given, who, key=key, approved=yes)
        asks = _kind(result) == "needs_approval" and terminal.is_interactive()
        if asks and terminal.approves(result.tool, result.args):
            result = _finished(reach, tool, given, who, key=key, approved=True)
    if as_json:
        terminal.print_json(_described(result))
    else:
        _show(result)
    raise typer.Exit(Exit.OK if result.ok else _EXITS.get(_kind(result), Exit.FAILED))


def _finished(reach: "Reach", tool: str, args: dict[str, Any], who: dict[str, Any], **options: Any) -> "Result":
    """Work that is pending would end with this process, so it is waited for."""
    with terminal.progress(f"Calling {tool}"):
        first = result = reach.call(tool, args, **who, **options)
        while first.handle and _kind(result) == "pending":
            time.sleep(1)
            result = reach.call("reach_read", {"handle": first.handle}, **who)
    return result


def _kind(result: "Result") -> str:
    return result.error.kind.value if result.error else "ok"


def _described(result: "Result") -> dict[str, Any]:
    error = result.error and {field: getattr(result.error, field) for field in ("kind", "message", "retry_after")}
    fields = ("ok", "tool", "value", "warnings", "repairs", "attempts", "source", "trace_id", "write_id", "elapsed")
    return {field: getattr(result, field) for field in fields} | {"error": error}


def _show(result: "Result") -> None:
    if result.error:
        terminal.say((f"{result.error.kind}: ", "red"), result.error.message, file=sys.stderr)
    else:
        terminal.say(result.value if isinstance(result.value, str) else terminal.json_text(result.value))
    for line in filter(None, [*result.repairs, *result.warnings, _HINTS.get(_kind(result))]):
        terminal.note(line)
    terminal.note(f"{terminal.span(result.elapsed)}, attempts: {result.attempts}, trace {result.trace_id}")
