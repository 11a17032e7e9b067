"""`reach tools`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.sources import Source, unloaded
from langchain_reach.core.errors import did_you_mean

if TYPE_CHECKING:
    from langchain_reach import ToolSpec


def tools(
    names: Annotated[list[str] | None, typer.Argument(help="Tool or target names, or globs.")] = None,
    search: Annotated[str | None, typer.Option(help="Only the ten that best fit these words.")] = None,
    *,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """List the tools, as a model would get them."""
    from langchain_reach.adapters.views import summary_line

    with source.reach() as reach:
        specs = reach.search(search, 10, only=names or None) if search else reach.specs(only=names or None)
        enabled = [reach.gateway.enabled(spec) for spec in specs]
        failed = bool(unloaded(reach) or (not specs and (names or search)))
        if not specs:
            near = did_you_mean(names[0], [spec.name for spec in reach.specs()]) if names else ""
            terminal.note(f"No tool was found.{near}")
    if as_json:
        terminal.print_json(list(map(_described, specs, enabled)))
    else:
        for spec, is_on in zip(specs, enabled, strict=True):
            marks = "".join(f" [{mark}]" for mark in (spec.pretence, None if is_on else "disabled") if mark)
            rest = terminal.brief(summary_line(spec).removeprefix(spec.name), 2000)
            terminal.say((f"{terminal.brief(spec.target)}  ", "dim"), (spec.name, "bold"), rest, (marks, "yellow"))
    raise typer.Exit(Exit.FAILED if failed else Exit.OK)


def _described(spec: "ToolSpec", enabled: bool) -> dict[str, Any]:
    fields = ("name", "target", "description", "effect", "assumed", "pretence", "input_schema", "output_schema")
    policy = {"scopes": spec.policy.scopes, "approval": spec.policy.approval is not False, "enabled": enabled}
    return {field: getattr(spec, field) for field in fields} | policy
