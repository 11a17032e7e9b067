"""`reach ask`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.conversation import Conversation, exit_code, questions
from langchain_reach.cli.options import AsJson, Thread
from langchain_reach.cli.sources import Source
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ReachError


def ask(
    question: Annotated[str | None, typer.Argument(help="Else from stdin, or one after another on a terminal.")] = None,
    model: Annotated[
        str | None, typer.Option(envvar="OPENAI_MODEL", help="Used through OPENAI_API_KEY and OPENAI_BASE_URL.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="A tool, target or glob that may be used. Repeatable.")] = None,
    thread: Thread = None,
    *,
    caller: Caller | None,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Have the planner, executor and reviewer answer a question."""
    if not model:
        raise ReachError("Name a model with --model or OPENAI_MODEL.")
    code = 0
    with source.reach() as reach:
        talk = Conversation(reach, model, caller, sys.stderr, thread=thread, only=only or None)
        for each in questions(question):
            with redirect_stdout(sys.stderr):
                report = talk.ask(each)
            code = exit_code(report)
            if as_json:
                terminal.print_json(report)
            else:
                terminal.say(report["answer"])
    raise typer.Exit(code)
