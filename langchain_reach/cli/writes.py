"""`reach writes`."""

from typing import TYPE_CHECKING, Annotated

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.sources import Source
from langchain_reach.core.errors import ReachError

if TYPE_CHECKING:
    from langchain_reach.pipeline.ledger.entry import UnsettledWrite


def writes(
    settle: Annotated[str | None, typer.Option(metavar="ID", help="Say what became of this write.")] = None,
    happened: Annotated[bool, typer.Option("--happened", help="It did, so it is not sent again.")] = False,
    not_happened: Annotated[bool, typer.Option("--not-happened", help="It did not, so it may be sent again.")] = False,
    *,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """List the writes whose outcome is unknown, or settle one."""
    from langchain_reach.core.clock import Clock
    from langchain_reach.pipeline.events import Events
    from langchain_reach.pipeline.ledger.book import Ledger
    from langchain_reach.runtime import background

    if happened + not_happened != (settle is not None):
        raise ReachError("To settle a write, give --settle ID and one of --happened and --not-happened.")
    with source.store() as store, terminal.progress("Reading the ledger"):
        ledger = Ledger(store, Clock(), Events())
        unsettled = background.run(ledger.unsettled())
        if settle is not None:
            if not any(write.id == settle for write in unsettled):
                raise ReachError(f"No unsettled write has the id {settle!r}. `reach writes` lists them.")
            background.run(ledger.settle(settle, happened=happened))
    if settle is None:
        _list(unsettled, store.path or "the shared store", as_json)
        raise typer.Exit(Exit.UNKNOWN if unsettled else Exit.OK)
    if as_json:
        terminal.print_json({"ok": True, "id": settle, "happened": happened})
    else:
        terminal.say(f"Settled: {settle} {'happened' if happened else 'did not happen, and may be sent again'}.")


def _list(unsettled: "list[UnsettledWrite]", where: object, as_json: bool) -> None:
    if as_json:
        terminal.print_json([vars(write) for write in unsettled])
        return
    for write in unsettled:
        terminal.say((write.id, "bold"), f"  {terminal.local_time(write.started)}  {terminal.brief(write.tool)}")
        for key in ("args", "caller", "tenant", "thread", "endpoint", "idempotency_key", "reason"):
            if value := getattr(write, key):
                terminal.say((f"  {key:<16} ", "dim"), terminal.brief(value, 2000))
    advice = "Look in the system, then: reach writes --settle ID --happened (or --not-happened)"
    terminal.note(advice if unsettled else f"No write is in doubt in {where}.")
