"""`reach check`."""

from typing import Annotated

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.sources import Source, is_lasting, parts_of, unloaded

_MOST_NAMES = 12


def check(
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    *,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Validate, and point out weak descriptions and unprotected writes."""
    from langchain_reach.cli.advice import Finding, findings

    with source.reach() as reach:
        specs = reach.specs()
        found = [Finding("unreachable", [name], why, "error") for name, why in unloaded(reach).items()]
        found += findings(specs, lasting_store=is_lasting(parts_of(reach).services.store))
    ok = not any(strict or each.level == "error" for each in found)
    if as_json:
        terminal.print_json({"ok": ok, "tools": len(specs), "findings": [vars(each) for each in found]})
    else:
        for each in found:
            more = f" and {len(each.names) - _MOST_NAMES} more" if len(each.names) > _MOST_NAMES else ""
            label = (f"{each.level} {each.kind}: ", "red" if each.level == "error" else "yellow")
            terminal.say(label, ", ".join(each.names[:_MOST_NAMES]), more, f"\n  {terminal.brief(each.message, 1000)}")
        terminal.say(f"The declarations are valid. Tools: {len(specs)}. Findings: {len(found)}.")
    raise typer.Exit(Exit.OK if ok else Exit.FAILED)
