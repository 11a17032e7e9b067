"""The commands, and how their errors reach the user."""

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.ask import ask
from langchain_reach.cli.call import call
from langchain_reach.cli.check import check
from langchain_reach.cli.demo import demo
from langchain_reach.cli.doctor import doctor
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.init import init
from langchain_reach.cli.log import log
from langchain_reach.cli.options import with_groups
from langchain_reach.cli.serve import serve
from langchain_reach.cli.stats import stats
from langchain_reach.cli.tools import tools
from langchain_reach.cli.writes import writes
from langchain_reach.core.errors import ReachError

app = typer.Typer(
    help="Declare, try and inspect the tools of your agents.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich's help takes longer to import than all the rest
    pretty_exceptions_enable=False,  # its tracebacks can show variables, and so credentials
)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.note(f"Warning: {record.getMessage()}")


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        logger, handler = logging.getLogger("langchain_reach"), _Warnings(logging.WARNING)
        logger.addHandler(handler)
        try:
            command(**options)
        except BrokenPipeError:
            raise  # the reader has seen enough, and typer ends quietly
        except (ReachError, OSError) as error:
            if options.get("as_json"):
                terminal.print_json({"ok": False, "error": {"kind": "usage", "message": str(error)}})
            terminal.say(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(Exit.USAGE) from None
        finally:
            logger.removeHandler(handler)

    return run


for _command in (demo, init, check, doctor, tools, call, ask, log, stats, writes, serve):
    app.command()(_guarded(with_groups(_command)))


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.say(f"reach {version('langchain-reach')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
