"""`reach doctor`."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.sources import Source, parts_of, unloaded
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ReachError, did_you_mean

if TYPE_CHECKING:
    from langchain_reach import Reach
    from langchain_reach.cli.diagnosis.report import Report

_STYLES = {"ok": "green", "failed": "red", "skipped": "yellow"}


def doctor(
    targets: Annotated[list[str] | None, typer.Argument(help="Only these targets.")] = None,
    sample: Annotated[
        list[str] | None, typer.Option(metavar="'TOOL NAME=VALUE'", help="A read that should succeed. Repeatable.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.01, max=3600, help="Seconds for each layer.")] = 10,
    *,
    caller: Caller | None,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Test each target layer by layer. It never writes."""
    from langchain_reach.runtime import background

    with source.reach() as reach, terminal.progress("Testing the targets"):
        given = dict(_sample_of(text, reach) for text in sample or ())
        reports = background.run(_examine_all(reach, targets or [], given, caller, timeout))
    ok = not any(report.failed for report in reports)
    if as_json:
        terminal.print_json({"ok": ok, "targets": list(map(_described, reports))})
    else:
        for report in reports:
            _show(report)
        if not reports:
            terminal.note("There is no target to test.")
    raise typer.Exit(Exit.OK if ok else Exit.FAILED)


def _sample_of(text: str, reach: "Reach") -> tuple[str, dict[str, Any]]:
    from langchain_reach.cli.diagnosis.samples import objection
    from langchain_reach.cli.words import arguments_of

    name, _, rest = text.strip().partition(" ")
    spec = reach.gateway.find(name)
    if spec is None:
        if unloaded(reach):  # it may be a tool of the very target that is down
            return name, {}
        raise ReachError(f"--sample: there is no tool {name!r}.{did_you_mean(name, [s.name for s in reach.specs()])}")
    if why := objection(spec):
        raise ReachError(f"--sample: {name} {why}, and doctor sends only plain reads.")
    try:
        words = [rest] if rest.lstrip().startswith("{") else shlex.split(rest)
    except ValueError as error:
        raise ReachError(f"--sample {name}: {error}.") from None
    return spec.name, arguments_of(words, spec.input_schema)


async def _examine_all(
    reach: "Reach", names: list[str], given: dict[str, dict[str, Any]], caller: Caller | None, seconds: float
) -> "list[Report]":
    import asyncio

    from langchain_reach.cli.diagnosis.examine import examine
    from langchain_reach.cli.diagnosis.samples import samples_of

    catalog = parts_of(reach).catalog
    systems = {key: system for key, system in catalog.systems.items() if system.declared_as_target}
    for name in names:
        if name not in systems:
            raise ReachError(f"There is no target {name!r}.{did_you_mean(name, systems)}")
    jobs = []
    for system in (systems[name] for name in names or systems):
        samples = samples_of([tool for tool in catalog.registry.tools.values() if tool.system is system], given, caller)
        jobs += [examine(system, endpoint, samples, caller, seconds) for endpoint in system.endpoints]
    return await asyncio.gather(*jobs)


def _described(report: "Report") -> dict[str, Any]:
    where = {"target": report.target, "endpoint": report.endpoint}
    return where | {"ok": not report.failed, "failed": report.failed, "layers": [vars(each) for each in report.layers]}


def _show(report: "Report") -> None:
    terminal.say((report.target, "bold"), f"  {report.endpoint or ''}")
    for each in report.layers:
        status, took = (f"{each.status:<8}", _STYLES[each.status]), terminal.span(each.seconds)
        terminal.say(f"  {each.layer:<12}", status, f"{took:>8}  ", terminal.brief(each.detail, 1000))
        if each.fix:
            terminal.say((f"{'fix':>30}  ", "bold"), each.fix)
